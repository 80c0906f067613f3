"""pmer speech …"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pmer.cli import common, judging
from pmer.cli.common import COUNT, PATH

if TYPE_CHECKING:
    from pmer.data.recordings import Recordings
    from pmer.io.outputs import OutputKind
    from pmer.speech.results import Exportable

_EXPORTS = ("rttm", "audacity", "textgrid", "eaf")

_recordings = common.together(
    click.argument("recordings", nargs=-1, required=True, type=PATH),
    click.option("--speaker-folders", is_flag=True, help="Each file's folder names its speaker."),
    common.allow_commands,
    common.column,
    common.changes,
    common.jobs,
    common.force,
)
_heard = common.together(
    common.model,
    click.option("--turns", type=PATH, help="RTTM, TextGrid, ELAN or Audacity: a file or folder."),
    click.option("--split-channels", is_flag=True, help="Each channel holds one speaker."),
    _recordings,
)
_labels = click.option(
    "--labels", type=PATH, help="A table of emotions that you gave to some of the clips."
)
_further_outputs = common.together(
    common.report,
    click.option("--rttm", type=PATH, help="Also write an RTTM file."),
    click.option("--audacity", type=PATH, metavar="FOLDER", help="Also write Audacity labels."),
    click.option("--textgrid", type=PATH, metavar="FOLDER", help="Also write Praat TextGrids."),
    click.option("--eaf", type=PATH, metavar="FOLDER", help="Also write ELAN files."),
)


@click.group()
def speech() -> None:
    """Name and group the emotions in speech.

    RECORDINGS are audio files or folders, a table with a path column, a Kaldi data directory, or
    ready vectors. Those over 30 s are cut into turns. LABELS is a table with emotion, and id or a
    path with a span.
    """


@speech.command()
@common.output("The CSV to write, or - for standard output.")
@_labels
@_further_outputs
@_heard
def predict(output: Path, force: bool, **given: Any) -> None:
    """Name each clip's emotion, with a probability for each label.

    Valence and arousal are derived from those probabilities, not measured.
    """
    from pmer import speech as api
    from pmer.speech.emotions import TABLE

    clips, options = _read(given, output, TABLE, force)
    found = api.predict(clips, labels=given["labels"], **options)
    found.save(output, force=force)
    _export(found, given, force)
    if given["report"]:
        from pmer.pages.everyday import write_emotions_page

        write_emotions_page(found, given["report"], force=force, jobs=given["jobs"])
    common.finish(f"Wrote {output}: {len(found.rows)} clips.", found.skipped)


@speech.command()
@common.output("The CSV to write, or - for standard output.")
@click.option("-k", type=COUNT, help="The number of clusters.  [default: estimated]")
@click.option("--min-k", type=COUNT, help="The fewest clusters that may be found.")
@click.option("--max-k", type=COUNT, help="The most clusters that may be found.")
@click.option("--threshold", type=float, help="Cut the report's tree at this height.")
@_labels
@_further_outputs
@_heard
def cluster(output: Path, force: bool, **given: Any) -> None:
    """Sort recordings into groups of one emotion."""
    from pmer import speech as api
    from pmer.speech.clusters import TABLE

    clips, options = _read(given, output, TABLE, force)
    request = {name: given[name] for name in ("k", "min_k", "max_k", "threshold", "labels")}
    found = api.cluster(clips, **request, **options)
    found.save(output, force=force)
    _export(found, given, force)
    if given["report"]:
        from pmer.pages.everyday import write_clusters_page

        write_clusters_page(found, given["report"], force=force, jobs=given["jobs"])
    common.finish(
        f"Wrote {output}: {len(found.rows)} clips in {len(found.hints)} clusters.", found.skipped
    )


@speech.command()
@click.option(
    "-o", "--output", type=PATH, default="-", help="The CSV to write.  [default: standard output]"
)
@click.option("-n", "--count", type=COUNT, default=25, show_default=True, help="Clips to suggest.")
@_labels
@_heard
def suggest(output: Path, count: int, force: bool, **given: Any) -> None:
    """Say which clips to label next. Filled in, the table serves as LABELS."""
    from pmer import speech as api
    from pmer.speech.suggestions import TABLE

    clips, options = _read(given, output, TABLE, force)
    found = api.suggest(clips, count=count, labels=given["labels"], **options)
    found.save(output, force=force)
    common.finish("" if output == Path("-") else f"Wrote {output}.", found.skipped)


@speech.command()
@click.argument("labels", type=PATH)
@common.output("The adapted model to write. It may be the --model, to add to it.")
@_heard
def adapt(output: Path, force: bool, **given: Any) -> None:
    """Keep LABELS in a model, so that other recordings get the same names."""
    from pmer import speech as api
    from pmer.io.archive import check_replaceable
    from pmer.io.atomic import check_output

    clips, options = _read(given | {"model": None}, output, None, force)
    if model := given["model"]:
        options["model"] = api.load(model)
        check_output(output, [model] if isinstance(options["model"], api.SpeechModel) else [])
    check_replaceable(output, api.AdaptedModel.KIND, force)
    adapted = api.adapt(given["labels"], clips, **options)
    adapted.save(output, force=force)
    common.finish(f"Wrote {output}: {len(adapted.labels.ids)} labels.", adapted.skipped)


@speech.command()
@common.output("The model to write.")
@common.config
@click.option("--emotion-folders", is_flag=True, help="Each file's folder names its emotion.")
@click.option("--map-emotion", multiple=True, metavar="OLD=NEW", help="Rename an emotion.")
@_recordings
def train(output: Path, config: str | None, force: bool, **given: Any) -> None:
    """Train a model on speech labelled by emotion.

    Several tables or Kaldi directories count as several corpora. With both --speaker-folders and
    --emotion-folders, files lie in SPEAKER/EMOTION/.
    """
    from pmer import speech as api
    from pmer.data.labels import folder_labels
    from pmer.io.archive import check_replaceable

    rename = {old: new for old, _, new in (pair.partition("=") for pair in given["map_emotion"])}
    if not all(rename.values()):
        raise click.UsageError("--map-emotion takes OLD=NEW, such as anger=angry")
    settings, by_emotion = common.settings_from(config, given["changes"]), given["emotion_folders"]
    clips = common.read_inputs(
        given["recordings"], [output], [config], given["allow_commands"], as_corpora=True
    )
    check_replaceable(output, api.SpeechModel.KIND, force)
    model = api.train(
        clips,
        emotions=folder_labels(clips, 0) if by_emotion else None,
        speakers=folder_labels(clips, by_emotion, True) if given["speaker_folders"] else None,
        rename=rename,
        config=settings,
        jobs=given["jobs"],
    )
    model.save(output, force=force)
    common.finish(
        f"Wrote {output}, trained on {model.training.used} clips.", model.training.skipped
    )


@speech.command()
@common.output("The .csv, .npz or .parquet file to write.")
@click.option("--space", is_flag=True, help="Points in the emotion space, in place of vectors.")
@_heard
def embed(output: Path, space: bool, force: bool, **given: Any) -> None:
    """Write each clip's vector, with its id."""
    from pmer import speech as api
    from pmer.io.vectors import check_vectors_output

    clips, options = _read(given, output, None, force)
    check_vectors_output(output, force)
    found = api.embed(clips, space=space, **options)
    found.save(output, force=force)
    common.finish(f"Wrote {output}: {len(found.ids)} clips.", found.skipped)


speech.add_command(judging.label)


def _read(
    given: dict[str, Any], output: Path, kind: OutputKind | None, force: bool
) -> tuple[Recordings, dict[str, Any]]:
    """The recordings and the jobs' options, once it is clear that every output may be written."""
    from pmer.data.labels import folder_labels
    from pmer.io.outputs import PAGE
    from pmer.speech.exports import RTTM

    report, rttm = given.get("report"), given.get("rttm")
    others = given["model"], given.get("labels"), given["turns"]
    clips = common.read_inputs(
        given["recordings"], [output, report, rttm], others, given["allow_commands"]
    )
    for each, path in ((kind, output), (PAGE, report), (RTTM, rttm)):
        if each and path:
            each.check(path, force)
    options = {
        name: given[name] for name in ("model", "turns", "split_channels", "changes", "jobs")
    }
    speakers = folder_labels(clips, 0, whole_path=True) if given["speaker_folders"] else None
    return clips, options | {"speakers": speakers}


def _export(found: Exportable, given: dict[str, Any], force: bool) -> None:
    for note in found.notes:
        click.echo(note, err=True)
    for name in filter(given.get, _EXPORTS):
        getattr(found, f"save_{name}")(given[name], force=force)
