"""Fitting the weights that pick one of a set's groupings by voice."""

from collections.abc import Iterable

import numpy as np
import torch
from sklearn.metrics import adjusted_rand_score
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from pmer.arrays import Array
from pmer.speech.joint.context import Heard
from pmer.speech.settings import ClusterSettings
from pmer.speech.voice_search import EMOTION_CUES
from scripts.speech_starters.folders import Folder

_AGREEMENT_WEIGHT = 0.6  # of the agreement with the true voices, beside the emotions' accuracy
_STEADYING = 0.03  # some cross-entropy, or a few folders would decide the weights
_STEPS, _RATE = 600, 0.2


def fit_voice_merit(folders: Iterable[Folder]) -> Array:
    """One row serves the emotions above all, and one the true voices alone."""
    tables = [torch.from_numpy(each).float() for each in map(_table, folders) if len(each) > 1]
    padded = pad_sequence(tables, batch_first=True)
    barred = pad_sequence([torch.zeros(len(each)) for each in tables], True, -1e9)
    cues, accuracies, agreements = padded[..., :-2], padded[..., -2], padded[..., -1]
    for_emotions = _fit(cues, accuracies + _AGREEMENT_WEIGHT * agreements, barred)
    # The true voices are to show whether the emotions follow them, so that must not count against.
    cues[..., EMOTION_CUES] = 0
    return np.array([for_emotions, _fit(cues, agreements, barred)])


def _fit(cues: Tensor, worths: Tensor, barred: Tensor) -> Array:
    """A softmax over each folder's groupings is given the highest expected worth."""
    good = (20 * worths + barred).softmax(1)
    merit = torch.zeros(cues.shape[-1], requires_grad=True)
    optimiser = torch.optim.Adam([merit], _RATE)
    for _ in range(_STEPS):
        optimiser.zero_grad()
        logs = (cues @ merit + barred).log_softmax(1)
        (-(logs.exp() * worths + _STEADYING * good * logs).sum(1).mean()).backward()
        optimiser.step()
    return merit.detach().numpy()


def _table(folder: Folder) -> Array:
    """Each grouping's cues, the emotions' accuracy under it, and its agreement with the truth."""
    settings, held = ClusterSettings(), np.unique(folder.truth)
    heard = Heard.of(folder.model, folder.vectors, settings)
    sounds = folder.speakers * (folder.conditions.max() + 1) + folder.conditions
    among_held = heard.relative[:, held], folder.model.centres[held][:, held]

    def worth(voices: Array) -> tuple[float, float]:
        found = heard.plain.within(voices).memberships(*among_held, settings.adaptation)
        accuracy = np.mean(held[found.argmax(axis=1)] == folder.truth)
        return accuracy, adjusted_rand_score(sounds, voices)

    voices, cues = heard.groupings(folder.model.centres, settings.adaptation)
    return np.column_stack([cues, [*map(worth, voices)]])
