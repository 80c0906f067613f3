"""One command a stage: inputs first, output last."""

from collections.abc import Callable
from functools import wraps
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pmer.cli import common
from pmer.cli.common import PATH

if TYPE_CHECKING:
    from pmer.experiments.stages.runner import Options


def _stage_options(command: Callable[..., None]) -> Any:
    """Gives the command `options` in place of the flags that all stages share."""

    @common.config
    @common.changes
    @click.option("--seed", type=click.IntRange(min=0), help="The same as --set seed=N.")
    @common.jobs
    @click.option("--scheduler", metavar="ADDRESS|slurm|sge", help="Run on a Dask cluster.")
    @click.option("--force", is_flag=True, help="Redo the work, and replace whatever is there.")
    @wraps(command)
    def with_options(
        config: str | None,
        changes: tuple[str, ...],
        seed: int | None,
        jobs: int | None,
        scheduler: str | None,
        force: bool,
        **arguments: Any,
    ) -> None:
        from pmer.experiments.stages.runner import Options
        from pmer.parallel import open_workers

        changes += () if seed is None else (f"seed={seed}",)
        with open_workers(jobs, scheduler) as workers:
            command(options=Options(config, changes, force, workers), **arguments)

    return with_options


def _stage(name: str, module: str, arguments: str, summary: str) -> click.Command:
    names = arguments.split()

    def run(options: Options, **paths: Path) -> None:
        stage = import_module(f"pmer.experiments.stages.{module}")
        common.finish("", stage.run(*(paths[each] for each in names), options) or {})

    paths = (click.argument(each, type=PATH, metavar=f"{each.upper()}.h5") for each in names)
    return common.together(click.command(name, help=summary), *paths, _stage_options)(run)


@click.command()
@click.argument("corpus")
@click.argument("sources", nargs=-1, type=PATH)
@click.argument("data", type=PATH, metavar="DATA.h5")
@click.option("--audio", type=PATH, help="The songs' audio, where it lies apart from the ratings.")
@common.scale
@common.allow_commands
@common.column
@click.option("--complete", is_flag=True, help="Refuse a corpus that is not whole; download none.")
@click.option(
    "--refuse-overlap", is_flag=True, help="Stop, not warn, if training and test overlap."
)
@_stage_options
def prepare(
    corpus: str,
    data: Path,
    allow_commands: bool,
    refuse_overlap: bool,
    options: Options,
    **request: Any,
) -> None:
    """Stage 0: list a corpus and split it.

    CORPUS is a recipe's name, such as emodb, deam, custom_speech or custom_music. Without SOURCES
    the corpus is taken from $PMER_DATA, or else downloaded.
    """
    from pmer.experiments.protocols.request import Request
    from pmer.experiments.stages.prepare import run

    audio = data.with_name(f"{data.name}.audio") if allow_commands else None
    run(Request(corpus, command_output=audio, **request), data, options, refuse_overlap)


@click.command()
@click.argument("archives", nargs=-1, required=True, type=PATH)
@click.argument("results", type=PATH, metavar="RESULTS.json")
@click.option("--against", type=PATH, help="Another system's results: adds paired tests.")
@click.option("--repeat", "repeats", type=PATH, multiple=True, help="Results under another seed.")
@click.option(
    "--allow-overlap", is_flag=True, help="Score a test set that overlaps the training set."
)
@_stage_options
def score(archives: tuple[Path, ...], results: Path, options: Options, **request: Any) -> None:
    """Stage 7: score clusters or predictions.

    ARCHIVES are those of the earlier stages, in any order. Tables of the items and splits are
    written beside the results.
    """
    from pmer.experiments.stages.score import run
    from pmer.pages.tables import as_text

    click.echo(as_text(run(archives, results, options, **request)))


@click.command()
@click.argument("results", nargs=-1, required=True, type=PATH, metavar="RESULTS.json...")
@click.argument("output", type=PATH, metavar="REPORT.html|SUMMARY.md")
@common.force
def report(results: tuple[Path, ...], output: Path, force: bool) -> None:
    """Stage 7: draw the results as a page.

    Tables as CSV and LaTeX, and figures as PDF and PNG, go into a folder named after the page.
    An output that ends in .md gets the tables of one or more results.
    """
    from pmer.pages.experiment import write_report

    write_report(results, output, force)


COMMANDS = (
    prepare,
    _stage(
        "extract-features", "features", "data feats", "Stage 1: frames and summaries from audio."
    ),
    _stage("train-ubm", "ubm", "data feats ubm", "Stage 2: the UBM, or music's acoustic GMM."),
    _stage("train-aeg", "background", "data feats ubm aeg", "Stage 3: music's background model."),
    _stage("adapt", "adapt", "data feats aeg adapted", "Stage 4: adapt to each listener in steps."),
    _stage(
        "extract-supervectors",
        "supervectors",
        "data feats model vectors",
        "Stage 5: vectors of utterances or listeners.\n\n"
        "MODEL is stage 2's for speech, and stage 3's for music.",
    ),
    _stage("train-plda", "plda", "vectors plda", "Stage 5: PLDA on the training vectors."),
    _stage("cluster", "cluster", "vectors plda clusters", "Stage 6: cluster the test vectors."),
    score,
    report,
)
