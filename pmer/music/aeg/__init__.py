"""Acoustic emotion Gaussians: a mixture on the plane, weighted by each song's π."""

from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array
from pmer.errors import PmerError
from pmer.music import maplr
from pmer.music.gaussians import Gaussians, SongMixtures, floor_covariance, invert, outer
from pmer.music.prior_strength import Predictor, PriorStrength, choose_prior_strength
from pmer.music.ratings import TrainingRatings, checked_inputs, checked_values, inner_folds
from pmer.music.settings import AdaptSettings, BackgroundSettings

_BLOCK_RATINGS = 4096


@dataclass(frozen=True)
class AegListener:
    """The mixture with one listener's means."""

    means: Array  # K × 2
    covariances: Array  # K × 2 × 2
    shifts: Array  # K × 2, from the background's means
    usage: Array  # K, the mean π of the training songs

    def mixture(self, encoded: Array) -> SongMixtures:
        return SongMixtures(encoded, self.means, self.covariances)

    def predict(self, encoded: Array) -> Gaussians:
        return self.mixture(encoded).collapse()

    def offset(self) -> Array:
        """How far this listener moves the average song."""
        return self.usage @ self.shifts

    def supervector(self) -> Array:
        """The shifts of the means, each weighted by the root of its component's usage."""
        return (np.sqrt(self.usage)[:, None] * self.shifts).ravel()


@dataclass(frozen=True)
class Aeg:
    TAG = "aeg-background"

    means: Array  # K × 2
    covariances: Array  # K × 2 × 2
    usage: Array  # K, the mean π of the training songs
    prior_strength: PriorStrength
    history: Array  # mean log-likelihood of a rating before each EM step

    def encode(self, inputs: Array) -> Array:
        """π is used as it is."""
        return _checked_posteriors(checked_inputs(inputs, len(self.means)))

    def adapt(self, encoded: Array, values: Array, settings: AdaptSettings) -> AegListener:
        """The listener who gave `values` (N × 2) to the encoded songs."""
        if settings.method == "bayes":
            raise PmerError(
                "an AEG model has no learned prior over listeners: adapt it by map, mllr or maplr"
            )
        values = checked_values(values, len(encoded))
        means = self.means
        if len(values):
            mixture = SongMixtures(encoded, self.means, self.covariances)
            means = adapt_means(mixture, values, self.prior_strength.resolve(settings))
        return AegListener(means, self.covariances, means - self.means, self.usage)

    def design(self, encoded: Array) -> Array:
        """Features on which a listener's departure has standard normal weights and unit noise.

        AEG has no such prior. This one allows a shared transform and a shift of each component.
        """
        return np.hstack([maplr.extend(encoded @ self.means), encoded]) / 2

    def coordinates(self, encoded: Array) -> Array:
        return encoded

    def familiarity(self, inputs: Array) -> Array:
        """π does not show how far a song lies from the training songs."""
        return np.ones(len(inputs))


def adapt_means(background: SongMixtures, values: Array, settings: AdaptSettings) -> Array:
    """EM for MAP, MLLR or MAPLR. Weights and values may have a leading axis of listeners."""
    membership = maplr.tie(background.means, settings.tying)
    precisions = invert(background.covariances)[0]
    means = background.means
    for _ in range(settings.iterations):
        gamma = background._replace(means=means).explain(values)[0]
        counts, sums = gamma.sum(axis=-2), gamma.mT @ values
        if settings.method == "map":
            means = maplr.map_means(background.means, counts, sums, settings.beta)
        elif settings.tying == "none":
            means = maplr.untied_means(background.means, precisions, counts, sums, settings)
        else:
            transforms = maplr.fit_transforms(
                background.means, precisions, counts, sums, membership, settings
            )
            transforms = transforms[..., membership.argmax(axis=0), :, :]
            means = maplr.apply_transforms(transforms, background.means)
    return means


def train_aeg(
    posteriors: Array,
    ratings: TrainingRatings,
    groups: Array | None,
    settings: BackgroundSettings,
    rng: np.random.Generator,
) -> Aeg:
    """C and β are chosen on inner folds, since the model errs more on unseen songs."""
    posteriors = _checked_posteriors(posteriors)
    fold = inner_folds(len(posteriors), groups, rng)[ratings.song]

    def held_out(unseen: Array) -> tuple[TrainingRatings, Predictor]:
        means, covariances, _ = _fit(posteriors, ratings.take(~unseen), settings)

        def predict(rated: Array, values: Array, test: Array, adaptation: AdaptSettings) -> Array:
            mixture = SongMixtures(posteriors[rated], means, covariances)
            return posteriors[test] @ adapt_means(mixture, values, adaptation)

        return ratings.take(unseen), predict

    testable = ratings.listener is not None and len(posteriors) > 1
    folds = [held_out(fold == each) for each in np.unique(fold) if testable]
    prior_strength = choose_prior_strength(folds, rng, iterations=(1, 2, 5))
    means, covariances, history = _fit(posteriors, ratings, settings)
    return Aeg(means, covariances, posteriors.mean(axis=0), prior_strength, history)


def _fit(
    posteriors: Array, ratings: TrainingRatings, settings: BackgroundSettings
) -> tuple[Array, Array, Array]:
    """EM on every single rating, with π fixed, from components that are all alike."""
    count = posteriors.shape[1]
    terms = np.column_stack([maplr.extend(ratings.values), outer(ratings.values).reshape(-1, 4)])
    overall = terms.mean(axis=0)

    def maximise(sums: Array) -> tuple[Array, Array]:
        # A trace of the overall moments keeps a component that no song uses well defined.
        moments = sums + 1e-9 * overall
        moments /= moments[:, :1]
        means = moments[:, 1:3]
        covariances = moments[:, 3:].reshape(-1, 2, 2) - outer(means)
        return means, floor_covariance(covariances, settings.variance_floor)

    means, covariances = maximise(np.zeros((count, len(overall))))
    history = np.zeros(settings.iterations)
    for step in range(settings.iterations):
        sums = np.zeros((count, len(overall)))
        for start in range(0, len(terms), _BLOCK_RATINGS):
            rows = slice(start, start + _BLOCK_RATINGS)
            mixture = SongMixtures(posteriors[ratings.song[rows]], means, covariances)
            gamma, log_density = mixture.explain(ratings.values[rows])
            sums += gamma.T @ terms[rows]
            history[step] += log_density.sum() / len(terms)
        means, covariances = maximise(sums)
    return means, covariances, history


def _checked_posteriors(posteriors: Array) -> Array:
    totals = posteriors.sum(axis=1, keepdims=True, dtype=np.float64)
    if (posteriors < 0).any() or not np.allclose(totals, 1, atol=1e-3):
        raise PmerError(
            "an AEG model takes acoustic posteriors, which sum to one for each song: "
            "it needs an acoustic GMM with at least one component"
        )
    return posteriors / totals
