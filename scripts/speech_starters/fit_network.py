"""Fitting the inference network, by the cross-entropy of its beliefs on unlabelled clips."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from scipy.linalg import block_diag

from pmer.arrays import Array
from pmer.speech.joint.network import Evidence, InferenceNetwork
from pmer.speech.joint.readings import SPREAD_CUES
from scripts.speech_starters.episodes import Episode

_FITS, _HIDDEN = 4, 16  # larger networks learn which corpus they hear
_STEPS, _RATE, _DECAY = 1800, 6e-3, 0.1
_BLUR = 0.1
_CLIPS_IN_WHOLE = 12  # a reading is judged as if so many of its clips erred independently
_DECISIVENESS = 1.2  # of the readings' weights: the episodes are harder than the corpora themselves
_BATCH, _BATCHES_IN_STEP = 6, 4


def fit_network(episodes: Iterable[Episode], voice_merit: Array) -> InferenceNetwork:
    """Fits differ most on unusual sets, so several stand side by side as one wide network."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    by_shape = defaultdict(list)
    for episode in episodes:
        by_shape[episode.evidence.shares.shape].append(episode)
    rng = np.random.default_rng(0)
    fits = [_fit(list(by_shape.values()), rng) for _ in range(_FITS)]
    gates = np.array([fit.gates for fit in fits]) / _FITS
    return InferenceNetwork(
        np.hstack([fit.first for fit in fits]),
        block_diag(*(fit.second for fit in fits)),
        np.concatenate([fit.merit for fit in fits]) * _DECISIVENESS / _FITS,
        np.vstack([*gates[:, :-1], gates[:, -1].sum(axis=0)]),
        voice_merit,
    )


def _fit(stacks: list[list[Episode]], rng: np.random.Generator) -> InferenceNetwork:
    odds = np.array([*map(len, stacks)]) / sum(map(len, stacks))
    weights = _first_weights(stacks[0][0].evidence)
    optimiser = torch.optim.AdamW(weights.values(), weight_decay=_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, _STEPS, pct_start=0.1)
    for _ in range(_STEPS):
        optimiser.zero_grad()
        for stack in (stacks[each] for each in rng.choice(len(stacks), _BATCHES_IN_STEP, p=odds)):
            batch = [stack[each] for each in rng.permutation(len(stack))[:_BATCH]]
            _loss(InferenceNetwork(**weights), batch).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        optimiser.step()
        schedule.step()
    return InferenceNetwork(**{name: each.detach().numpy() for name, each in weights.items()})


def _first_weights(example: Evidence) -> dict[str, Any]:
    """At first each reading believes its own self-training, and all count alike."""
    cues = example.of_classes.shape[-1]
    weights = {
        "first": 0.7 * torch.randn(cues + 1, _HIDDEN) / cues**0.5,
        "second": 0.5 * torch.randn(5, _HIDDEN, _HIDDEN) / _HIDDEN**0.5,
        "merit": torch.zeros(_HIDDEN),
        "gates": torch.zeros(_HIDDEN + 1, example.of_clips.shape[-1] + 1),
        "voice_merit": torch.zeros(0),  # it is fitted before
    }
    weights["gates"][-1, [0, -1]] = 1
    return {name: each.requires_grad_() for name, each in weights.items()}


def _loss(network: InferenceNetwork, batch: list[Episode]) -> Any:
    parts = zip(*(episode.evidence for episode in batch), strict=True)
    evidence = Evidence(*(torch.from_numpy(np.stack(part)).float() for part in parts))
    # Exact statistics of the set would give away which of the few corpora it is from.
    evidence.of_classes[..., :SPREAD_CUES] += _BLUR * torch.randn(len(batch), 1, 1, 1)
    weights, beliefs = network.weigh(evidence, torch)
    truth = torch.from_numpy(np.stack([episode.truth for episode in batch]))
    right = beliefs.take_along_dim(truth[:, None, None], 2)[:, :, 0] + 1e-6
    mixed = (weights[..., None] * right).sum(1).log().mean()
    # Without this term the readings would serve as parts of one answer, and none would be whole.
    whole = ((weights + 1e-12).log() + _CLIPS_IN_WHOLE * right.log().mean(2)).logsumexp(1).mean()
    return -mixed - whole / _CLIPS_IN_WHOLE
