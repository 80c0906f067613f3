"""Options and endings that commands share."""

import errno
import functools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from pmer.config import Settings
    from pmer.data.recordings import Recordings

Decorator = Callable[[Callable[..., Any]], Any]


class _Path(click.Path):
    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        try:
            os.stat(value)  # noqa: PTH116
        except OSError as error:
            if error.errno in (errno.ELOOP, errno.ENAMETOOLONG):
                raise click.ClickException(f"{value}: {error.strerror}") from None
        return super().convert(value, param, ctx)


def _limit_threads(context: click.Context, _: click.Parameter, count: int | None) -> int | None:
    """The main process keeps to --nj as well. Its numerical libraries are yet to be loaded."""
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS") if count else ():
        if name not in os.environ:
            os.environ[name] = str(count)
            context.call_on_close(functools.partial(os.environ.pop, name))
    return count


PATH = _Path(path_type=Path, readable=False)
COUNT = click.IntRange(min=1)
SKIPPED_STATUS = 3

force = click.option("--force", is_flag=True, help="Replace the output, whatever it holds.")
jobs = click.option(
    "--nj",
    "jobs",
    type=COUNT,
    callback=_limit_threads,
    help="Number of workers.  [default: one for each core]",
)
config = click.option(
    "--config", metavar="NAME|FILE", help="default, paper, baseline, encoder, or a TOML file."
)
changes = click.option(
    "--set", "changes", multiple=True, metavar="KEY=VALUE", help="Override one setting."
)
scale = click.option(
    "--scale", type=(float, float), metavar="LOW HIGH", help="The ends of the rating scale."
)
model = click.option("--model", type=PATH, help="A trained model.  [default: the starter model]")
report = click.option(
    "--report", type=PATH, metavar="PAGE.html", help="Also write a page to look at."
)
allow_commands = click.option(
    "--allow-commands", is_flag=True, help="Run the commands in a wav.scp."
)


def column(command: Callable[..., Any]) -> Any:
    """`--column`, which reaches every table that the command reads."""

    @click.option(
        "--column",
        multiple=True,
        metavar="OURS=THEIRS",
        help="Name a column that pmer does not know, or leave one out with ignore=THEIRS.",
    )
    @functools.wraps(command)
    def with_columns(column: tuple[str, ...], **given: Any) -> Any:
        if not column:
            return command(**given)
        from pmer.io import columns, tables

        chosen: dict[str, list[str]] = {}
        for ours, equals, theirs in (pair.partition("=") for pair in column):
            if not equals:
                raise click.UsageError(f"--column takes OURS=THEIRS, such as listener={ours}")
            chosen.setdefault(ours.strip().lower(), []).append(theirs)
        values = chain(*(v if isinstance(v, tuple) else [v] for v in given.values()))
        paths = [value for value in values if isinstance(value, Path)]
        files = chain(*(sorted(path.iterdir()) if path.is_dir() else [path] for path in paths))
        with columns.columns(**chosen):
            tables.check_chosen_columns(
                [f for f in files if f.suffix.lower() in tables.EXTENSIONS and f.is_file()]
            )
            return command(**given)

    return with_columns


def output(what: str) -> Decorator:
    return click.option("-o", "--output", type=PATH, required=True, help=what)


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Callable[..., Any]) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def settings_from(name: str | None, assignments: Iterable[str]) -> Settings:
    from pmer.config import load_settings

    return load_settings(name or "default").overridden(assignments)


def command_folder(allowed: bool) -> Path | None:
    """A folder for the audio that wav.scp's commands give, which lasts as long as this command."""
    from tempfile import TemporaryDirectory

    context = click.get_current_context()
    return Path(context.with_resource(TemporaryDirectory(prefix="pmer"))) if allowed else None


def read_inputs(
    sources: Sequence[Path],
    outputs: Iterable[Path | None],
    others: Iterable[Path | str | None],
    commands: bool = False,
    as_corpora: bool = False,
) -> Recordings:
    """The recordings, once it is clear that no output is one of the inputs."""
    from pmer.data.sources import read_recordings
    from pmer.io.atomic import check_output

    written = [path for path in outputs if path]
    if len({path.resolve() for path in written}) < len(written):
        raise click.UsageError("two outputs have the same name")
    found = read_recordings(sources, command_output=command_folder(commands), as_corpora=as_corpora)
    for path in written:
        check_output(path, [*sources, *filter(None, others), *filter(None, found.paths)])
    return found


def finish(message: str, skipped: Mapping[str, str]) -> None:
    for name, cause in skipped.items():
        click.echo(f"Skipped {name}: {cause}", err=True)
    if message or skipped:
        click.echo(f"{message} {len(skipped)} skipped.".strip() if skipped else message, err=True)
    click.get_current_context().exit(SKIPPED_STATUS if skipped else 0)
