"""The report of a recipe, drawn from its results file alone."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pmer.errors import UsageError
from pmer.experiments.scoring.results import Results
from pmer.experiments.scoring.trials import PAIRS_TABLE
from pmer.io import outputs
from pmer.io.archive import fingerprint
from pmer.io.atomic import check_output, replacing, write_text
from pmer.pages import tables
from pmer.pages.page import data_address, write_page


def write_report(sources: Sequence[Path], output: Path, force: bool) -> None:
    check_output(output, sources)
    runs = [Results.read(path) for path in sources]
    if output.suffix == ".md":
        write_text(outputs.SUMMARY.check(output, force), tables.as_markdown(runs))
        return
    if len(runs) > 1 or not output.suffix:
        raise UsageError("a page (REPORT.html) shows one results file; several go into a .md file")
    outputs.PAGE.check(output, force)
    results, folder, mark = runs[0], output.with_suffix(""), fingerprint(asdict(runs[0]))
    if not force and folder.is_dir() and output.is_file() and mark.encode() in output.read_bytes():
        logging.getLogger("pmer").info(f"{output} is up to date")
        return
    tables.export(results, folder)
    write_page(
        output,
        "experiment.html",
        force=force,
        results=results,
        mark=mark,
        remarks=tables.remarks(results),
        grids=tables.grids(results),
        figures=list(_drawn(results, folder)),
    )


def _drawn(results: Results, folder: Path) -> Iterator[tuple[str, str]]:
    """Each figure's caption and picture; the files go into `folder`."""
    import matplotlib

    from pmer.pages import plots

    def tree(data: dict[str, Any]) -> Any:
        return plots.dendrogram(data["tree"], data["leaves"], data["emotions"])

    figures: dict[str, tuple[Any, str]] = {
        "curves": (
            plots.learning_curves,
            "Learning curves, as in figures 2 and 3 of Chen et al. "
            "The band is the first method's 95% interval over listeners.",
        ),
        "portraits": (
            plots.portraits,
            "Two listeners, as in figure 4 of Chen et al. An ellipse spans half a standard "
            "deviation of a mixture component (AEG), or else of one test song's prediction.",
        ),
        "scatter": (plots.rated_against_predicted, "The background model on unseen songs."),
        "pairs": (
            plots.pair_accuracies,
            "Each pair of emotions clustered alone, as in figures 3 and 4 of Mehrabani et al.",
        ),
        "dendrogram": (tree, "The first split's tree; the strip gives each clip's true emotion."),
        "confusion": (plots.confusion, "Clips of all splits, under the first system."),
        "confidence": (plots.reliability, "Accuracy against confidence, in fifths of the clips."),
    }
    data = results.figures | {"pairs": results.tables.get(PAIRS_TABLE)}
    with matplotlib.rc_context(plots.STYLE):
        for name, (draw, caption) in figures.items():
            if data.get(name):
                figure = draw(data[name])
                for kind in ("pdf", "png"):
                    with replacing(folder / f"{name}.{kind}") as file:
                        file.write(picture := plots.encode(figure, kind))
                    figure.set_layout_engine("none")  # it is laid out now
                yield caption, data_address(picture, "image/png")
