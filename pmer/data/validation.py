"""Everything that is wrong with a data set, found in one go."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from pmer.arrays import Array, positions_by_value
from pmer.core.detection import detect, why_not_speech
from pmer.data.copies import find_copies
from pmer.data.labels import alike_emotions
from pmer.data.matching import rated_songs
from pmer.data.ratings import Scale, read_ratings
from pmer.data.recordings import Recordings, join
from pmer.data.sources import read_recordings
from pmer.errors import PmerError, Problems, causes_by_id
from pmer.io.audio import Audio
from pmer.parallel import Workers

_SPEECH_RATE = 16_000
_SHORTEST_SPEECH, _SHORTEST_MUSIC = 0.025, 0.1  # seconds: a frame of each front end
_HEARD_FIRST = 16  # recordings, to tell a set of speech from one of music
_LEAST_OVERLAP = 0.1  # seconds; less is rounding


def validate(
    sources: Sequence[Path],
    ratings: Path | None,
    scale: Scale | None,
    command_output: Path | None,
    workers: Workers,
) -> tuple[int, list[str]]:
    """The number of recordings, and the problems."""
    problems, rows = Problems(patient=True), []
    recordings = _read(sources, command_output, problems)
    with problems.collect():
        if ratings and not (rows := read_ratings(ratings, scale, problems)):
            problems.add(f"{ratings} holds no usable ratings")
    if not recordings:
        return 0, problems.messages
    with problems.collect():
        if rows:
            rated_songs(recordings, rows, workers)
    causes = unusable(recordings, workers, not ratings and _is_speech(recordings, workers))
    problems.messages += [f"{name}: {cause}" for name, cause in causes.items()]
    for column, labels in (("speaker", recordings.speakers), ("emotion", recordings.emotions)):
        for name in recordings.ids[labels == ""] if any(labels) else ():
            problems.add(f"{name} has no {column}, though other recordings have one")
    for one, other in alike_emotions(recordings.emotions):
        problems.add(f"the emotions {one} and {other} may be one, but count as two")
    usable = recordings.take(np.flatnonzero([name not in causes for name in recordings.ids]))
    problems.messages += _shared_sound(usable, workers)
    return len(recordings), problems.messages


def unusable(recordings: Recordings, workers: Workers, speech: bool = False) -> dict[str, str]:
    """The cause for each recording that cannot be heard, or that should be `speech` and is not."""

    def cause(place: tuple[str, int, float, float]) -> str:
        count, audible = 0, False

        def counted(blocks: Iterator[Array]) -> Iterator[Array]:
            nonlocal count, audible
            for block in blocks:
                count, audible = count + len(block), audible or bool(len(block) and np.ptp(block))
                yield block

        try:
            with Audio(*place[:2]) as audio:
                rate = _SPEECH_RATE if speech else audio.rate
                blocks = counted(audio.blocks(rate, *place[2:]))
                verdict = why_not_speech(*detect(blocks)) if speech else ""
                sum(map(len, blocks))
        except PmerError as error:
            return str(error)
        if count < (_SHORTEST_SPEECH if speech else _SHORTEST_MUSIC) * rate:
            return f"too short: {count / rate:.3f} s"
        return verdict if audible else "it is digital silence"

    if recordings.imported:
        return recordings.imported.skipped()
    clips = recordings.take(np.flatnonzero(recordings.paths != ""))
    places = list(zip(clips.paths, clips.channels, clips.starts, clips.ends, strict=True))
    return causes_by_id(clips.ids, workers.map_in_batches(cause, places, "Decoding"))


def _read(sources: Sequence[Path], commands: Path | None, problems: Problems) -> Recordings | None:
    """All that can be read: one table's fault does not hide another's."""
    with problems.collect():
        return read_recordings(sources, command_output=commands, problems=problems)
    parts = []
    for source in sources if len(sources) > 1 else ():
        with problems.collect():
            part = read_recordings(source, command_output=commands, problems=problems)
            parts.append(part.as_corpus(str(source)))
    problems.messages = list(dict.fromkeys(problems.messages))
    with suppress(PmerError):
        return join(parts) if parts else None
    return None


def _is_speech(recordings: Recordings, workers: Workers) -> bool:
    if any(recordings.speakers):
        return True
    some = recordings.take(np.arange(0, len(recordings), len(recordings) // _HEARD_FIRST + 1))
    causes = unusable(some, workers, speech=True).values()
    return sum("music" in cause for cause in causes) <= len(some) - len(causes)


def _shared_sound(clips: Recordings, workers: Workers) -> Iterator[str]:
    """Copies and overlapping spans, by which one sound may reach both sides of a split."""
    overlapping = set()
    starts, ends = np.nan_to_num(clips.starts), np.nan_to_num(clips.ends, nan=np.inf)
    # Two people may well talk at once.
    tracks = clips.paths + " " + clips.channels.astype(str) + " " + clips.voices
    for rows in positions_by_value(tracks).values() if not clips.imported else ():
        latest, *others = rows[np.argsort(starts[rows], kind="stable")]
        for row in others:
            if clips.paths[row] and min(ends[latest], ends[row]) - starts[row] > _LEAST_OVERLAP:
                overlapping |= {row, latest}
                yield f"{clips.ids[row]} overlaps {clips.ids[latest]}"
            latest = row if ends[row] > ends[latest] else latest
    for row, first in enumerate(find_copies(clips, workers)):
        if first != row and not {row, first} <= overlapping:
            yield f"{clips.ids[row]} is a duplicate of {clips.ids[first]}"
