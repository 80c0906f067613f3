"""The report of a recipe, drawn from its results file alone."""

import logging
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pmer.errors import UsageError
from pmer.experiments.scoring.results import Results
from pmer.experiments.scoring.trials import PAIRS_TABLE
from pmer.io import outputs
from pmer.io.archive import fingerprint
from pmer.io.atomic import check_output
from pmer.pages import tables
from pmer.pages.page import data_address, link, static, write_page

_PART = outputs.OutputKind("a part of a report")
_LINKED_PART = _PART._replace(signature="")  # the page vouches for it, where the cache cannot


def write_report(sources: Sequence[Path], output: Path, force: bool) -> None:
    check_output(output, sources)
    runs = [Results.read(path) for path in sources]
    if output.suffix == ".md":
        outputs.SUMMARY.write_text(output, tables.as_markdown(runs), force)
        return
    if len(runs) > 1 or not output.suffix:
        raise UsageError("a page (REPORT.html) shows one results file; several go into a .md file")
    outputs.PAGE.check(output, force)
    results, folder, mark = runs[0], output.with_suffix(""), fingerprint(asdict(runs[0]))
    before = output.read_text("utf-8", "replace") if output.is_file() else ""
    linked = set(re.findall(r'data-part="([\w.]+)"', before))
    if not force and mark in before and linked and all((folder / n).is_file() for n in linked):
        logging.getLogger("pmer").info(f"{output} is up to date")
        return
    grids, figures = tables.grids(results), list(_figures(results))
    parts = tables.files(results) | {
        f"{figure['name']}.{form}": figure[form] for figure in figures for form in ("pdf", "png")
    }
    if "data-results=" in before and not linked:  # 0.1.0 wrote the parts, and linked none
        linked = set(parts)
    _write_parts(folder, parts, linked, force)
    write_page(
        output,
        "experiment.html",
        force=force,
        results=results,
        mark=mark,
        headlines=tables.headlines(results),
        grids=grids,
        stems=tables.stems(results),
        folder=link(folder.name),
        figures=[each | {"picture": data_address(each["png"], "image/png")} for each in figures],
        terms=_terms_in(grids),
        skipped=results.skipped,
    )


def _write_parts(folder: Path, parts: dict[str, bytes], linked: set[str], force: bool) -> None:
    """Nothing is written unless all may be. `linked` are the parts of the page being replaced."""
    kinds = {name: _LINKED_PART if name in linked else _PART for name in parts}
    for name, kind in kinds.items():
        kind.check(folder / name, force)
    for name, kind in kinds.items():
        with kind.replacing(folder / name, force) as file:
            file.write(parts[name])
    for name in linked - set(parts):
        _PART.remove(folder / name)


def _terms_in(grids: dict[str, tables.Grid]) -> dict[str, str]:
    glossary = tomllib.loads(static("glossary.toml"))
    names = "\n".join(
        name for title, grid in grids.items() for name in (title, *grid[0], *(r[0] for r in grid))
    )
    return {
        term: meaning
        for term, meaning in glossary["meanings"].items()
        if re.search(rf"(?<!\w){glossary['patterns'].get(term, term)}(?!\w)", names, re.IGNORECASE)
    }


def _figures(results: Results) -> Iterator[dict[str, Any]]:
    import matplotlib

    from pmer.pages import plots

    kinds: dict[str, tuple[Any, str]] = {
        "curves": (
            plots.learning_curves,
            "Each line is a way of adapting to a listener, as in figures 2 and 3 of Chen et al. "
            "The band is the first one's 95% interval over listeners.",
        ),
        "portraits": (
            plots.portraits,
            "Two listeners, as in figure 4 of Chen et al. An ellipse spans half a standard "
            "deviation of a mixture component (AEG), or else of one test song's prediction.",
        ),
        "scatter": (
            plots.rated_against_predicted,
            "The background model on unseen songs. A dot is a rating; "
            "a perfect prediction would lie on the grey line.",
        ),
        "confusion": (
            plots.confusion,
            "Clips of all splits, under the first system, with clusters matched to emotions. "
            "Darker is a larger share of the row.",
        ),
        "confidence": (
            plots.reliability,
            "Matched accuracy against confidence, in fifths of the clips. "
            "On the grey line confidence is right; below it, too high.",
        ),
        "dendrogram": (
            plots.dendrogram,
            "The first split's tree. The strip gives each clip's true emotion.",
        ),
        "pairs": (
            plots.pair_accuracies,
            "Each pair of emotions clustered alone, as in figures 3 and 4 of Mehrabani et al. "
            "The dotted line is 50%, the least that two matched clusters can score.",
        ),
    }
    data = results.figures | {"pairs": results.tables.get(PAIRS_TABLE)}
    for name, (draw, caption) in kinds.items():
        if data.get(name):
            with matplotlib.rc_context(plots.STYLE):
                figure = draw(data[name])
                files = {form: plots.encode(figure, form) for form in ("pdf", "png")}
            yield {"name": name, "caption": caption, **files}
