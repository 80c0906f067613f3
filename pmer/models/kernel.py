"""The default background: a kernel regression, and a prior over how listeners depart from it."""

from dataclasses import dataclass, replace

import numpy as np

from pmer.arrays import Array
from pmer.errors import PmerError
from pmer.models import listener, maplr
from pmer.models.consensus import LEAST_VARIANCE, consensus
from pmer.models.gaussians import floor_covariance
from pmer.models.listener import BayesListener, RegionListener
from pmer.models.listener_prior import Evidence, ListenerPrior, vague_prior
from pmer.models.ratings import Ratings, checked_inputs, checked_values
from pmer.models.regression import Regression, train_regression
from pmer.models.relevance import Relevance, choose_relevance
from pmer.settings.music import AdaptSettings, BackgroundSettings

_MOST_LISTENERS = 500  # plenty for a Gaussian in nine dimensions
_TASTE_VARIANCES = (0.01, 0.03, 0.1, 0.3, 1.0)  # in units of the listener's noise
_USUAL_TASTE_VARIANCE = 0.1
_USUAL_NOISE = 0.3  # the deviation of one listener around a song's mean rating
_SCOUTING_STEPS, _PRIOR_STEPS = 4, 20


@dataclass(frozen=True)
class KernelBackground:
    regression: Regression
    centre: Array  # the regression's valence and arousal for the average song
    covariance: Array  # 2 × 2, of the training ratings around predictions that did not see them
    prior: ListenerPrior
    taste_variance: float
    relevance: Relevance

    def encode(self, inputs: Array) -> Array:
        """Songs × (valence, arousal, the coordinates of taste)."""
        inputs = checked_inputs(inputs, len(self.regression.scaling.knots))
        return _scale_taste(self.regression.apply(inputs), self.taste_variance)

    def adapt(
        self, encoded: Array, values: Array, settings: AdaptSettings
    ) -> BayesListener | RegionListener:
        """The listener who gave `values` (N × 2) to the encoded songs."""
        values = checked_values(values, len(encoded))
        if settings.method == "bayes":
            if len(values) == 0:
                return self._unadapted()
            return listener.infer_listener(self.prior, encoded, values, self.centre)
        means = _usual_means(self.prior, encoded)
        settings = self.relevance.resolve(settings)
        transforms = listener.fit_regions(means[None], self.covariance, values[None], settings)[0]
        centre = _usual_means(self.prior, self.centre)
        return RegionListener(
            self._unadapted(), listener.region_tying(settings), transforms, centre
        )

    def design(self, encoded: Array) -> Array:
        """Features on which a listener's departure has standard normal weights and unit noise."""
        blocks = self.prior.covariance[:6, :6].reshape(2, 3, 2, 3)
        spread = np.einsum("iaib,i->ab", blocks, np.exp(-2 * self.prior.mean[6:8]) / 2)
        return np.hstack(
            [maplr.extend(encoded[:, :2]) @ np.linalg.cholesky(spread), encoded[:, 2:]]
        )

    def _unadapted(self) -> BayesListener:
        size = len(self.regression.bias) - 2
        return BayesListener(
            parameters=self.prior.mean,
            transform_covariance=np.zeros((6, 6)),
            noise=self.covariance,
            taste=np.zeros((size, 5)),
            taste_covariance=np.zeros((size, size)),
            shift=np.zeros(2),
        )

    def with_prior_of(self, donor: "KernelBackground") -> "KernelBackground":
        """This regression with the donor's listeners, whose mean transform becomes the identity."""
        mean = np.concatenate([maplr.IDENTITY.ravel(), donor.prior.mean[6:]])
        prior = ListenerPrior(mean, donor.prior.covariance)
        return replace(donor, regression=self.regression, centre=self.centre, prior=prior)


def train_kernel(
    inputs: Array,
    ratings: Ratings,
    groups: Array | None,
    settings: BackgroundSettings,
    rng: np.random.Generator,
) -> KernelBackground:
    if len(inputs) < 2:
        raise PmerError("training needs ratings of at least two songs")
    regression, held_out = train_regression(inputs, *consensus(ratings), groups, settings, rng)
    encoded = regression.apply(inputs)
    centre = encoded[:, :2].mean(axis=0)
    # Listeners are measured against the errors that the regression makes on unseen songs.
    encoded[:, :2] = held_out
    prior, taste_variance = _learn_prior(encoded, ratings)
    means = _usual_means(prior, encoded)
    covariance = _error_covariance(means, ratings)

    def trial(rated: Array, values: Array, test: Array, adaptation: AdaptSettings) -> Array:
        transforms = listener.fit_regions(means[rated], covariance, values, adaptation)
        return listener.move(transforms, means[test], listener.region_tying(adaptation))

    relevance = choose_relevance(ratings, trial, rng, iterations=(1,))
    return KernelBackground(regression, centre, covariance, prior, taste_variance, relevance)


def _learn_prior(encoded: Array, ratings: Ratings) -> tuple[ListenerPrior, float]:
    """The prior over listeners and the variance of their taste, by marginal likelihood."""
    errors = _error_covariance(encoded[:, :2], ratings)
    listeners = ratings.by_listener(2, _MOST_LISTENERS)
    if not listeners:
        # A mean rating has lost the noise that one listener will add.
        noise = errors + _USUAL_NOISE**2 * np.eye(2) * (ratings.listener is None)
        return vague_prior(noise), _USUAL_TASTE_VARIANCE
    vague = vague_prior(0.7 * errors)  # the rest is in the listeners' transforms
    counts = np.array([len(rows) for rows in listeners])

    def scout(taste_variance: float) -> tuple[float, float, ListenerPrior, Evidence]:
        scaled = _scale_taste(encoded, taste_variance)
        scatters, log_evidence = [], 0.0
        for rows in listeners:
            scatter, _, covariance = listener.integrate_taste(
                scaled[ratings.song[rows]], ratings.values[rows]
            )
            scatters.append(scatter)
            log_evidence += np.linalg.slogdet(covariance)[1]
        evidence = Evidence(np.stack(scatters), counts)
        prior = vague.refit(evidence, vague, _SCOUTING_STEPS)
        log_evidence += prior.posterior(evidence).log_evidence.sum()
        return log_evidence, taste_variance, prior, evidence

    _, taste_variance, prior, evidence = max(map(scout, _TASTE_VARIANCES))
    return prior.refit(evidence, vague, _PRIOR_STEPS), taste_variance


def _scale_taste(encoded: Array, variance: float) -> Array:
    return np.hstack([encoded[:, :2], np.sqrt(variance) * encoded[:, 2:]])


def _usual_means(prior: ListenerPrior, encoded: Array) -> Array:
    return maplr.apply_transforms(prior.mean[:6].reshape(2, 3), encoded[..., :2]).clip(-1, 1)


def _error_covariance(means: Array, ratings: Ratings) -> Array:
    errors = ratings.values - means[ratings.song]
    return floor_covariance(errors.T @ errors / len(errors), 10 * LEAST_VARIANCE)
