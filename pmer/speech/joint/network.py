"""The inference network, which weighs the readings of a set and says how far to trust each.

It treats all classes alike, so one set of weights serves any labels, and any number of them.
Arrays may have leading axes. `xp` is NumPy here, and torch where scripts/speech_starters fits the
weights. Equations are numbered as in docs/methods-speech.md.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from pmer import starter
from pmer.arrays import Array

SHIPPED = starter.FOLDER / "inference.npz"


class Evidence(NamedTuple):
    """Each cue is scaled to about one."""

    of_classes: Any  # readings × classes × cues
    of_clips: Any  # readings × classes × clips × cues
    shares: Any  # readings × classes


@dataclass(frozen=True)
class InferenceNetwork:
    TAG = "inference-network"

    first: Array  # (cues + 1) × hidden, the bias last
    second: Array  # contexts × hidden × hidden
    merit: Array  # hidden
    gates: Array  # (hidden + 1) × (a clip's cues + 1): how far each counts, and the share
    voice_merit: Array  # 2 × a grouping's cues: to take offsets out, and to say who speaks

    def weigh(self, evidence: Evidence, xp: Any = np) -> tuple[Any, Any]:
        """Equation 8: each reading's probability, and its beliefs (readings × classes × clips)."""
        hidden = (evidence.of_classes @ self.first[:-1] + self.first[-1]).clip(min=0)
        shares = evidence.shares[..., None]
        weighted = shares * hidden
        present = weighted.sum(-2, keepdims=True)
        contexts = (
            present.mean(-3, keepdims=True),  # all readings
            present,  # the reading's classes, by their shares
            hidden.mean(-2, keepdims=True),  # and alike
            weighted.sum(-3, keepdims=True) / shares.sum(-3, keepdims=True),  # this class
            hidden,
        )
        hidden = xp.tanh(sum(each @ self.second[number] for number, each in enumerate(contexts)))
        whole = ((shares + 1 / shares.shape[-2]) * hidden).sum(-2)
        gates = (whole @ self.gates[:-1] + self.gates[-1])[..., None, :]
        logits = (evidence.of_clips @ gates[..., :-1, None])[..., 0]
        logits = logits + gates[..., -1:] * xp.log(shares + 1e-3)
        return _softmax(4 * whole @ self.merit, -1, xp), _softmax(logits, -2, xp)


@cache
def shipped_network() -> InferenceNetwork:
    """What a newly trained model gets."""
    with np.load(SHIPPED) as arrays:
        return InferenceNetwork(**arrays)


def _softmax(logits: Any, axis: int, xp: Any) -> Any:
    odds = xp.exp(logits - xp.amax(logits, axis, keepdims=True))
    return odds / odds.sum(axis, keepdims=True)
