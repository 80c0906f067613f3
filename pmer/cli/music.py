"""pmer music …"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pmer.cli import common, judging
from pmer.cli.common import COUNT, PATH

if TYPE_CHECKING:
    from pmer.data.recordings import Recordings
    from pmer.music.model import ListenerModel

_songs = common.together(
    click.argument("songs", nargs=-1, required=True, type=PATH),
    common.allow_commands,
    common.column,
    common.jobs,
)
_rated_songs = common.together(
    click.argument("ratings", type=PATH), _songs, common.scale, common.changes, common.force
)
_for_listener = common.together(
    _songs,
    common.model,
    click.option("--ratings", type=PATH, help="Adapt the model to these ratings of SONGS first."),
    common.scale,
    click.option("--listener", help="One of the model's listeners."),
    common.force,
)


@click.group()
def music() -> None:
    """Predict valence and arousal for one listener.

    SONGS are audio files or folders, a CSV with a path column, a Kaldi data directory, or ready
    vectors. RATINGS is a CSV with song, valence, arousal and optionally listener.
    """


@music.command()
@common.output("The model to write.")
@common.config
@_rated_songs
def train(
    output: Path, config: str | None, changes: tuple[str, ...], force: bool, **given: Any
) -> None:
    """Train a background model on rated songs."""
    from pmer import music as api
    from pmer.io.archive import check_replaceable

    settings, songs = common.settings_from(config, changes), _read(given, [output], [config])
    check_replaceable(output, api.MusicModel.KIND, force)
    model = api.train(
        given["ratings"], songs, scale=given["scale"], config=settings, jobs=given["jobs"]
    )
    model.save(output, force=force)
    common.finish(
        f"Wrote {output}, trained on {model.training.used} songs.", model.training.skipped
    )


@music.command()
@common.output("The adapted model to write. It may be the --model, to add to it.")
@common.model
@click.option(
    "--method",
    type=click.Choice(["bayes", "map", "mllr", "maplr"]),
    help="[default: the model's own]",
)
@_rated_songs
def adapt(output: Path, model: Path | None, force: bool, **given: Any) -> None:
    """Adapt a model to each listener in RATINGS."""
    from pmer import music as api
    from pmer.io.archive import check_replaceable
    from pmer.io.atomic import check_output

    songs = _read(given, [output], [])
    loaded = api.load(model) if model else None
    if model and isinstance(loaded, api.MusicModel):
        check_output(output, [model])
    check_replaceable(output, api.ListenerModel.KIND, force)
    options = {name: given[name] for name in ("scale", "method", "changes", "jobs")}
    adapted = api.adapt(given["ratings"], songs, loaded, **options)
    adapted.save(output, force=force)
    counts = f"{len(adapted.ratings.songs)} ratings by {len(adapted.listeners)} listener(s)"
    common.finish(f"Wrote {output}: {counts}.", adapted.skipped)


@music.command()
@common.output("The CSV to write, or - for standard output.")
@click.option("--every", type=float, metavar="SECONDS", help="Follow each song through time.")
@common.report
@_for_listener
def predict(
    output: Path, every: float | None, report: Path | None, force: bool, **given: Any
) -> None:
    """Predict each song's valence and arousal, on -1 to 1."""
    from pmer import music as api
    from pmer.io import outputs
    from pmer.music.tables import MOOD_TABLE

    songs = _read(given, [output, report], [given["model"]])
    MOOD_TABLE.check(output, force)
    if report:
        outputs.PAGE.check(report, force)
    moods = api.predict(songs, _model(songs, given), every=every, **_who(given))
    moods.save(output, force=force)
    if report:
        from pmer.pages.everyday import write_moods_page

        write_moods_page(moods, report, force=force, jobs=given["jobs"])
    if unfamiliar := len(set(moods.songs[moods.notes != ""])):
        click.echo(f"{unfamiliar} got no confident mood: see the note column.", err=True)
    common.finish(f"Wrote {output}: {len(songs)} song(s).", moods.skipped)


@music.command()
@click.option(
    "-o", "--output", type=PATH, default="-", help="The CSV to write.  [default: standard output]"
)
@click.option("-n", "--count", type=COUNT, default=8, show_default=True, help="Songs to suggest.")
@_for_listener
def suggest(output: Path, count: int, force: bool, **given: Any) -> None:
    """Say which songs to rate next."""
    from pmer import music as api
    from pmer.music.tables import SUGGESTION_TABLE

    songs = _read(given, [output], [given["model"]])
    SUGGESTION_TABLE.check(output, force)
    found = api.suggest(songs, _model(songs, given), count=count, **_who(given))
    found.save(output, force=force)
    common.finish("", found.skipped)


@music.command()
@common.output("The M3U file to write, or - for standard output.")
@click.option("--mood", help="A name, such as calm, happy, sad or angry.")
@click.option("--point", type=(float, float), metavar="VALENCE AROUSAL", help="A mood, on -1 to 1.")
@click.option("--like", metavar="SONG", help="One of SONGS, by title, id or path.")
@click.option("--to", metavar="MOOD|V,A", help="Travel from the first mood or song to this one.")
@click.option("-n", "--count", type=COUNT, default=20, show_default=True, help="Songs in the list.")
@_for_listener
def playlist(
    output: Path, mood: str | None, point: tuple[float, float] | None, force: bool, **given: Any
) -> None:
    """Write a playlist for a mood, a path between two, or like a song."""
    from pmer import music as api
    from pmer.io import outputs

    if mood and point:
        raise click.UsageError("give --mood or --point, not both")
    songs = _read(given, [output], [given["model"]])
    outputs.PLAYLIST.check(output, force)
    wish = {name: given[name] for name in ("to", "like", "count")}
    found = api.playlist(songs, _model(songs, given), mood=mood or point, **wish, **_who(given))
    found.save(output, force=force)
    common.finish(f"Wrote {output}: {len(found.songs)} song(s).", found.skipped)


@music.command()
@common.output("The vectors to write: .csv, .npz or .parquet, or - for standard output.")
@click.option("--space", is_flag=True, help="Points in the emotion space, in place of features.")
@common.model
@common.force
@_songs
def embed(output: Path, space: bool, force: bool, **given: Any) -> None:
    """Write a vector for each song."""
    from pmer import music as api
    from pmer.io.vectors import check_vectors_output

    songs = _read(given, [output], [given["model"]])
    check_vectors_output(output, force)
    found = api.embed(songs, given["model"], space=space, jobs=given["jobs"])
    found.save(output, force=force)
    common.finish(
        "Wrote {}: {} vector(s) of {}.".format(output, *found.vectors.shape), found.skipped
    )


@music.command()
@click.argument("ratings", type=PATH)
@click.argument("songs", nargs=-1, type=PATH)
@common.output("The page to write. Beside study.html go study-songs.csv and two more tables.")
@common.together(common.scale, common.allow_commands, common.column, common.jobs, common.force)
def analyse(output: Path, force: bool, **given: Any) -> None:
    """Analyse a listening study: songs, agreement and listeners."""
    from pmer import music as api
    from pmer.io import outputs
    from pmer.io.atomic import check_output
    from pmer.music.studies import table_paths
    from pmer.pages.analysis import write_study_page

    if str(output) == "-":
        raise click.UsageError("analyse writes several files: name the page, such as study.html")
    written = [output, *table_paths(output, force).values()]
    for path in written:
        check_output(path, [given["ratings"]])
    songs = _read(given, [*written], []) if given["songs"] else None
    outputs.PAGE.check(output, force)
    study = api.analyse(given["ratings"], songs, scale=given["scale"], jobs=given["jobs"])
    study.save(output, force=force)
    write_study_page(study, output, force=force)
    common.finish(f"Wrote {', '.join(map(str, written))}.", study.skipped)


music.add_command(judging.rate)


def _read(given: dict[str, Any], outputs: list[Path | None], others: list[Any]) -> Recordings:
    return common.read_inputs(
        given["songs"], outputs, [given.get("ratings"), *others], given["allow_commands"]
    )


def _model(songs: Recordings, given: dict[str, Any]) -> ListenerModel | Path | None:
    from pmer import music as api

    if not given["ratings"]:
        return given["model"]
    adapted = api.adapt(
        given["ratings"], songs, given["model"], scale=given["scale"], jobs=given["jobs"]
    )
    for name, cause in adapted.skipped.items():
        click.echo(f"Left out the rating of {name}: {cause}", err=True)
    return adapted


def _who(given: dict[str, Any]) -> dict[str, Any]:
    return {"listener": given["listener"], "jobs": given["jobs"]}
