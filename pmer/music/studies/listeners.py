"""How each listener's ratings relate to everyone else's, and who did not do the task."""

from itertools import product
from typing import NamedTuple

import numpy as np

from pmer.arrays import Array, texts
from pmer.music.gaussians import normalise
from pmer.music.raters import fit_raters, leave_own_out
from pmer.music.studies.answers import Answers, ratio

FEWEST_SONGS = 5  # shared with others; fewer say nothing of a listener's gain
_CARELESS_SHARE, _REVERSED_SHARE = 0.08, 0.04  # of listeners, before any rating is seen
_SURE = 0.8  # the posterior probability at which a listener is flagged
_SPREAD_OF_SKILL = 0.25  # the deviation of Fisher's z between attentive listeners


class Habits(NamedTuple):
    """One entry a listener, on one axis; NaN where their ratings cannot tell."""

    shared_songs: Array  # that others have rated too
    offset: Array  # their rating of an average song, less the usual one
    gain: Array  # 1: they spread songs as others do; negative: the other way round
    noise: Array  # the deviation that is left
    r: Array  # the correlation with the others' consensus
    repeats: Array
    repeat_difference: Array  # the mean absolute difference from their first rating
    repeat_r: Array


def habits_of(answers: Answers) -> Habits:
    """Each listener is regressed on a consensus from which their own ratings are left out."""
    own = answers.averaged()
    fit = fit_raters(own.song, own.listener, own.values[:, None])
    information, precision = (each[:, 0] for each in leave_own_out(fit, own.song))
    shared = own.by_song()[own.song] > 1
    own, variance = own.take(shared), 1 / (precision + 1 / fit.song_variance)[shared]
    # A posterior mean, unlike a plain mean of a few ratings, leaves the slope unbiased.
    others = information[shared] * variance

    count, mean, usual = own.by_listener(), *map(own.listener_means, (own.values, others))
    x, y = others - usual[own.listener], own.values - mean[own.listener]
    enough = np.where(count >= FEWEST_SONGS, 1, np.nan)
    gain = enough * ratio(own.by_listener(x * y), own.by_listener(x * x))
    residual = ratio(own.by_listener((y - gain[own.listener] * x) ** 2), count - 2)
    again, first = answers.repeats()
    return Habits(
        count,
        mean - fit.centre - np.nan_to_num(gain, nan=1) * usual,
        gain,
        np.sqrt(np.maximum(residual - gain**2 * own.listener_means(variance), 0)),
        enough * own.listener_correlations(own.values, others),
        again.by_listener(),
        again.listener_means(np.abs(again.values - first)),
        np.where(again.by_listener() > 2, again.listener_correlations(again.values, first), np.nan),
    )


def flags_of(habits: dict[str, Habits]) -> Array:
    """For each listener "careless", "reversed" with the axes, or nothing.

    An attentive listener correlates with the others about as the median listener does, a reversed
    one as strongly the other way, and a careless one only by chance on every axis.
    """
    axes = list(habits)
    r, gain, count = (
        np.column_stack([getattr(each, name) for each in habits.values()])
        for name in ("r", "gain", "shared_songs")
    )
    judged = ~np.isnan(gain)
    z = np.arctanh(np.nan_to_num(r).clip(-0.99, 0.99))
    typical = np.ma.median(np.ma.array(z, mask=~judged), axis=0).filled(0)

    signs = np.array([*product((1, -1), repeat=len(axes)), [0] * len(axes)])[:, None]
    variance = 1 / np.maximum(count - 3, 1) + (_SPREAD_OF_SKILL * signs) ** 2
    log_density = -0.5 * ((z - signs * typical) ** 2 / variance + np.log(variance))
    prior = np.full(len(signs), _REVERSED_SHARE / (len(signs) - 2))
    prior[[0, -1]] = 1 - _CARELESS_SHARE - _REVERSED_SHARE, _CARELESS_SHARE
    posterior = normalise((log_density * judged).sum(axis=2).T + np.log(prior))[0]

    reversals = (" and ".join(np.compress(each < 0, axes)) for each in signs[1:-1, 0])
    names = texts(["", *(f"reversed {which}" for which in reversals), "careless"])
    flags = np.where(posterior[:, 0] < 1 - _SURE, names[1 + posterior[:, 1:].argmax(axis=1)], "")
    always_the_same = judged.any(axis=1) & np.isnan(r).all(axis=1)
    return np.where(always_the_same, "careless", flags)
