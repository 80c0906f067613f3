"""A folder's scores as another corpus might have had them.

How well a classifier carries over, what it confuses and what it adds to every clip are all a
corpus's own. Left as they are, they would let the network tell the few training corpora apart.
What the clips have in common with each other stays, so a strong emotion can get weak scores.
"""

from dataclasses import replace

import numpy as np

from pmer.arrays import Array
from pmer.speech.joint.context import Context
from scripts.speech_starters.folders import Folder, Generator

_TRANSFERS = 0.42, 1.1  # of the classes' separation, what a new corpus keeps
_MOST_CHANGE = 0.13


def redrawn(context: Context, folder: Folder, rng: Generator) -> Context:
    model, change, gain = folder.model, rng.uniform(0, _MOST_CHANGE), rng.lognormal(0, 0.2)
    count, effects = len(model.classes), model.scaling.apply(folder.effects)
    transfer = np.exp(rng.uniform(*np.log(_TRANSFERS)))
    change_of_size = np.clip((transfer / folder.transfer) ** rng.uniform(0, 0.9), 0.3, 1.5)
    of_effects = change_of_size * _mixing(count, change, rng)
    of_noise = _mixing(count, 0.6 * change, rng)

    def changed(scores: Array, slopes: Array) -> Array:
        signal = (effects @ slopes)[folder.truth]
        level = np.mean(scores - signal, axis=0)
        return gain * (level + signal @ of_effects + (scores - signal - level) @ of_noise)

    relative = changed(context.relative, model.relative)
    shift = folder.offset * rng.normal(-0.3, 0.6) + rng.normal(0, folder.offset.std(), count)
    return replace(
        context,
        absolute=changed(context.absolute, model.absolute) + gain * rng.uniform(0, 1.2) * shift,
        relative=relative - relative.mean(axis=0),
        centres=gain * context.centres,
        chance=gain * context.chance * rng.lognormal(0, 0.03),
        drift=gain * context.drift * rng.lognormal(0, 0.15),
        unrest=context.unrest * rng.lognormal(0, 0.05),
    )


def _mixing(count: int, deviation: float, rng: Generator) -> Array:
    """Near the identity; scores that sum to zero still do."""
    about_mean = np.eye(count) - 1 / count
    return np.eye(count) + about_mean @ rng.normal(0, deviation, (count, count)) @ about_mean
