"""One listener on the kernel background.

An encoded song is the regression's valence and arousal m, then its coordinates of taste φ. The
listener rates it W [1, m] + T φ + noise. The columns of T are distributed like the noise, so T
integrates out once for every value of the noise.
"""

from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array
from pmer.music import maplr
from pmer.music.gaussians import Gaussians, invert, outer
from pmer.music.kernel.listener_prior import Evidence, ListenerPrior
from pmer.music.settings import AdaptSettings, Tying

_CELL_EDGES = np.array([-0.3, 0, 0.3])  # on both axes: the 16 cells that stand for components
_CELLS = (len(_CELL_EDGES) + 1) ** 2


@dataclass(frozen=True)
class BayesListener:
    """A posterior under the prior over listeners."""

    parameters: Array  # 9: the posterior mean of W and of the noise's parameters
    transform_covariance: Array  # 6 × 6
    noise: Array  # 2 × 2
    taste: Array  # directions × 5: the regression of [1, m, rating] on φ
    taste_covariance: Array  # directions × directions, in units of the noise
    shift: Array  # 2

    def predict(self, encoded: Array) -> Gaussians:
        directions = encoded[:, 2:]
        explained = directions @ self.taste
        design = maplr.extend(encoded[:, :2]) - explained[:, :3]
        mean = design @ self.parameters[:6].reshape(2, 3).T + explained[:, 3:]
        blocks = self.transform_covariance.reshape(2, 3, 2, 3).transpose(1, 3, 0, 2)
        covariance = (outer(design).reshape(-1, 9) @ blocks.reshape(9, 4)).reshape(-1, 2, 2)
        inflation = 1 + np.vecdot(directions @ self.taste_covariance, directions)
        covariance += inflation[:, None, None] * self.noise
        mean = mean.clip(-1, 1)
        # No rating misses by more than the far edge of the plane, however little was learned.
        limit = (1 + np.abs(mean)) / np.sqrt(covariance.diagonal(axis1=1, axis2=2))
        return Gaussians(mean, covariance * outer(np.minimum(limit, 1)))

    def offset(self) -> Array:
        """How far this listener moves the average song."""
        return self.shift

    def supervector(self) -> Array:
        """The transform and the noise."""
        return self.parameters


@dataclass(frozen=True)
class RegionListener:
    """The paper's adaptation: a transform for each region of the plane, and the same covariance."""

    background: BayesListener
    tying: Tying
    transforms: Array  # regions × 2 × 3
    centre: Array  # the background's mean for the average song

    def predict(self, encoded: Array) -> Gaussians:
        mean, covariance = self.background.predict(encoded)
        return Gaussians(move(self.transforms[None], mean[None], self.tying)[0], covariance)

    def offset(self) -> Array:
        """How far this listener moves the average song, over all the regions."""
        return maplr.apply_transforms(self.transforms.mean(axis=0), self.centre) - self.centre

    def supervector(self) -> Array:
        return (self.transforms - maplr.IDENTITY).ravel()


def integrate_taste(encoded: Array, values: Array) -> tuple[Array, Array, Array]:
    """The scatter of [1, m, rating] that taste leaves; the taste's regression and covariance."""
    columns = np.hstack([maplr.extend(encoded[:, :2]), values])
    directions = encoded[:, 2:]
    covariance = np.linalg.inv(directions.T @ directions + np.eye(directions.shape[1]))
    products = directions.T @ columns
    taste = covariance @ products
    return columns.T @ columns - products.T @ taste, taste, covariance


def infer_listener(
    prior: ListenerPrior, encoded: Array, values: Array, centre: Array
) -> BayesListener:
    """The posterior after those ratings. `centre` is m for the average song."""
    scatter, taste, taste_covariance = integrate_taste(encoded, values)
    mean, covariance, noise, _ = prior.posterior(Evidence(scatter, np.array(len(values))))
    shift = maplr.apply_transforms((mean - prior.mean)[:6].reshape(2, 3), centre)
    return BayesListener(mean, covariance[:6, :6], noise, taste, taste_covariance, shift)


def region_tying(settings: AdaptSettings) -> Tying:
    """MAP ties nothing."""
    return "none" if settings.method == "map" else settings.tying


def fit_regions(means: Array, covariance: Array, values: Array, settings: AdaptSettings) -> Array:
    """MAP, MLLR or MAPLR with each rated song as a component of its own, so with no E step.

    Means and values are listeners × N × 2; the result is listeners × regions × 2 × 3.
    """
    membership = _membership(means, region_tying(settings))
    if settings.method != "map":
        counts = np.ones(means.shape[:-1])
        return maplr.fit_transforms(
            means, invert(covariance)[0], counts, values, membership, settings
        )
    transforms = np.tile(maplr.IDENTITY, (*membership.shape[:-1], 1, 1))
    transforms[..., 0] = maplr.map_means(
        np.zeros(2), membership.sum(axis=-1), membership @ (values - means), settings.beta
    )
    return transforms


def move(transforms: Array, means: Array, tying: Tying) -> Array:
    """Each listener's means, listeners × N × 2, under the transforms of their regions."""
    region = _membership(means, tying).argmax(axis=-2)
    own = transforms[np.arange(len(means))[:, None], region]
    return maplr.apply_transforms(own, means).clip(-1, 1)


def _membership(means: Array, tying: Tying) -> Array:
    if tying != "none":
        return maplr.tie(means, tying)
    cell = np.digitize(means, _CELL_EDGES) @ [len(_CELL_EDGES) + 1, 1]
    return cell[..., None, :] == np.arange(_CELLS)[:, None]
