"""Stage 7: from clusters or predictions to results.json, with tables of items and splits."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pmer import __version__
from pmer.data.feature_table import FeatureTable
from pmer.errors import DataError, PmerError, UsageError
from pmer.experiments.dataset import Dataset
from pmer.experiments.scoring.overlap import overlaps
from pmer.experiments.scoring.results import Results
from pmer.experiments.stages.adapt import Predictions
from pmer.experiments.stages.cluster import Outcomes
from pmer.experiments.stages.plda import Spaces
from pmer.experiments.stages.runner import Options, Stage, log
from pmer.experiments.stages.supervectors import Supervectors
from pmer.io import outputs
from pmer.io.archive import fingerprint
from pmer.io.atomic import check_output
from pmer.io.tables import write_table

_KINDS = (Dataset, FeatureTable, Predictions, Supervectors, Spaces, Outcomes)
_NEEDED = {"speech": (FeatureTable, Supervectors, Outcomes), "music": (FeatureTable, Predictions)}
_SPLIT_COLUMNS = ("split", "role", "id", "person", "repeat", "order")

Tables = dict[str, tuple[Sequence[str], Iterable[Iterable[Any]]]]


def run(
    archives: Sequence[Path],
    output: Path,
    options: Options,
    *,
    allow_overlap: bool = False,
    against: Path | None = None,
    repeats: Sequence[Path] = (),
) -> Results:
    check_output(output, [*repeats, *filter(None, [against])])
    outputs.RESULTS.check(output, options.force)
    stage = Stage(output, options)
    given = stage.read_all(archives, *_KINDS)
    for kind in (Dataset, *(_NEEDED[given[Dataset].task] if Dataset in given else ())):
        if kind not in given:
            raise UsageError(f"scoring also needs the {kind.KIND} archive")
    dataset, features, settings = given[Dataset], given[FeatureTable], stage.settings()
    others = [Results.read(path) for path in (*repeats, *filter(None, [against]))]
    asked = sorted(stage.inputs.items()), settings.name, allow_overlap, len(repeats), __version__
    made_from = fingerprint((*asked, [other.made_from for other in others]))
    with suppress(PmerError, OSError):
        existing = Results.read(output)
        whole = all(output.with_name(name).exists() for name in ("predictions.csv", "splits.csv"))
        if existing.made_from == made_from and whole and not options.force:
            log.info(f"{output} is up to date")
            return existing
    shared = list(overlaps(dataset, features))
    if shared and not allow_overlap:
        raise DataError(
            [*shared[:8], "the scores would be inflated; --allow-overlap scores anyway"]
        )
    results = Results(
        recipe=dataset.name,
        task=dataset.task,
        config=settings.name,
        test_set=fingerprint((dataset.recordings.ids, dataset.splits, features.usable)),
        made_from=made_from,
        notes=[*dataset.notes, *(f"These scores are inflated: {each}." for each in shared)],
        items=len(features.ids),
        skipped=features.skipped(),
        settings=settings.flat(),
    )
    tables = (
        _score_speech(results, given) if dataset.task == "speech" else _score_music(results, given)
    )
    tables["splits.csv"] = _SPLIT_COLUMNS, _split_rows(dataset)
    if repeats:
        results.add_spread(others[: len(repeats)])
    if against:
        results.add_comparison(others[-1])
    for name in tables:
        outputs.SCORED_ITEMS.check(output.with_name(name), options.force)
    for name, (columns, rows) in tables.items():
        write_table(output.with_name(name), columns, rows)
    results.write(output)
    return Results.read(output)


def _score_speech(results: Results, given: dict[Any, Any]) -> Tables:
    from pmer.experiments.scoring import clusters as speech

    scores = speech.SpeechScores(given[Supervectors], given[Outcomes])
    scores.add_to(results)
    return {"predictions.csv": (speech.COLUMNS, scores.rows())}


def _score_music(results: Results, given: dict[Any, Any]) -> Tables:
    from pmer.experiments.scoring import listeners
    from pmer.experiments.scoring import predictions as music

    scores = music.MusicScores(given[Dataset], given[FeatureTable], given[Predictions])
    scores.add_to(results)
    tables: Tables = {"predictions.csv": (music.COLUMNS, scores.rows())}
    if scores.by_listener:
        tables["listeners.csv"] = music.LISTENER_COLUMNS, scores.listener_rows()
    if Supervectors in given and Spaces in given:
        listeners.add_verification(results, given[Supervectors], given[Spaces])
    if Supervectors in given and Outcomes in given and given[Outcomes].outcomes:
        listeners.add_groups(results, given[Supervectors], given[Outcomes])
        tables["groups.csv"] = (
            listeners.COLUMNS,
            listeners.rows(given[Supervectors], given[Outcomes]),
        )
    return tables


def _split_rows(dataset: Dataset) -> Iterator[tuple[Any, ...]]:
    """An episode's test songs are the listener's other songs of the test fold."""
    ids, speakers, ratings = dataset.recordings.ids, dataset.recordings.voices, dataset.ratings
    for split in dataset.splits:
        for role, rows in (("train", split.train), ("test", split.test), ("ubm", split.ubm)):
            for row in () if rows is None else rows:
                yield split.name, role, ids[row], speakers[row], None, None
        if ratings:
            for listener in sorted(set(ratings.listeners[split.train_ratings]) - {""}):
                yield split.name, "train", None, listener, None, None
            for episode in split.episodes:
                for order, song in enumerate(ids[ratings.songs[episode.pool]], 1):
                    yield split.name, "pool", song, episode.listener, episode.repeat, order
