"""The real recordings that the benchmark uses."""

from pmer.data.recordings import Recordings
from pmer.experiments.corpora import emodb, ravdess, soundtracks
from pmer.experiments.protocols.request import Request

_AT_HAND = Request("benchmark", complete=True)  # nothing is downloaded


def german() -> Recordings:
    return emodb.read(_AT_HAND.folder("emodb"))


def english() -> Recordings:
    return ravdess.read(_AT_HAND.folder("ravdess"))


def film_music() -> Recordings:
    return soundtracks.read(_AT_HAND.folder("soundtracks"), None)[0]
