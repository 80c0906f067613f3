"""Predicting where songs lie on the valence-arousal plane, for one listener."""

from pmer.music.jobs import adapt, predict, suggest, train
from pmer.music.model import ListenerModel, MusicModel, load
from pmer.music.playlists import MOODS, Playlist, playlist
from pmer.music.tables import Moods, Suggestions

__all__ = [
    "MOODS",
    "ListenerModel",
    "Moods",
    "MusicModel",
    "Playlist",
    "Suggestions",
    "adapt",
    "load",
    "playlist",
    "predict",
    "suggest",
    "train",
]
