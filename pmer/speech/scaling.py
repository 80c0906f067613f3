"""Putting a vector's columns on one scale."""

from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array

_LIMIT = 4.0  # deviations; a statistic that went astray counts for no more


@dataclass(frozen=True)
class Scaling:
    """Gives the supervector and the summary the same total variance.

    Each statistic of the summary has its own unit. The supervector's columns share one, and keep
    their proportions: a component that frames seldom visit should count for little.
    """

    TAG = "scaling"

    deviations: Array  # of each column
    summary_size: int

    def apply(self, centred: Array) -> Array:
        scaled = centred / self.deviations
        summary = scaled[:, scaled.shape[1] - self.summary_size :]
        np.clip(summary, -_LIMIT, _LIMIT, out=summary)
        scaled *= self.weights
        return scaled

    @property
    def weights(self) -> Array:
        sizes = np.array([len(self.deviations) - self.summary_size, self.summary_size])
        return np.repeat(np.maximum(sizes, 1) ** -0.5, sizes).astype(np.float32)

    @property
    def variance(self) -> float:
        """The total of the scaled columns, in training."""
        return float(np.sum(self.weights**2, where=np.isfinite(self.deviations))) + 1e-9

    def gains_for(self, scaled: Array, prior: int) -> Array:
        """The factors that give other recordings' scaled columns the training set's variances.

        `prior` is the rows' worth of belief that the variances have not changed.
        """
        variances = _variances(scaled / self.weights, self.summary_size)
        variances = (len(scaled) * variances + prior) / (len(scaled) + prior)
        return (variances**-0.5).astype(np.float32)


def fit_scaling(centred: Array, summary_size: int) -> Scaling:
    deviations = np.sqrt(_variances(centred, summary_size)).astype(np.float32)
    # A column that never varied tells nothing, whatever it does later.
    deviations[deviations <= 1e-5 * np.abs(centred).max(axis=0)] = np.inf
    return Scaling(deviations, summary_size)


def _variances(centred: Array, summary_size: int) -> Array:
    variances = np.einsum("nd,nd->d", centred, centred, dtype=np.float64) / len(centred)
    supervector = variances[: len(variances) - summary_size]
    supervector[:] = supervector.sum() / max(len(supervector), 1)
    return variances
