"""The inference network: rounds in which each clip's beliefs are revised from the others'.

It treats all classes alike, so one set of weights serves any labels, and any number of them.
Arrays are clips × classes, after any leading axes. `xp` is NumPy here, and torch where
scripts/speech_starters fits the weights. Equations are numbered as in docs/methods-speech.md.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from pmer import starter
from pmer.arrays import Array

FITTED_ROUNDS = 6
_ROUNDS = 10  # more let a set settle on one reading
SHIPPED = starter.FOLDER / "inference.npz"


class Evidence(NamedTuple):
    """What does not change from round to round. The labelled clips come first."""

    cues: Any  # clips × classes × cues, each scaled to about one
    spread: Any  # 1 × classes × cues, of the whole set
    start: Any  # the first beliefs
    absolute: Any  # scores, equation 4
    views: Any  # 3 × clips × classes: relative scores, equation 5
    smoothers: Any  # as in Context
    from_labelled: Any  # 3 × clips × labelled clips: regressions on those alone
    labels: Any  # one-hot; a row of zeros for a clip without a label


@dataclass(frozen=True)
class InferenceNetwork:
    TAG = "inference-network"

    first: Array  # (inputs + 1) × hidden, the bias last
    spread: Array  # cues × hidden
    second: Array  # 3 × hidden × hidden: from a class, from its clip's classes, from the whole set
    gates: Array  # (hidden + 1) × inputs: how far each input counts towards the logit

    def beliefs(self, evidence: Evidence, xp: Any = np, count: int = _ROUNDS) -> list[Any]:
        """Equation 8 after each round. For a labelled clip, it is what the others imply."""
        rounds, bias = [evidence.start], evidence.spread @ self.spread + self.first[-1]
        for number in range(count):
            inputs = xp.concatenate(
                [evidence.cues, _messages(evidence, rounds[-1], number, xp)], -1
            )
            hidden = (inputs @ self.first[:-1] + bias).clip(min=0)
            clip = hidden.mean(-2, keepdims=True)
            pooled = clip @ self.second[1] + clip.mean(-3, keepdims=True) @ self.second[2]
            hidden = xp.tanh(hidden @ self.second[0] + pooled)
            logits = (inputs * (hidden @ self.gates[:-1] + self.gates[-1])).sum(-1)
            odds = xp.exp(logits - xp.amax(logits, -1, keepdims=True))
            rounds.append(odds / odds.sum(-1, keepdims=True))
        return rounds[1:]


@cache
def shipped_network() -> InferenceNetwork:
    """What a newly trained model gets."""
    with np.load(SHIPPED) as arrays:
        return InferenceNetwork(**arrays)


def _messages(evidence: Evidence, beliefs: Any, number: int, xp: Any) -> Any:
    """What the other clips' beliefs say of each clip and class, each scaled to about one."""

    def mean(values: Any) -> Any:
        return values.mean(-2, keepdims=True)

    def spread(values: Any) -> Any:
        return (mean(values**2) + 1e-4) ** 0.5

    *_, absolute, views, smoothers, from_labelled, labels = evidence
    relative = views[..., 1, :, :]
    (clips, classes), labelled = beliefs.shape[-2:], from_labelled.shape[-1]
    is_given = labels.sum(-1, keepdims=True)
    surprise = is_given * (labels - beliefs)
    current = beliefs + surprise
    shares = mean(current)
    centred = current - shares
    deviation = spread(centred) + 0.05
    others = (clips * shares - current + 0.5) / (clips - 1 + 0.5 * classes)

    voice, group, _, *regressed = xp.moveaxis(smoothers @ centred[..., None, :, :], -3, 0)
    corrections = xp.moveaxis(from_labelled @ surprise[..., None, :labelled, :], -3, 0)
    centres = current.mT @ relative / (current.mT.sum(-1, keepdims=True) + 1)
    distances = ((relative[..., None, :] - centres[..., None, :, :]) ** 2).sum(-1)
    usual = mean((current * distances).sum(-1, keepdims=True)) + 1e-3

    messages = [
        2 * current,
        3 * others,
        xp.log(classes * others),
        3 * voice,
        3 * group,
        spread(voice) / deviation,
        spread(group) / deviation,
        *(3 * each for each in (*regressed, *corrections)),
        *(each / deviation for each in regressed),
        mean(2 * relative * centred) / deviation**2,
        2 * mean(current * absolute) / (shares + 0.02),
        xp.log(distances / usual + 0.3),
        2 * (shares**2).sum(-1, keepdims=True),
        4 * surprise.sum(-2, keepdims=True) / (labelled + 3),
        2 * clips * mean((labels * beliefs).sum(-1, keepdims=True)) / (labelled + 1),
        0 * shares + min(number, FITTED_ROUNDS - 1) / FITTED_ROUNDS,
    ]
    return xp.stack([xp.broadcast_to(each, beliefs.shape) for each in messages], -1)
