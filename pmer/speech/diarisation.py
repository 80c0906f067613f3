"""Who speaks when: voice prints of short windows are clustered, and then each moment is decided."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array
from pmer.core import detection
from pmer.core.algebra import renumber, unit_rows
from pmer.core.network import Network, mel_passages, network_inputs
from pmer.speech.pauses import PAUSE, runs, turns_of

VOICE_NETWORK = detection.DETECTOR.with_name("voices.npz")
_SURE = 0.9
_WINDOW = 50  # steps; voices are found among windows of about this length
_MOMENT = 4  # steps; a voice may change this often
_MOST_WINDOWS = 1500
_SAME_VOICE = 0.45
_LEAST_STEPS = 100
_CHANGE_COST, _PAUSE_STEPS = 4.0, 3


@dataclass(frozen=True)
class Track:
    """What the networks make of each step of a recording."""

    probabilities: Array  # steps × (speech, music, noise)
    powers: Array
    prints: Array  # steps × dimensions; their sum over some speech points towards its voice

    @classmethod
    def of(cls, blocks: Iterable[Array]) -> "Track":
        network = Network.load(VOICE_NETWORK)
        parts = [(np.zeros((0, 3), "f4"), np.zeros(0, "f4"), network.layers[-1][:0].astype("f2"))]
        for mel, own in mel_passages(blocks):
            inputs = network_inputs(mel)
            probabilities, powers = (
                detection.class_probabilities(inputs),
                detection.step_powers(mel),
            )
            parts.append((probabilities[own], powers[own], network(inputs)[own].astype("f2")))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def sums(self, spans: Array) -> Array:
        """Of the prints in each span of steps."""
        return np.array([self.prints[start:end].sum(0, np.float32) for start, end in spans])


def speech_steps(probabilities: Array) -> Array:
    """Breaths and singing look somewhat like speech, so a phrase needs one word that surely is."""
    speech = probabilities[:, detection.SPEECH] > 0.5
    for start, end in _bridged(runs(speech), PAUSE):
        if detection.surest_word(probabilities[start:end]) < _SURE:
            speech[start:end] = False
    return speech


def find_turns_in(track: Track, one_voice: bool = False) -> list[tuple[int, int, int]]:
    """(Start, end, voice) of each turn, in steps."""
    speech = speech_steps(track.probabilities)
    voices = np.where(speech, 0, -1) if one_voice else _voices_by_step(track, speech)
    return turns_of(voices, track.powers)


def _voices_by_step(track: Track, speech: Array) -> Array:
    """Numbered from 0, and −1 where `speech` is false."""
    voices, stretches = np.full(len(speech), -1), runs(speech)
    if len(stretches):
        windows, moments = (
            _divided(_bridged(stretches, _PAUSE_STEPS), _WINDOW),
            _divided(stretches, _MOMENT),
        )
        centres = find_centres(track.sums(windows), np.diff(windows)[:, 0])
        sums = track.sums(moments)
        scores = sums @ centres.T * (speech.sum() / np.linalg.norm(sums, axis=1).sum())
        pauses = moments[1:, 0] - moments[:-1, 1]
        path = _best_path(scores, _CHANGE_COST / (1 + pauses / _PAUSE_STEPS))
        voices[speech] = path.repeat(np.diff(moments)[:, 0])
    return voices


def find_centres(sums: Array, lengths: Array) -> Array:
    """A unit vector for each voice among some stretches of speech."""
    from scipy.cluster.hierarchy import fcluster, linkage

    rows = np.flatnonzero(lengths >= min(_WINDOW / 2, np.median(lengths)))
    rows = rows[:: -(-len(rows) // _MOST_WINDOWS)]
    points = unit_rows(sums[rows])
    if len(points) < 2:
        return points
    groups = renumber(fcluster(linkage(points, "average", "cosine"), 1 - _SAME_VOICE, "distance"))
    steps = np.bincount(groups, lengths[rows])
    kept = np.flatnonzero(steps >= min(steps.max(), max(_LEAST_STEPS, 0.04 * steps.sum())))
    return unit_rows(np.array([points[groups == group].sum(0) for group in kept]))


def _bridged(stretches: Array, pause: int) -> Array:
    """Without the gaps that are shorter than a pause."""
    edges = stretches.ravel()
    short = np.flatnonzero(stretches[1:, 0] - stretches[:-1, 1] < pause)
    return np.delete(edges, np.r_[2 * short + 1, 2 * short + 2]).reshape(-1, 2)


def _divided(stretches: Array, length: int) -> Array:
    """Each stretch in equal parts of about that length."""
    parts: list[tuple[int, int]] = []
    for start, end in stretches.tolist():
        count = max(1, round((end - start) / length))
        edges = [start + (end - start) * part // count for part in range(count + 1)]
        parts += itertools.pairwise(edges)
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
