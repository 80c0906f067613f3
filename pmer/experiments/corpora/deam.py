"""DEAM: every listener's static ratings of 45 s clips, on 1 to 9."""

from pathlib import Path

from pmer.data.folders import audio_files
from pmer.data.manifests import read_manifest
from pmer.data.ratings import Rating, read_rating_table
from pmer.data.recordings import Recordings
from pmer.errors import PmerError
from pmer.experiments.corpora.layout import find_file
from pmer.io.tables import Table

RATINGS = 17_464
_COLUMNS = ("songid", "valence", "arousal", "workerid")
_LAST_SONG_OF_FIRST_CAMPAIGN = 1000


def read(folder: Path, audio: Path | None) -> tuple[Recordings, list[Rating]]:
    """Songs come from their audio where that is complete, else from song_features.csv."""
    # The makers' file of averages has a similar name, but no listeners.
    table = Table(find_file(folder, "static_annotations_songs_1_2000.csv"), _COLUMNS)
    ratings = read_rating_table(table, (1, 9), _COLUMNS)
    rated = {rating.song for rating in ratings}
    paths = {p.stem: str(p) for p in audio_files((audio or folder).resolve()) if p.stem in rated}
    if len(paths) == len(rated):
        return Recordings.of(paths, paths=list(paths.values())), ratings
    if audio or not (folder / "song_features.csv").is_file():
        instead = "" if audio else ", and there is no song_features.csv"
        raise PmerError(f"{audio or folder} has {len(paths)} of {len(rated)} songs' audio{instead}")
    return read_manifest(folder / "song_features.csv"), ratings


def campaign_of(song: str) -> str:
    """The two were rated by different people."""
    return "2013" if int(song) <= _LAST_SONG_OF_FIRST_CAMPAIGN else "2014"
