"""pmer speech …"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pmer.cli import common
from pmer.cli.common import COUNT, PATH

if TYPE_CHECKING:
    from pmer.data.recordings import Recordings

_inputs = common.together(
    click.argument("recordings", nargs=-1, required=True, type=PATH),
    click.option("--speaker-folders", is_flag=True, help="Each file's folder names its speaker."),
    common.allow_commands,
    common.column,
    common.changes,
    common.jobs,
    common.force,
)


@click.group()
def speech() -> None:
    """Group speech by emotion.

    RECORDINGS are audio files or folders, a CSV with a path column, a Kaldi data directory, or
    ready vectors as CSV, ark or scp.
    """


@speech.command()
@common.output("The model to write.")
@common.config
@click.option("--emotion-folders", is_flag=True, help="Each file's folder names its emotion.")
@_inputs
def train(
    recordings: tuple[Path, ...],
    output: Path,
    config: str | None,
    emotion_folders: bool,
    speaker_folders: bool,
    allow_commands: bool,
    changes: tuple[str, ...],
    jobs: int | None,
    force: bool,
) -> None:
    """Train a model on speech labelled by emotion.

    Several tables or Kaldi directories count as several corpora. With both --speaker-folders and
    --emotion-folders, files lie in SPEAKER/EMOTION/.
    """
    from pmer import speech as api
    from pmer.io.archive import check_replaceable

    settings = common.settings_from(config, changes)
    clips = common.read_inputs(recordings, [output], [config], allow_commands, as_corpora=True)
    check_replaceable(output, api.SpeechModel.KIND, force)
    labels = {
        "emotions": _folders(clips, 0) if emotion_folders else None,
        "speakers": _folders(clips, int(emotion_folders)) if speaker_folders else None,
    }
    model = api.train(clips, config=settings, jobs=jobs, **labels)
    model.save(output, force=force)
    common.finish(
        f"Wrote {output}, trained on {model.training.used} clips.", model.training.skipped
    )


@speech.command()
@common.output("The CSV to write, or - for standard output.")
@common.model
@click.option("-k", type=COUNT, help="The number of clusters.  [default: estimated]")
@click.option("--min-k", type=COUNT, help="The fewest clusters that may be found.")
@click.option("--max-k", type=COUNT, help="The most clusters that may be found.")
@click.option("--threshold", type=float, help="Cut the tree at this height.")
@common.report
@click.option("--rttm", type=PATH, help="Also write the clusters as RTTM.")
@click.option("--audacity", type=PATH, metavar="FOLDER", help="Also write Audacity label tracks.")
@_inputs
def cluster(
    recordings: tuple[Path, ...],
    output: Path,
    model: Path | None,
    report: Path | None,
    rttm: Path | None,
    audacity: Path | None,
    speaker_folders: bool,
    allow_commands: bool,
    force: bool,
    **request: Any,
) -> None:
    """Sort recordings into groups of one emotion. Those over 30 s are cut at pauses."""
    from pmer import speech as api
    from pmer.io import outputs

    clips = common.read_inputs(recordings, [output, report, rttm], [model], allow_commands)
    for kind, path in ((outputs.CLUSTERS, output), (outputs.PAGE, report), (outputs.RTTM, rttm)):
        if path:
            kind.check(path, force)
    found = api.cluster(
        clips, model, speakers=_folders(clips, 0) if speaker_folders else None, **request
    )
    found.save(output, force=force)
    if rttm:
        found.save_rttm(rttm, force=force)
    if audacity:
        found.save_audacity(audacity, force=force)
    if report:
        from pmer.pages.everyday import write_clusters_page

        write_clusters_page(found, report)
    common.finish(
        f"Wrote {output}: {len(found.rows)} clips in {len(found.hints)} clusters.", found.skipped
    )


def _folders(clips: "Recordings", level: int) -> list[str]:
    if clips.imported:
        raise click.UsageError("labels can come from folder names only for audio files")
    return [Path(path).parents[level].name for path in clips.paths]
