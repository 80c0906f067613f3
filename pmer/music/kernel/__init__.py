"""The default background: a kernel regression, and a prior over how listeners depart from it."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from pmer.arrays import Array
from pmer.errors import PmerError
from pmer.music import maplr
from pmer.music.gaussians import floor_covariance
from pmer.music.kernel import listener
from pmer.music.kernel.consensus import consensus
from pmer.music.kernel.known_songs import KnownSongs, TwoViewListener, posterior_means
from pmer.music.kernel.listener import BayesListener, RegionListener
from pmer.music.kernel.listener_prior import Evidence, ListenerPrior, vague_prior
from pmer.music.kernel.regression import Regression, train_regression
from pmer.music.prior_strength import PriorStrength, choose_prior_strength
from pmer.music.raters import LEAST_VARIANCE
from pmer.music.ratings import TrainingRatings, checked_inputs, checked_values
from pmer.music.settings import AdaptSettings, BackgroundSettings

_MOST_LISTENERS = 500  # plenty for a prior in nine dimensions
_TASTE_VARIANCES = (0.003, 0.03, 0.1, 0.3, 1.0, 3.0)  # in units of the listener's noise
_USUAL_TASTE_VARIANCE = 0.1
# Added to that variance when songs are suggested. Trusting the linear transform picks only the
# most extreme songs, which teach no more than random ones.
_MISFIT_VARIANCE = 2.0
_DIVERSITIES = (1.0, 0.3, 0.1)  # how much listeners differ, where 1 is usual
_LISTENERS_FOR_DIVERSITY = 10
_NOISE_SHARE = 0.7  # of the error; the rest lies in the listeners' transforms
_SCOUTING_STEPS, _PRIOR_STEPS = 3, 12


@dataclass(frozen=True)
class KernelBackground:
    TAG = "kernel-background"

    regression: Regression
    centre: Array  # the regression's valence and arousal for the average song
    covariance: Array  # 2 × 2, of the training ratings around predictions that did not see them
    prior: ListenerPrior
    taste_variance: float
    least_noise: float  # the variance of rounding to the rating scale
    knows_listeners: bool  # false after training on mean ratings
    prior_strength: PriorStrength

    def encode(self, inputs: Array) -> Array:
        """Songs × (valence, arousal, the coordinates of taste)."""
        inputs = checked_inputs(inputs, len(self.regression.scaling.knots))
        return _scale_taste(self.regression.apply(inputs), self.taste_variance)

    def adapt(
        self, encoded: Array, values: Array, settings: AdaptSettings
    ) -> BayesListener | RegionListener:
        """The listener who gave `values` (N × 2) to the encoded songs."""
        values = checked_values(values, len(encoded))
        if settings.method == "bayes" and len(values):
            return self._infer(encoded, values)
        if settings.method == "bayes":
            return self._unadapted
        means = _usual_means(self.prior, encoded)
        settings = self.prior_strength.resolve(settings)
        transforms = listener.fit_regions(means[None], self.covariance, values[None], settings)[0]
        centre = _usual_means(self.prior, self.centre)
        return RegionListener(self._unadapted, listener.region_tying(settings), transforms, centre)

    def design(self, encoded: Array) -> Array:
        """Features on which a listener's departure has standard normal weights and unit noise."""
        blocks = self.prior.covariance[:6, :6].reshape(2, 3, 2, 3)
        spread = np.einsum("iaib,i->ab", blocks, np.exp(-2 * self.prior.mean[6:8]) / 2)
        taste = encoded[:, 2:] * np.sqrt(1 + _MISFIT_VARIANCE / self.taste_variance)
        return np.hstack([maplr.extend(encoded[:, :2]) @ np.linalg.cholesky(spread), taste])

    def with_prior_of(self, donor: KernelBackground) -> KernelBackground:
        """This regression with the donor's listeners, whose mean transform becomes the identity."""
        mean = np.concatenate([maplr.IDENTITY.ravel(), donor.prior.mean[6:]])
        prior = ListenerPrior(mean, donor.prior.covariance)
        return replace(donor, regression=self.regression, centre=self.centre, prior=prior)

    def coordinates(self, encoded: Array) -> Array:
        """The part of the encoding by which songs are compared."""
        return encoded[:, 2:]

    def familiarity(self, inputs: Array) -> Array:
        return self.regression.familiarity(inputs)

    def _infer(self, encoded: Array, values: Array) -> BayesListener:
        found = listener.infer_listener(self.prior, encoded, values, self.centre)
        return replace(found, noise=floor_covariance(found.noise, self.least_noise))

    @cached_property
    def _unadapted(self) -> BayesListener:
        """An unknown listener, or the mean rating where training saw nothing else."""
        anyone = self._infer(np.empty((0, len(self.regression.bias))), np.empty((0, 2)))
        anyone = replace(anyone, parameters=self.prior.mean, shift=np.zeros(2))
        if self.knows_listeners:
            return anyone
        return replace(
            anyone,
            noise=self.covariance,
            transform_covariance=0 * anyone.transform_covariance,
            taste_covariance=0 * anyone.taste_covariance,
        )


@dataclass(frozen=True)
class StudyBackground:
    """A kernel background that also knows what its listeners said of its training songs.

    Listeners are less noisy and more alike around such a consensus than around the regression, so
    there is a second prior for those songs.
    """

    TAG = "study-background"

    new_songs: KernelBackground
    known_songs: KnownSongs
    known_prior: ListenerPrior
    known_covariance: Array

    def encode(self, inputs: Array) -> Array:
        encoded = self.new_songs.encode(inputs)
        return np.hstack([encoded, self.known_songs.look_up(encoded[:, 2:])])

    def adapt(self, encoded: Array, values: Array, settings: AdaptSettings) -> TwoViewListener:
        return TwoViewListener(
            self.new_songs.adapt(encoded[:, :-3], values, settings),
            self._on_known.adapt(self.known_songs.view(encoded), values, settings),
            self.known_songs,
        )

    def design(self, encoded: Array) -> Array:
        return self.new_songs.design(encoded[:, :-3])

    def coordinates(self, encoded: Array) -> Array:
        return encoded[:, 2:-3]

    def familiarity(self, inputs: Array) -> Array:
        return self.new_songs.familiarity(inputs)

    @cached_property
    def _on_known(self) -> KernelBackground:
        return replace(self.new_songs, prior=self.known_prior, covariance=self.known_covariance)


def train_kernel(
    inputs: Array,
    ratings: TrainingRatings,
    groups: Array | None,
    settings: BackgroundSettings,
    rng: np.random.Generator,
) -> KernelBackground | StudyBackground:
    if len(inputs) < 2:
        raise PmerError("training needs ratings of at least two songs")
    regression, held_out = train_regression(inputs, *consensus(ratings), groups, settings, rng)
    encoded = regression.apply(inputs)
    centre = encoded[:, :2].mean(axis=0)
    # Listeners are measured against the errors that the regression makes on unseen songs.
    encoded[:, :2] = held_out
    prior, taste_variance = _learn_prior(encoded, centre, ratings)
    means = _usual_means(prior, encoded)
    covariance = _error_covariance(means, ratings)

    def predict(rated: Array, values: Array, test: Array, adaptation: AdaptSettings) -> Array:
        transforms = listener.fit_regions(means[rated], covariance, values, adaptation)
        return listener.move(transforms, means[test], listener.region_tying(adaptation))

    background = KernelBackground(
        regression,
        centre,
        covariance,
        prior,
        taste_variance,
        least_noise=_rounding_variance(ratings.values),
        knows_listeners=ratings.listener is not None,
        prior_strength=choose_prior_strength([(ratings, predict)], rng, iterations=(1,)),
    )
    # The second prior can be learned only from songs that several listeners have rated.
    shared = ratings.listener is not None and np.mean(np.bincount(ratings.song) > 1) >= 0.5
    if settings.known_songs and shared:
        return _with_known_songs(background, encoded, ratings)
    return background


def _with_known_songs(
    background: KernelBackground, encoded: Array, ratings: TrainingRatings
) -> StudyBackground:
    means, without_own = posterior_means(encoded[:, :2], ratings)
    by_rating = np.hstack([without_own, encoded[ratings.song, 2:]])
    ratings = replace(ratings, song=np.arange(len(by_rating)))
    prior, taste_variance = _learn_prior(by_rating, background.centre, ratings)
    places = _scale_taste(encoded, background.taste_variance)[:, 2:]
    known = KnownSongs.of(places, means, (taste_variance / background.taste_variance) ** 0.5)
    covariance = _error_covariance(_usual_means(prior, by_rating), ratings)
    return StudyBackground(background, known, prior, covariance)


def _learn_prior(
    encoded: Array, centre: Array, ratings: TrainingRatings
) -> tuple[ListenerPrior, float]:
    """The prior over listeners and the variance of their taste, by marginal likelihood."""
    noise = _error_covariance(encoded[:, :2], ratings)
    if ratings.listener is None:
        # Averaging has removed each listener's noise, which is about as large as the spread
        # between songs.
        noise += np.diag(ratings.values.var(axis=0))
    noise *= _NOISE_SHARE
    listeners = ratings.by_listener(2, _MOST_LISTENERS)
    if not listeners:
        return vague_prior(noise, centre), _USUAL_TASTE_VARIANCE
    counts = np.array([len(rows) for rows in listeners])

    @cache
    def gather(taste_variance: float) -> tuple[Evidence, float]:
        scaled = _scale_taste(encoded, taste_variance)
        scatters, log_volume = [], 0.0
        for rows in listeners:
            scatter, _, covariance = listener.integrate_taste(
                scaled[ratings.song[rows]], ratings.values[rows]
            )
            scatters.append(scatter)
            log_volume += np.linalg.slogdet(covariance)[1]
        return Evidence(np.stack(scatters), counts), log_volume

    def fit(taste_variance: float, diversity: float, steps: int) -> ListenerPrior:
        vague = vague_prior(noise, centre, diversity)
        return vague.refit(gather(taste_variance)[0], vague, steps)

    @cache
    def log_evidence(taste_variance: float, diversity: float) -> float:
        evidence, log_volume = gather(taste_variance)
        prior = fit(taste_variance, diversity, _SCOUTING_STEPS)
        return log_volume + prior.posterior(evidence).log_evidence.sum()

    taste_variance = max(_TASTE_VARIANCES, key=lambda variance: log_evidence(variance, 1.0))
    # EM hardly moves a variance towards zero, so listeners who are alike need a narrower start.
    # A few listeners can be alike by chance.
    diversities = _DIVERSITIES if len(listeners) >= _LISTENERS_FOR_DIVERSITY else (1.0,)
    diversity = max(diversities, key=lambda choice: log_evidence(taste_variance, choice))
    return fit(taste_variance, diversity, _PRIOR_STEPS), taste_variance


def _rounding_variance(values: Array) -> float:
    """A twelfth of the squared step of a scale with the values that nearly all ratings take."""
    counts = np.sort(np.unique(values, return_counts=True)[1])[::-1]
    steps = max(np.searchsorted(counts.cumsum(), 0.95 * counts.sum()), 1)
    return float((np.ptp(values) / steps) ** 2 / 12 + LEAST_VARIANCE)


def _scale_taste(encoded: Array, variance: float) -> Array:
    return np.hstack([encoded[:, :2], np.sqrt(variance) * encoded[:, 2:]])


def _usual_means(prior: ListenerPrior, encoded: Array) -> Array:
    return maplr.apply_transforms(prior.mean[:6].reshape(2, 3), encoded[..., :2]).clip(-1, 1)


def _error_covariance(means: Array, ratings: TrainingRatings) -> Array:
    errors = ratings.values - means[ratings.song]
    return floor_covariance(errors.T @ errors / len(errors), 10 * LEAST_VARIANCE)
