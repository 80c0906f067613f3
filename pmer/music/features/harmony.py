"""Harmony over a whole clip, from frames long enough to tell semitones apart in the bass."""

from itertools import combinations

import numpy as np
import scipy

from pmer.arrays import Array
from pmer.core.framing import frame_view
from pmer.music.features.spectral import MAGNITUDE_FLOOR, RATE, hann, peak_mask, pitch
from pmer.music.features.statistics import moving_average, spread_statistics
from pmer.music.features.tonal import harmonic_change, key_strengths, shares, unit_contrast

_FRAME_LENGTH = 8192  # 0.37 s
_HOP = 4096
_LOWEST_NOTE, _OCTAVES = 36, 6  # C2 to B7
_TOP_BIN = 1540  # just above B7
_SPANS = (1, 5, 16)  # frames: a chord, a bar, a phrase


def _three_note_chords() -> list[Array]:
    """For each of the 19 kinds of three-note chord, its pitch classes in 12 transpositions."""
    kinds = {
        min(tuple(sorted((note - root) % 12 for note in chord)) for root in chord)
        for chord in combinations(range(12), 3)
    }
    return [(np.array(kind)[:, None] + np.arange(12)) % 12 for kind in sorted(kinds)]


_CHORDS = np.stack(_three_note_chords(), axis=1)  # note × kind × root


def harmony_summary(samples: Array) -> Array:
    """A vector that does not depend on the key: chords, modes, their changes, and the register."""
    samples = np.pad(samples, (0, max(_FRAME_LENGTH - len(samples), 0)))
    frames = frame_view(samples, _FRAME_LENGTH, _HOP)
    spectrum = scipy.fft.rfft(frames * hann(_FRAME_LENGTH))[:, :_TOP_BIN]
    magnitude = np.abs(spectrum) + np.float32(MAGNITUDE_FLOOR)
    notes, in_tune = _notes(magnitude)
    octaves = notes.reshape(len(notes), _OCTAVES, 12)
    parts = [spread_statistics(in_tune[:, None]), _register(notes), _peakiness(magnitude)]
    for chroma in (octaves.sum(axis=1), np.sqrt(octaves).sum(axis=1)):
        parts += [_chords_and_keys(shares(moving_average(chroma, span))) for span in _SPANS]
    parts.append(_above_the_bass(octaves))
    parts.append(_scale_degrees(shares(octaves.sum(axis=1))))
    return np.concatenate(parts)


def _notes(magnitude: Array) -> tuple[Array, Array]:
    """The amplitude of each semitone in each frame, and how near the peaks lie to semitones."""
    frame, peak = np.nonzero(peak_mask(magnitude))
    below, top, above = (np.log(magnitude[frame, peak + step]) for step in (-1, 0, 1))
    vertex = 0.5 * (above - below) / np.maximum(2 * top - below - above, 1e-6)
    note = pitch((peak + vertex) * RATE / _FRAME_LENGTH) - _LOWEST_NOTE
    amplitude = magnitude[frame, peak]
    note -= np.angle(amplitude @ np.exp(2j * np.pi * note)) / (2 * np.pi)  # the clip's tuning
    nearest = np.rint(note).astype(int)
    closeness = np.cos(np.pi * (note - nearest)) ** 2
    count, width = len(magnitude), 12 * _OCTAVES
    amplitude = amplitude * ((nearest >= 0) & (nearest < width))
    cell = frame * width + nearest.clip(0, width - 1)
    notes = np.bincount(cell, amplitude * closeness, count * width).reshape(count, width)
    return notes, notes.sum(axis=1) / (np.bincount(frame, amplitude, count) + MAGNITUDE_FLOOR)


def _entropy(rows: Array) -> Array:
    return -np.vecdot(rows, np.log(rows + 1e-12))


def _register(notes: Array) -> Array:
    """Where the notes lie, how many sound at once, how long they last, and their intervals."""
    share = shares(notes)
    height = np.arange(notes.shape[1])
    centre = share @ height
    width = np.sqrt(np.maximum(share @ height**2 - centre**2, 0))
    strongest = share.argmax(axis=1)
    leap = np.abs(np.diff(strongest, prepend=strongest[0]))
    contours = np.column_stack([centre, width, _entropy(share), strongest, np.minimum(leap, 12)])
    root = np.sqrt(share)
    held = [np.vdot(root[lag:], root[:-lag]) / max(len(root) - lag, 1) for lag in (1, 2, 4, 8, 16)]
    intervals = [np.vdot(root[:, step:], root[:, :-step]) for step in range(1, 13)]
    by_octave = share.reshape(len(share), _OCTAVES, 12).sum(axis=2).mean(axis=0)
    return np.concatenate(
        [spread_statistics(contours), held, shares(np.array(intervals)), by_octave]
    )


def _peakiness(magnitude: Array) -> Array:
    """By octave, how far partials stand above what lies between them."""
    edges = _TOP_BIN >> np.arange(_OCTAVES, -1, -1)
    widths = np.diff(edges)
    power = np.add.reduceat(np.square(magnitude), edges[:-1], axis=1) / widths
    log = np.add.reduceat(np.log(magnitude), edges[:-1], axis=1) / widths
    return spread_statistics(0.5 * np.log(power) - log)


def _chords_and_keys(chroma: Array) -> Array:
    strengths = key_strengths(chroma)
    major, minor = strengths.max(axis=1)
    contours = np.column_stack(
        [np.maximum(major, minor), major - minor, harmonic_change(chroma), _entropy(chroma)]
    )
    chords = shares(chroma[:, _CHORDS].prod(axis=1).sum(axis=2)).mean(axis=0)
    interval_qualities = np.abs(scipy.fft.rfft(chroma)[:, 1:]).mean(axis=0)
    # Products of three centred shares tell major from minor, whose intervals are the same.
    contrast = unit_contrast(chroma)[:, _CHORDS].prod(axis=1).sum(axis=2).mean(axis=0)
    overall = strengths.mean(axis=2).max(axis=1)
    return np.concatenate(
        [
            contours.mean(axis=0),
            contours.std(axis=0),
            chords,
            contrast,
            interval_qualities,
            overall,
            [np.mean(major > minor), overall[0] - overall[1]],
        ]
    )


def _from_root(chroma: Array, root: Array) -> Array:
    return np.take_along_axis(chroma, (root[:, None] + np.arange(12)) % 12, axis=1).mean(axis=0)


def _above_the_bass(octaves: Array) -> Array:
    """The share of each interval above the strongest low note."""
    return _from_root(shares(octaves.sum(axis=1)), octaves[:, :2].sum(axis=1).argmax(axis=1))


def _scale_degrees(chroma: Array) -> Array:
    """The share of each degree above the clip's tonic."""
    tonic = key_strengths(chroma).mean(axis=2).sum(axis=0).argmax()
    return _from_root(chroma, np.full(len(chroma), tonic))
