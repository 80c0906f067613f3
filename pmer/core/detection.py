"""Telling speech from music, noise and silence, over time and for a whole clip."""

from collections.abc import Iterable

import numpy as np

from pmer import starter
from pmer.arrays import Array
from pmer.core.network import STEP, Network, mel_passages, network_inputs

SPEECH, MUSIC, NOISE = range(3)
DETECTOR = starter.FOLDER / "detector.npz"
_WORD = 5  # steps: the least that counts as speech
# The longer a noise, the likelier some moment of it resembles a word, so the bar rises with length.
_BAR_A_SECOND, _HIGHEST_BAR = 0.15, 0.85
_LEAST_SHARE = 0.3  # of a clip's speech and music together; singing passes for speech at times
_SILENCE = 1e-3  # mel power of a frame at about −75 dB of full scale


def class_probabilities(inputs: Array) -> Array:
    """Steps × (speech, music, noise), from `network_inputs`. Speech over music is speech."""
    scores = Network.load(DETECTOR)(inputs)
    odds = np.exp(scores - scores.max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True)


def step_powers(mel: Array) -> Array:
    return mel.reshape(len(mel) // 2, -1).sum(1) / 2


def detect(blocks: Iterable[Array]) -> tuple[Array, Array]:
    """Each step's class probabilities and power, from blocks of 16 kHz samples."""
    probabilities, powers = [np.zeros((0, 3), np.float32)], [np.zeros(0, np.float32)]
    for mel, own in mel_passages(blocks):
        probabilities.append(class_probabilities(network_inputs(mel))[own])
        powers.append(step_powers(mel)[own])
    return np.concatenate(probabilities), np.concatenate(powers)


def surest_word(probabilities: Array) -> float:
    """The highest mean probability of speech over a short word's length."""
    return np.convolve(probabilities[:, SPEECH], np.ones(_WORD) / _WORD).max()


def why_not_speech(probabilities: Array, powers: Array) -> str:
    """Empty for speech, and for a clip that is too short to tell. In doubt, it is speech."""
    if len(powers) < _WORD:
        return ""
    bar = min(_BAR_A_SECOND * STEP * len(powers), _HIGHEST_BAR)
    speech, music, _ = probabilities.sum(0)
    if surest_word(probabilities) > bar and speech >= _LEAST_SHARE * (speech + music):
        return ""
    return absence_of_speech(probabilities, powers)


def absence_of_speech(probabilities: Array, powers: Array) -> str:
    """The cause to give, where no speech was found."""
    if powers.max(initial=0) < _SILENCE:
        return f"no speech: it is {'silence' if powers.any() else 'digital silence'}"
    shares = powers @ probabilities
    return f"no speech: it is {'music' if shares[MUSIC] > shares[NOISE] else 'noise'}"
