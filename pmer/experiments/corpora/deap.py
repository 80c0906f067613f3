"""DEAP: 120 clips rated online, 40 of which were rated again in a laboratory, on 1 to 9."""

from pathlib import Path
from typing import NamedTuple

from pmer.data.ratings import Rating, read_rating_table
from pmer.data.recordings import Recordings
from pmer.errors import PmerError
from pmer.experiments.corpora.layout import find_file
from pmer.experiments.corpora.manifest import read_songs
from pmer.io.tables import Table

CLIPS, LABORATORY_CLIPS = 120, 40
_ONLINE = ("online_id", "valence", "arousal", "listener")
_LABORATORY = ("experiment_id", "valence", "arousal", "participant_id")


class Deap(NamedTuple):
    """Every song goes by its Online_id."""

    songs: Recordings
    online: list[Rating]
    laboratory: list[Rating]


def read(folder: Path, audio: Path | None) -> Deap:
    mapping = Table(find_file(folder, "video_list.csv"), ["online_id", "experiment_id"])
    online_id: dict[str, str] = {}
    for row in mapping.records():
        if row["experiment_id"] in online_id or row["online_id"] in online_id.values():
            raise PmerError(f"{mapping.where}: an id is mapped twice")
        if row["experiment_id"]:
            online_id[row["experiment_id"]] = row["online_id"]
    online, laboratory = (
        read_rating_table(Table(find_file(folder, name), columns[:3]), (1, 9), columns)
        for name, columns in (
            ("online_ratings.csv", _ONLINE),
            ("participant_ratings.csv", _LABORATORY),
        )
    )
    for rating in laboratory:
        if rating.song not in online_id:
            raise PmerError(f"{rating.where}: {mapping.path} lacks Experiment_id {rating.song}")
    renamed = [rating._replace(song=online_id[rating.song]) for rating in laboratory]
    return Deap(read_songs(folder, audio), online, renamed)
