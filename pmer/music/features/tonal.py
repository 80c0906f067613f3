"""Key, mode and harmonic change, from chroma."""

import numpy as np

from pmer.arrays import Array

PITCH_CLASSES = ("C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B")
TONAL_NAMES = (
    "key_clarity", "mode", "harmonic_change",
    *(f"chroma_{name}" for name in PITCH_CLASSES),
    "chroma_peak", "chroma_centroid",
)  # fmt: skip

# Krumhansl and Kessler's probe-tone profiles.
_MAJOR = (6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88)
_MINOR = (6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17)


def transpositions(profile: Array) -> Array:
    """Row r is the profile with its root on pitch class r."""
    return np.stack([np.roll(profile, root) for root in range(12)])


def shares(rows: Array) -> Array:
    """Non-negative rows scaled to sum to one; an empty row stays empty."""
    return rows / (rows.sum(axis=-1, keepdims=True) + 1e-30)


def unit_contrast(rows: Array) -> Array:
    """Rows centred and scaled to length one, so that their products are correlations."""
    centred = rows - rows.mean(axis=-1, keepdims=True)
    return centred / np.sqrt(np.vecdot(centred, centred) + 1e-12)[..., None]


_KEYS = unit_contrast(np.vstack([transpositions(np.array(p)) for p in (_MAJOR, _MINOR)]))
# Harte, Sandler and Gasser's circles of fifths, minor thirds and major thirds.
_CIRCLES = np.exp(1j * np.pi * np.outer(np.arange(12), [7 / 6, 3 / 2, 2 / 3])) * [1, 1, 0.5]
_TONAL_SPACE = np.hstack([_CIRCLES.real, _CIRCLES.imag])


def key_strengths(chroma: Array) -> Array:
    """2 × 12 × frames: the correlation with each major key and each minor key."""
    return (_KEYS @ unit_contrast(chroma).T).reshape(2, 12, -1)


def harmonic_change(chroma: Array) -> Array:
    """The distance in tonal space between the frames on either side of each frame."""
    centroid = chroma @ _TONAL_SPACE
    padded = np.concatenate([centroid[:1], centroid, centroid[-1:]])
    step = padded[2:] - padded[:-2]
    return np.sqrt(np.vecdot(step, step))


def tonal_frames(chroma_power: Array) -> Array:
    """Frames × the features of TONAL_NAMES."""
    chroma = shares(chroma_power)
    major, minor = key_strengths(chroma).max(axis=1)
    return np.column_stack(
        [
            np.maximum(major, minor),
            major - minor,
            harmonic_change(chroma),
            chroma,
            chroma.argmax(axis=1),
            chroma @ np.arange(12),
        ]
    )
