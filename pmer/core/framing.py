"""Cutting samples into frames, and derivatives along frames."""

import numpy as np

from pmer.arrays import Array
from pmer.errors import PmerError


def frame_view(samples: Array, length: int, hop: int) -> Array:
    """Whole frames only, as a frames × length view with no copy."""
    if len(samples) < length:
        raise PmerError(f"too short: {len(samples)} samples, and one frame needs {length}")
    samples = np.ascontiguousarray(samples)
    shape, step = (1 + (len(samples) - length) // hop, length), samples.itemsize
    return np.ndarray(shape, samples.dtype, samples.data.toreadonly(), 0, (hop * step, step))


def deltas(frames: Array) -> Array:
    """The regression slope over five frames; the first and last frame repeat at the edges."""
    first, last = frames[:1], frames[-1:]
    padded = np.concatenate([first, first, frames, last, last])
    slope = padded[4:] - padded[:-4]
    slope *= 2
    slope += padded[3:-1]
    slope -= padded[1:-3]
    slope *= 0.1
    return slope


def summarise_frames(frames: Array) -> Array:
    """The mean, deviation and mean absolute step of each column of frames × any width."""
    frames = np.asarray(frames, np.float64)
    steps = np.abs(np.diff(frames, axis=0)).sum(axis=0) / max(len(frames) - 1, 1)
    return np.concatenate([frames.mean(axis=0), frames.std(axis=0), steps], dtype=np.float32)
