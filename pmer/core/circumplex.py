"""Our own placing of common words around Russell's circumplex, as (valence, arousal)."""

import math

MOODS = {
    "happy": (0.7, 0.4),
    "excited": (0.5, 0.7),
    "energetic": (0.1, 0.8),
    "tense": (-0.4, 0.5),
    "angry": (-0.6, 0.7),
    "dark": (-0.7, 0.0),
    "sad": (-0.5, -0.5),
    "sleepy": (0.0, -0.8),
    "calm": (0.4, -0.6),
    "relaxed": (0.6, -0.4),
    "neutral": (0.0, 0.0),
}
# What corpora of speech call their emotions.
_EMOTIONS = {
    "anger": MOODS["angry"],
    "anxious anxiety fear fearful": MOODS["tense"],
    "happiness joy": MOODS["happy"],
    "sadness": MOODS["sad"],
    "bored boredom": (-0.3, -0.6),
    "disgusted disgust": (-0.7, 0.2),
    "surprised surprise": (0.2, 0.7),
}
_PLACES = MOODS | {word: place for words, place in _EMOTIONS.items() for word in words.split()}


def place_of(word: str) -> tuple[float, float]:
    """NaN for a word that has none."""
    return _PLACES.get(word.casefold(), (math.nan, math.nan))
