"""Which clips to ask about next."""

import numpy as np

from pmer.arrays import Array
from pmer.speech.joint.context import LABEL_PENALTY, Context

_LEAST_ERROR = 0.1  # the user may have another word even for a clip that the model is sure of
_CLASS_VARIANCE = 1.0  # and then for its whole class


def most_informative(
    context: Context, beliefs: Array, labelled: int, allowed: Array, count: int
) -> Array:
    """Equation 9, greedily: each label most cuts the variance of the errors of all the clips.

    The first `labelled` clips have labels already. A clip's own doubt earns it nothing more, as a
    new word takes its meaning from its clips, and doubtful ones would mislead.
    """
    errors = (1 - beliefs.max(axis=1) + _LEAST_ERROR).astype(np.float32)
    covariance = context.kernels.mean(axis=0) + _CLASS_VARIANCE * np.float32(beliefs @ beliefs.T)
    known = covariance[:, :labelled]
    noisy = known[:labelled] + LABEL_PENALTY * np.eye(labelled, dtype=np.float32)
    covariance = covariance - known @ np.linalg.solve(noisy, known.T)
    chosen, allowed = [], allowed.copy()
    for _ in range(min(count, allowed.sum())):
        variances = covariance.diagonal() + LABEL_PENALTY
        gains = errors @ covariance**2 / variances
        best = np.where(allowed, gains, -1).argmax()
        covariance -= np.outer(covariance[best], covariance[best] / variances[best])
        allowed[best] = False
        chosen.append(best)
    return np.array(chosen, int)
