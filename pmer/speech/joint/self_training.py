"""Self-training: finding a set's own cues to classes that it holds in like numbers."""

import numpy as np

from pmer.arrays import Array
from pmer.core.algebra import leading_axes, mean_square, softmax, unit_rows
from pmer.speech.joint.network import Evidence

SHARPNESS = 4.0
_ROUNDS = 8
LEAST_SHARE = 0.03  # a rarer class is left as the network has it
_FEWEST_CLIPS = 12
_PREFERENCE = 0.08  # the share of clips that the preferred view may move beyond another's
_FINAL_WEIGHT = 2.0  # of the self-trained scores, against the network's log-beliefs


def self_train(
    scores: Array, smoother: Array, labels: Array, priors: Array, weight: float
) -> Array:
    """Equation 7: the scores, of unit variance, if the classes' shares are near `priors`."""
    scores = scores - scores.mean(axis=0)
    variances, axes = leading_axes(scores.T @ scores, 1e-4)
    scores = scores @ (axes / variances**0.25) @ axes.T  # halfway to white: no one contrast rules
    scores *= (1 - weight) / np.sqrt(mean_square(scores))
    memberships, corrected = np.eye(scores.shape[1])[scores.argmax(axis=1)], scores
    unlabelled = 1 - labels.sum(axis=1, keepdims=True)
    for _ in range(_ROUNDS):
        # Direction tells the kind of an emotion, and distance from the centre its strength.
        nearness = corrected @ unit_rows(memberships.T @ corrected).T
        memberships = softmax(SHARPNESS * nearness / (nearness.std() + 1e-9) + np.log(priors))
        memberships = labels + unlabelled * memberships
        targets = (memberships - memberships.mean(axis=0)) / np.sqrt(memberships.var(axis=0) + 0.01)
        predicted = smoother @ targets.astype(np.float32)
        corrected = scores + weight * predicted / np.sqrt(mean_square(predicted))
    return corrected / (corrected.std() + 1e-9)


def retrained(evidence: Evidence, beliefs: Array, view: int, weight: float) -> Array:
    """Equation 9: the beliefs after self-training on them, where no class dominates.

    The network hedges against a set being mostly of one class. Where its own answer is that no
    class dominates, self-training can go further. `view` is the one to prefer.
    """
    kept = shares(beliefs) > LEAST_SHARE
    if kept.sum() < 2 or len(beliefs) < _FEWEST_CLIPS or not weight:
        return beliefs
    own, trained = beliefs[:, kept], []
    for scores, regression in zip(evidence.views[..., kept], evidence.smoothers[3:], strict=True):
        start = _standardised(scores - scores.mean(axis=1, keepdims=True)) + _standardised(own)
        labels = evidence.labels[:, kept]
        trained.append(self_train(start, regression, labels, own.mean(axis=0), weight**0.5))
    # A view that takes emotions for voices, or voices for emotions, moves many more clips.
    unmoved = np.mean(np.argmax(trained, axis=2) == own.argmax(axis=1), axis=1)
    unmoved[view] += _PREFERENCE
    logits = np.log(beliefs + 1e-3)
    logits[:, kept] += _FINAL_WEIGHT * trained[unmoved.argmax()]
    return _as_confident_as(beliefs, logits)


def balanced(evidence: Evidence, beliefs: Array, view: int, weight: float) -> Array:
    """Self-training from the scores alone, as if the classes came in like numbers."""
    scores, regression = evidence.views[view], evidence.smoothers[3 + view]
    priors = np.full(scores.shape[1], 1 / scores.shape[1])
    trained = self_train(scores, regression, evidence.labels, priors, weight**0.5)
    return _as_confident_as(beliefs, _FINAL_WEIGHT * trained)


def _as_confident_as(beliefs: Array, logits: Array) -> Array:
    """Self-training agrees with itself, so it earns no further confidence."""
    sharpnesses = np.geomspace(0.1, 3, 40)
    confidences = np.array([softmax(each * logits).max(axis=1).mean() for each in sharpnesses])
    return softmax(np.interp(beliefs.max(axis=1).mean(), confidences, sharpnesses) * logits)


def shares(beliefs: Array) -> Array:
    """Of the clips, by likeliest class."""
    return np.bincount(beliefs.argmax(axis=1), minlength=beliefs.shape[1]) / len(beliefs)


def _standardised(scores: Array) -> Array:
    centred = scores - scores.mean(axis=0)
    return centred / (centred.std() + 1e-9)
