"""The commands that open a page for judging by ear: `music rate` and `speech label`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pmer.cli import common
from pmer.cli.common import PATH

if TYPE_CHECKING:
    from pmer.pages.session import Session

_serving = common.together(
    click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: a free one]"),
    click.option("--browser/--no-browser", default=True, help="Open the page."),
    common.allow_commands,
    common.column,
    common.jobs,
)


@click.command()
@click.argument("songs", nargs=-1, required=True, type=PATH)
@common.output("The CSV of ratings; one that exists is continued.")
@common.model
@click.option("--listener", help="Who is rating.  [default: the file's only listener, or me]")
@click.option("--study", is_flag=True, help="No feedback, a seeded order and hidden repeats.")
@click.option("--seed", type=int, help="Of a study's order.  [default: the file's, or 0]")
@click.option(
    "--repeats",
    type=click.FloatRange(0, 1),
    help="The share of a study's songs that come twice.  [default: the file's, or 0.1]",
)
@common.scale
@_serving
def rate(output: Path, study: bool, listener: str | None, **given: Any) -> None:
    """Rate songs on a local page, which picks the most informative one next."""
    from pmer.pages.learning import LearningSession
    from pmer.pages.store import RatingFile
    from pmer.pages.study import StudySession
    from pmer.parallel import Workers

    if study and listener is None:
        raise click.UsageError("--study needs --listener, the participant's id")
    songs = common.read_inputs(given["songs"], [output], [given["model"]], given["allow_commands"])
    store, workers = RatingFile(output, given["scale"], study), Workers(given["jobs"])
    session = (
        StudySession(songs, store, listener or "", given["seed"], given["repeats"], workers)
        if study
        else LearningSession(songs, store, listener, given["model"], workers)
    )
    _serve(session, "Rate", given["port"], given["browser"])


@click.command()
@click.argument("recordings", nargs=-1, required=True, type=PATH)
@common.output("The CSV of labels; one that exists is continued.")
@common.model
@click.option("--turns", type=PATH, help="RTTM, TextGrid, ELAN or Audacity: a file or folder.")
@click.option("--split-channels", is_flag=True, help="Each channel holds one speaker.")
@click.option("--speaker-folders", is_flag=True, help="Each file's folder names its speaker.")
@common.changes
@_serving
def label(output: Path, speaker_folders: bool, **given: Any) -> None:
    """Label speech on a local page, which picks the most informative clip next."""
    from pmer.data.labels import folder_labels, labelled
    from pmer.pages.labelling import LabelFile, LabellingSession
    from pmer.parallel import Workers
    from pmer.speech.collection import Collection
    from pmer.speech.labels import label_table, labels_of

    others = given["model"], given["turns"]
    clips = common.read_inputs(given["recordings"], [output], others, given["allow_commands"])
    if speaker_folders:
        clips = labelled(clips, clips, speakers=folder_labels(clips, 0, whole_path=True))
    if output.is_file() and output.stat().st_size:
        label_table(output)  # its faults show before the long work
    options = {name: given[name] for name in ("turns", "split_channels", "changes")}
    heard = Collection.of(clips, given["model"], Workers(given["jobs"]), **options)
    session = LabellingSession(heard, LabelFile(output, heard), labels_of(heard, clips, None))
    _serve(session, "Label", given["port"], given["browser"])


def _serve(session: Session[Any], verb: str, port: int, browser: bool) -> None:
    import threading
    import webbrowser

    from pmer.pages.server import serve

    def announce(address: str) -> None:
        click.echo(f"{verb} at {address} and press Ctrl-C here to stop.", err=True)
        if browser:
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    for name, cause in session.unusable.items():
        click.echo(f"Skipped {name}: {cause}", err=True)
    serve(session, port, announce)
    click.echo(f"{session.progress()}, in {session.store.path}.", err=True)
    click.get_current_context().exit(common.SKIPPED_STATUS if session.unusable else 0)
