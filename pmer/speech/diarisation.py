"""Who speaks when: voices are found among short windows, and then each moment is given to one.

Lengths count the networks' steps of 40 ms.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pmer import starter
from pmer.arrays import Array
from pmer.core import detection
from pmer.core.algebra import group_sums, renumber, unit_rows
from pmer.core.linkage import cut, linkage
from pmer.core.network import Network, mel_passages, network_inputs
from pmer.speech.pauses import PAUSE, runs, turns_of

VOICE_NETWORK = starter.FOLDER / "voices.npz"
_SURE = 0.95  # the probability of speech that a phrase's best word must reach
_SUNG_SHARE, _MOST_SUNG = 0.1, 750  # so little speech in so much music is taken for its singing
_WINDOW, _SHORTEST_WINDOW, _MOMENT = 50, 20, 4
_GAP = 3  # a shorter one lies inside a word
_MOST_VOICES = 16
# These were chosen with `python -m scripts.listening measure talks`.
_CALM_PREFERENCE = 4  # a window's weight falls as exp(−this × its arousal above the median)
_AROUSAL_DISTANCE = 0.4  # the cosine distance that a unit of arousal puts within one voice
_CHANCE_DISTANCE = 15  # divided by its steps, what a centre strays by chance
_LEAST_SEPARATION = 0.115
_CHANGE_COST = 6.0  # in steps × cosine; it falls with the length of the gap


@dataclass(frozen=True)
class Track:
    """What the networks make of each step of a recording."""

    probabilities: Array  # steps × (speech, music, noise)
    powers: Array
    prints: Array  # steps × dimensions; their sum over some speech points towards its voice
    arousal: Array  # its mean is near 0 over calm speech, and near 1 over a raised voice

    @classmethod
    def of(cls, blocks: Iterable[Array]) -> Track:
        network = Network.load(VOICE_NETWORK)
        parts = [(np.zeros((0, 3), "f4"), np.zeros(0, "f4"), network.layers[-1][:0].astype("f2"))]
        for mel, own in mel_passages(blocks):
            inputs, powers = network_inputs(mel), detection.step_powers(mel)
            probabilities = detection.class_probabilities(inputs)
            parts.append((probabilities[own], powers[own], network(inputs)[own].astype("f2")))
        probabilities, powers, outputs = map(np.concatenate, zip(*parts, strict=True))
        return cls(probabilities, powers, outputs[:, :-1], outputs[:, -1])


def speech_steps(probabilities: Array) -> Array:
    """Breaths and singing look somewhat like speech, so a phrase needs one word that surely is."""
    speech = probabilities[:, detection.SPEECH] > 0.5
    for start, end in _bridged(runs(speech), PAUSE):
        if detection.surest_word(probabilities[start:end]) < _SURE:
            speech[start:end] = False
    sung = min(_SUNG_SHARE * probabilities[:, detection.MUSIC].sum(), _MOST_SUNG)
    return speech & (speech.sum() > sung)


def find_turns_in(track: Track, one_voice: bool = False) -> list[tuple[int, int, int]]:
    """(Start, end, voice) of each turn."""
    speech = speech_steps(track.probabilities)
    voices, stretches = np.where(speech, 0, -1), runs(speech)
    if not one_voice and speech.any():
        centres = _centres(track, _divided(_bridged(stretches, _GAP), _WINDOW))
        moments = _divided(stretches, _MOMENT)
        sums, gaps = _sums(track.prints, moments), moments[1:, 0] - moments[:-1, 1]
        scores = sums @ centres.T * (speech.sum() / np.linalg.norm(sums, axis=1).sum())
        path = _best_path(scores, _CHANGE_COST / (1 + (gaps / _GAP) ** 2))
        voices[speech] = path.repeat(np.diff(moments)[:, 0])
    return turns_of(voices, track.powers)


def voices_of(track: Track, turns: Array) -> Array:
    """A voice for each of some turns that are already cut."""
    centres = _centres(track, _divided(turns, _WINDOW))
    return (_sums(track.prints, turns) @ centres.T).argmax(1)


def _centres(track: Track, windows: Array) -> Array:
    """A unit vector for each voice.

    Too many groups are made, and the two least separated merge until all are well apart. People
    are most like themselves when calm, and a difference that arousal explains does not separate.
    """
    lengths = np.diff(windows)[:, 0]
    long_enough = lengths >= min(_SHORTEST_WINDOW, np.median(lengths))
    windows, lengths = windows[long_enough], lengths[long_enough]
    points = unit_rows(_sums(track.prints, windows))
    arousal = _sums(track.arousal, windows) / lengths
    weights = lengths * np.exp(-_CALM_PREFERENCE * np.maximum(0, arousal - np.median(arousal)))

    def centres_of(groups: Array) -> Array:
        return unit_rows(group_sums(points * weights[:, None], groups, groups.max() + 1))

    groups = cut(linkage(points), min(_MOST_VOICES, (len(points) + 1) // 2))
    while True:
        for _ in range(2):
            groups = renumber((points @ centres_of(groups).T).argmax(1))
        centres, sizes = centres_of(groups), np.bincount(groups, weights)
        levels = np.bincount(groups, weights * arousal) / sizes
        pair_sizes = 1 / (1 / sizes + 1 / sizes[:, None])
        distances = 1 - centres @ centres.T - _CHANCE_DISTANCE / pair_sizes
        distances -= _AROUSAL_DISTANCE * np.abs(levels - levels[:, None])
        # By shares and not by lengths, so that a longer recording does not have more voices.
        separations = distances * np.sqrt(4 * pair_sizes / sizes.sum())
        np.fill_diagonal(separations, np.inf)
        if separations.min() > _LEAST_SEPARATION:
            return centres
        one, other = np.unravel_index(separations.argmin(), separations.shape)
        groups = renumber(np.where(groups == one, other, groups))


def _sums(values: Array, spans: Array) -> Array:
    return np.array([values[start:end].sum(0, np.float32) for start, end in spans.tolist()])


def _bridged(stretches: Array, pause: int) -> Array:
    """Without the gaps that are shorter than a pause."""
    short = np.flatnonzero(stretches[1:, 0] - stretches[:-1, 1] < pause)
    return np.delete(stretches, np.r_[2 * short + 1, 2 * short + 2]).reshape(-1, 2)


def _divided(stretches: Array, length: int) -> Array:
    """Each stretch in equal parts of about that length."""
    parts: list[tuple[int, int]] = []
    for start, end in stretches.tolist():
        count = max(1, round((end - start) / length))
        parts += pairwise(start + (end - start) * part // count for part in range(count + 1))
    return np.array(parts)


def _best_path(scores: Array, costs: Array) -> Array:
    """Viterbi's choice of a column for each row, where a change after row i costs costs[i]."""
    totals = scores.astype(float)
    for row, cost in enumerate(costs):
        totals[row + 1] += np.maximum(totals[row], totals[row].max() - cost)
    path = totals.argmax(1)
    for row in reversed(range(len(costs))):
        if totals[row, path[row + 1]] >= totals[row, path[row]] - costs[row]:
            path[row] = path[row + 1]
    return path
