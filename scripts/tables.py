"""Keeping the tables of a results page up to date."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import click
from threadpoolctl import threadpool_limits


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def command(summary: str, page: Path, *sections: Callable[[], dict[str, str]]) -> click.Command:
    """Each section gives tables by name; one goes between <!-- name --> and <!-- end -->."""
    by_name = {section.__name__: section for section in sections}

    @click.command(help=summary)
    @click.argument("names", nargs=-1, type=click.Choice(list(by_name)))
    def main(names: tuple[str, ...]) -> None:
        for name in names or by_name:
            with threadpool_limits(1):
                tables = by_name[name]()
            text = page.read_text("utf-8")
            for marker, rows in tables.items():
                click.echo(rows)
                place = rf"(?<=<!-- {marker} -->\n).*?(?=<!-- end -->)"
                text = re.sub(place, f"\n{rows}\n", text, count=1, flags=re.DOTALL)
            page.write_text(text, "utf-8")

    return main
