"""Estimating the number of clusters."""

import numpy as np

from pmer.arrays import Array
from pmer.models.linkage import cut, linkage
from pmer.models.speech.mixture import fit_mixture, one_hot


def estimate_count(points: Array, fewest: int, most: int) -> int:
    tree = linkage(points)
    count, dimensions = points.shape
    merits = []
    for k in range(fewest, most + 1):
        scores = fit_mixture(points, one_hot(cut(tree, k)), 5, roundness=1).scores(points)
        merits.append(
            np.logaddexp.reduce(scores, axis=1).sum() - k * (dimensions + 1) / 2 * np.log(count)
        )
    return fewest + int(np.argmax(merits))
