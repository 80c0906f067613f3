"""The student: a small convolutional network that learned to imitate Whisper's first layers.

Arrays may have leading axes. `xp` is NumPy here, and torch where scripts/student fits the weights.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pmer import starter
from pmer.arrays import Array
from pmer.core.algebra import in_bytes
from pmer.core.encoder.spectrogram import spectrogram

STUDENT = "student"  # its name as an encoder
WEIGHTS = starter.FOLDER / "student.npz"
BANDS = 80
REACHES = (1, 2, 4, 1, 8, 2)  # rows to either side that each block looks at


class Student:
    def __init__(self) -> None:
        with np.load(WEIGHTS) as arrays:
            self._weights = unpacked(arrays)

    def __call__(self, samples: Array) -> Array:
        """Its last layer alone: 1 × frames × width."""
        return forward(self._weights, spectrogram(samples, BANDS))[None]


def packed(weights: Mapping[str, Array]) -> dict[str, Array]:
    """A byte for each weight, and a step for each column. Biases so keep their whole value."""
    arrays: dict[str, Array] = {}
    for name, each in weights.items():
        arrays[name], arrays[f"{name} steps"] = in_bytes(each)
    return arrays


def unpacked(arrays: Mapping[str, Array]) -> dict[str, Array]:
    names = (name for name in arrays if not name.endswith(" steps"))
    return {name: arrays[name] * arrays[f"{name} steps"] for name in names}


def forward(weights: Mapping[str, Any], mel: Any, xp: Any = np) -> Any:
    """The last layer's states, a row for each pair of frames."""
    pairs = mel[..., : mel.shape[-2] // 2 * 2, :].reshape(*mel.shape[:-2], -1, 2 * BANDS)
    states = _with_neighbours(pairs, 1, xp) @ weights["stem"] + weights["stem bias"]
    for block, reach in enumerate(REACHES):
        rows = _normalised(states)
        # The whole clip's mean stands in for attention.
        shared = rows.mean(-2, keepdims=True) @ weights[f"clip {block}"] + weights[f"bias {block}"]
        wide = _with_neighbours(rows, reach, xp) @ weights[f"wide {block}"] + shared
        states = states + _rectified(wide) @ weights[f"narrow {block}"]
    return _rectified(_normalised(states) @ weights["top"] + weights["top bias"])


def _with_neighbours(rows: Any, reach: int, xp: Any) -> Any:
    """Each row beside those so far before and after it. The clip's ends are joined."""
    return xp.concatenate([xp.roll(rows, reach, -2), rows, xp.roll(rows, -reach, -2)], -1)


def _rectified(rows: Any) -> Any:
    """Twice the usual, as torch is slow to take the gradient of `clip`."""
    return rows + abs(rows)


def _normalised(rows: Any) -> Any:
    return rows * ((rows * rows).mean(-1, keepdims=True) + 1e-5) ** -0.5
