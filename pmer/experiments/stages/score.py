"""Stage 7: from clusters or predictions to results.json, with tables of items and splits."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from pmer import __version__
from pmer.arrays import Array, texts
from pmer.data.feature_table import FeatureTable
from pmer.errors import PmerError, UsageError
from pmer.experiments.dataset import Dataset
from pmer.experiments.scoring.comparison import add_comparison
from pmer.experiments.scoring.overlap import overlaps, refusal
from pmer.experiments.scoring.results import Results
from pmer.experiments.stages.adapt import Predictions
from pmer.experiments.stages.cluster import Outcomes
from pmer.experiments.stages.plda import Spaces
from pmer.experiments.stages.runner import Options, Stage, log
from pmer.experiments.stages.supervectors import Supervectors
from pmer.io import outputs
from pmer.io.archive import fingerprint
from pmer.io.atomic import check_output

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
    earlier = None
    with suppress(PmerError, OSError):
        earlier = Results.read(output)
        whole = all(output.with_name(name).exists() for name in ("predictions.csv", "splits.csv"))
        if earlier.made_from == made_from and whole and not options.force:
            log.info(f"{output} is up to date")
            return earlier
    shared = overlaps(dataset, features.digests)
    if shared and not allow_overlap:
        raise refusal(shared)
    tested = [features.keep_usable(split.test) for split in dataset.splits]
    results = Results(
        recipe=dataset.name,
        task=dataset.task,
        config=settings.name,
        test_set=_test_mark(dataset, tested, dataset.recordings.ids),
        test_audio=_test_mark(dataset, tested, features.digests),
        made_from=made_from,
        notes=[*dataset.notes, *(f"These scores are inflated: {each}." for each in shared)],
        items=len(features.ids),
        **_counts(dataset, tested),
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
        add_comparison(results, others[-1], str(against))
    for name in tables:
        outputs.SCORED_ITEMS.check(output.with_name(name), options.force)
    if earlier and earlier.test_audio not in ("", results.test_audio):
        log.warning(f"Warning: {output} held the results of another test set, and is replaced")
    for name, (columns, rows) in tables.items():
        outputs.SCORED_ITEMS.write_table(output.with_name(name), columns, rows, options.force)
    results.write(output, options.force)
    return Results.read(output)


def _test_mark(dataset: Dataset, tested: list[Array], names: Array) -> str:
    """A fingerprint of what each split tests, whatever its order and whatever trains."""
    clips, ratings = dataset.recordings, dataset.ratings
    if not ratings:
        return fingerprint([sorted(names[rows] + " " + clips.emotions[rows]) for rows in tested])
    rated = names[ratings.songs] + texts(f" {v:.4f} {a:.4f}" for v, a in ratings.values.tolist())
    usable = np.isin(ratings.songs, np.concatenate(tested))
    return fingerprint(
        [
            sorted(rated[rows[usable[rows]]])
            for split in dataset.splits
            for rows in (split.test_ratings, *(episode.test for episode in split.episodes))
        ]
    )


def _counts(dataset: Dataset, tested: list[Array]) -> dict[str, Any]:
    clips, scored = dataset.recordings, np.unique(np.concatenate(tested))
    if not dataset.ratings:
        speakers = [len(set(clips.voices[rows])) for rows in tested]
        strata = len(tested) if min(speakers) > 1 else 1  # lone speakers are resampled together
        return {"scored": len(scored), "units": sum(speakers), "strata": strata}
    episodes = [episode for split in dataset.splits for episode in split.episodes]
    asked = [*(split.test_ratings for split in dataset.splits), *(each.test for each in episodes)]
    scored = np.intersect1d(scored, dataset.ratings.songs[np.concatenate(asked)])
    units = {episode.listener for episode in episodes} or set(clips.units[scored])
    return {"scored": len(scored), "units": len(units)}


def _score_speech(results: Results, given: dict[Any, Any]) -> Tables:
    from pmer.experiments.scoring import clusters as speech
    from pmer.experiments.scoring import namings

    scores = speech.SpeechScores(given[Supervectors], given[Outcomes])
    scores.add_to(results)
    tables: Tables = {"predictions.csv": (speech.COLUMNS, scores.rows())}
    if given[Outcomes].namings:
        named = namings.NamingScores(given[Supervectors], given[Outcomes].namings)
        named.add_to(results)
        tables["supervised.csv"] = namings.COLUMNS, named.rows()
        tables["speakers.csv"] = namings.SPEAKER_COLUMNS, named.speaker_rows()
    return tables


def _score_music(results: Results, given: dict[Any, Any]) -> Tables:
    from pmer.experiments.scoring import listeners
    from pmer.experiments.scoring import predictions as music

    scores = music.MusicScores(given[Dataset], given[FeatureTable], given[Predictions])
    scores.add_to(results)
    tables: Tables = {"predictions.csv": (music.COLUMNS, scores.rows())}
    if scores.on_known_songs:
        tables["known_songs.csv"] = music.COLUMNS, scores.rows(known_songs=True)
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
