"""The two kinds of background model behind one interface."""

import numpy as np

from pmer.arrays import Array
from pmer.errors import PmerError
from pmer.music.aeg import Aeg, AegListener, train_aeg
from pmer.music.gaussians import Gaussians
from pmer.music.kernel import KernelBackground, StudyBackground, train_kernel
from pmer.music.kernel.known_songs import TwoViewListener
from pmer.music.kernel.listener import BayesListener, RegionListener
from pmer.music.ratings import TrainingRatings, checked_inputs, checked_values
from pmer.music.settings import BackgroundSettings
from pmer.music.suggestion import suggest

__all__ = [
    "Background",
    "Gaussians",
    "Listener",
    "for_new_songs",
    "suggest",
    "train_background",
    "with_listener_prior",
]

Background = Aeg | KernelBackground | StudyBackground
Listener = AegListener | BayesListener | RegionListener | TwoViewListener


def train_background(
    inputs: Array,
    song_index: Array,
    listener_index: Array | None,
    values: Array,
    settings: BackgroundSettings,
    *,
    groups: Array | None = None,
    seed: int = 0,
) -> Background:
    """Train on the rated rows of `inputs`, songs × features: π for AEG, else any table.

    `song_index`, `listener_index` (None for mean ratings) and `values` (N × 2, on −1…1) have one
    row a rating. `groups` has one label a song, such as its album; inner folds keep groups whole.
    """
    values = checked_values(values, len(song_index))
    if len(values) == 0:
        raise PmerError("there are no ratings to train on")
    rated, song = np.unique(song_index, return_inverse=True)
    if listener_index is not None:
        listener_index = np.unique(listener_index, return_inverse=True)[1]
    ratings = TrainingRatings(song, listener_index, values)
    inputs = checked_inputs(np.asarray(inputs)[rated])
    rng = np.random.default_rng(seed)
    groups = None if groups is None else np.asarray(groups)[rated]
    train = train_aeg if settings.model == "aeg" else train_kernel
    return train(inputs, ratings, groups, settings, rng)


def for_new_songs(background: Background) -> Aeg | KernelBackground:
    """Without what it knows of its training songs' ratings."""
    return background.new_songs if isinstance(background, StudyBackground) else background


def with_listener_prior(background: Background, donor: Background) -> Background:
    """The background's view of songs, with what the donor has learned about listeners.

    It keeps no song's ratings.
    """
    background, donor = for_new_songs(background), for_new_songs(donor)
    if isinstance(background, Aeg) or isinstance(donor, Aeg):
        raise PmerError("an AEG model has no prior over listeners to give or take")
    return background.with_prior_of(donor)
