"""The analysis of a listening study: its songs, its listeners, and how well they agree."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pmer.arrays import Array, texts
from pmer.data.ratings import RatingSource, Scale, read_ratings, values_of
from pmer.data.sources import Pathlike, Sources
from pmer.errors import PmerError
from pmer.io.outputs import OutputKind
from pmer.music.studies.agreement import MEASURES, Agreement
from pmer.music.studies.answers import Answers, ratio
from pmer.music.studies.groups import Groups, find_groups
from pmer.music.studies.listeners import Habits, flags_of, habits_of
from pmer.music.studies.stimuli import stimuli_of
from pmer.parallel import Workers

AXES = ("valence", "arousal")
TABLES = {name: OutputKind(f"a study's {name}") for name in ("songs", "listeners", "agreement")}
_IN_RATING_UNITS = ("offset", "noise", "repeat_difference")

Columns = dict[str, Array]


@dataclass(frozen=True)
class Study:
    """Three tables, each a dict of columns. Ratings are on `scale`."""

    songs: Columns
    listeners: Columns  # without rows if the ratings name no listener
    agreement: Columns
    groups: str  # what was found, or why nothing was
    axes: tuple[str, ...]
    scale: Scale
    rating_count: int
    paths: Array  # each song's file, or nothing
    spans: Array  # songs × (start, end) in that file; NaN for all of it
    skipped: dict[str, str]  # songs whose audio was not found; their ratings count

    def save(self, path: Pathlike, *, force: bool = False) -> None:
        """As three CSV files: for study.html, study-songs.csv and so on."""
        for name, file in table_paths(path, force).items():
            columns = getattr(self, name)
            rows = zip(*(column.tolist() for column in columns.values()), strict=True)
            TABLES[name].write_table(file, list(columns), rows, force)


def table_paths(path: Pathlike, force: bool) -> dict[str, Path]:
    """Where the tables go, once it is clear that all of them may."""
    stem = Path(path).with_suffix("")
    return {name: kind.check(f"{stem}-{name}.csv", force) for name, kind in TABLES.items()}


def analyse(
    ratings: RatingSource,
    songs: Sources | None = None,
    *,
    scale: Scale | None = None,
    jobs: int | None = None,
) -> Study:
    """With `songs`, the songs also get their tags and files. Either axis may be absent."""
    rows = read_ratings(ratings, scale, partial=True)
    values, low_high = values_of(rows), scale or (-1.0, 1.0)
    if np.isnan(values).all():
        raise PmerError("there are no ratings to analyse")
    stimuli = stimuli_of(rows, songs, Workers(jobs))
    named = bool(rows[0].listener)
    # Ratings that name no listener may all be different people's.
    people = [row.listener for row in rows] if named else np.arange(len(rows))
    names, listener = np.unique(people, return_inverse=True)
    given = {
        axis: Answers(stimuli.rows, listener, column, len(stimuli.ids), len(names)).take(answered)
        for axis, column in zip(AXES, values.T, strict=True)
        if (answered := ~np.isnan(column)).any()
    }
    answers = {axis: each.averaged() for axis, each in given.items()}
    habits = {axis: habits_of(each) for axis, each in given.items()}
    flags = flags_of(habits)
    trusted = {axis: each.take(flags[each.listener] == "") for axis, each in answers.items()}
    groups = Groups(np.zeros(len(names), int), "No groups were sought: no listener is named.")
    if named:
        groups = find_groups([*trusted.values()])

    listeners = {"listener": texts(map(str, names)), "flag": flags, "group": groups.labels}
    by_song = {"song": stimuli.ids, "artist": stimuli.tags.artists, "title": stimuli.tags.titles}
    for axis in answers:
        listeners |= _listener_columns(axis, answers[axis], habits[axis], low_high)
        by_song |= _song_columns(axis, answers[axis], trusted[axis], groups.labels, low_high)
    return Study(
        by_song,
        {name: column[: len(names) * named] for name, column in listeners.items()},
        _agreement_columns(answers, trusted),
        groups.reason,
        tuple(answers),
        low_high,
        int(np.isfinite(values).any(axis=1).sum()),
        stimuli.paths,
        stimuli.spans,
        stimuli.missing,
    )


def _listener_columns(axis: str, answers: Answers, habits: Habits, scale: Scale) -> Columns:
    unit = (scale[1] - scale[0]) / 2
    return {f"{axis}_songs": answers.by_listener()} | {
        f"{axis}_{name}": values * unit if name in _IN_RATING_UNITS else values
        for name, values in habits._asdict().items()
    }


def _song_columns(
    axis: str, answers: Answers, trusted: Answers, groups: Array, scale: Scale
) -> Columns:
    """The interval is Student's, for the mean of the population that the listeners stand for."""
    from scipy.special import stdtrit

    centre, unit = (scale[1] + scale[0]) / 2, (scale[1] - scale[0]) / 2
    count, mean = answers.by_song(), answers.song_means()
    scatter = answers.by_song((answers.values - mean[answers.song]) ** 2)
    deviation = np.sqrt(ratio(scatter, np.maximum(count - 1, 0)))
    margin = stdtrit(count - 1, 0.975) * ratio(deviation, np.sqrt(count))
    places = {"mean": mean, "low": mean - margin, "high": mean + margin}
    places["mean_unflagged"] = trusted.song_means()
    for group in range(1, groups.max() + 1):
        places[f"mean_group_{group}"] = answers.take(groups[answers.listener] == group).song_means()
    return {f"{axis}_listeners": count, f"{axis}_sd": unit * deviation} | {
        f"{axis}_{name}": centre + unit * values.clip(-1, 1) for name, values in places.items()
    }


def _agreement_columns(answers: dict[str, Answers], trusted: dict[str, Answers]) -> Columns:
    figures = []
    for axis, own in answers.items():
        agreement, unflagged = Agreement(own), Agreement(trusted[axis]).estimates()
        figures.append(np.column_stack([agreement.estimates(), agreement.intervals(), unflagged]))
    labels = {"axis": texts(axis for axis in answers for _ in MEASURES)}
    labels["measure"] = texts([*MEASURES] * len(answers))
    return labels | dict(
        zip(("value", "low", "high", "unflagged"), np.vstack(figures).T, strict=True)
    )
