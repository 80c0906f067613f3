"""Everything that is wrong with a data set, found in one go."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pmer.data.matching import SongIndex
from pmer.data.ratings import Scale, read_ratings
from pmer.data.recordings import Recordings
from pmer.data.sources import read_recordings
from pmer.errors import PmerError, Problems, causes_by_id
from pmer.io.audio import Audio
from pmer.parallel import Workers

_SHORTEST_SECONDS = 0.025


def validate(
    sources: Sequence[Path],
    ratings: Path | None,
    scale: Scale | None,
    command_output: Path | None,
    workers: Workers,
) -> tuple[int, list[str]]:
    """The number of recordings, and the problems."""
    problems, recordings, rows = Problems(patient=True), None, []
    with problems.collect():
        recordings = read_recordings(sources, command_output=command_output, problems=problems)
    with problems.collect():
        rows = read_ratings(ratings, scale, problems) if ratings else []
    if not recordings:
        return 0, problems.messages
    with problems.collect():
        SongIndex(recordings, workers).find_all(rows)
    for name, cause in unusable(recordings, workers).items():
        problems.add(f"{name}: {cause}")
    for column, labels in (("speaker", recordings.speakers), ("emotion", recordings.emotions)):
        for name in recordings.ids[labels == ""] if any(labels) else ():
            problems.add(f"{name} has no {column}, though other recordings have one")
    return len(recordings), problems.messages


def unusable(recordings: Recordings, workers: Workers) -> dict[str, str]:
    """The cause for each recording that cannot be heard."""

    def cause(row: int) -> str:
        try:
            with Audio(recordings.paths[row]) as audio:
                count, audible = 0, False
                for block in audio.blocks(audio.rate, recordings.starts[row], recordings.ends[row]):
                    count, audible = (
                        count + len(block),
                        audible or bool(len(block) and np.ptp(block)),
                    )
        except PmerError as error:
            return str(error)
        if count < _SHORTEST_SECONDS * audio.rate:
            return f"too short: {count} samples"
        return "" if audible else "it is digital silence"

    if recordings.imported:
        return recordings.imported.skipped()
    rows = np.flatnonzero(recordings.paths != "")
    causes = workers.map_in_batches(cause, rows.tolist(), "Decoding")
    return causes_by_id(recordings.ids[rows], causes)
