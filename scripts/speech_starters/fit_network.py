"""Fitting the inference network, by the cross-entropy of its last rounds on unlabelled clips."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment

from pmer.speech.joint.network import FITTED_ROUNDS, Evidence, InferenceNetwork, _messages
from scripts.speech_starters.episodes import Episode

_HIDDEN = 32
_STEPS, _RATE, _DECAY = 2800, 8e-3, 0.1
_BLUR = 0.25
_CLIPS_IN_BATCH = 400
_BATCHES_IN_STEP = 2
_ROUND_WEIGHTS = (0.15, 0.25, 0.6)


def fit_network(episodes: Iterable[Episode]) -> InferenceNetwork:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    by_shape = defaultdict(list)
    for episode in episodes:
        by_shape[*episode.evidence.start.shape, episode.evidence.from_labelled.shape].append(
            episode
        )
    stacks, rng = list(by_shape.values()), np.random.default_rng(0)
    odds = np.array([*map(len, stacks)]) / sum(map(len, stacks))
    weights = _first_weights(stacks[0][0].evidence)
    optimiser = torch.optim.AdamW(weights.values(), weight_decay=_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, _STEPS, pct_start=0.1)
    for _ in range(_STEPS):
        optimiser.zero_grad()
        for stack in (stacks[each] for each in rng.choice(len(stacks), _BATCHES_IN_STEP, p=odds)):
            size = int(np.clip(_CLIPS_IN_BATCH // len(stack[0].truth), 2, 16))
            batch = [stack[each] for each in rng.permutation(len(stack))[:size]]
            _loss(InferenceNetwork(**weights), batch).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        optimiser.step()
        schedule.step()
    return InferenceNetwork(**{name: each.detach().numpy() for name, each in weights.items()})


def _first_weights(example: Evidence) -> dict[str, Any]:
    inputs = example.cues.shape[-1] + _messages(example, example.start, 0, np).shape[-1]
    weights = {
        "first": 0.7 * torch.randn(inputs + 1, _HIDDEN) / inputs**0.5,
        "spread": 0.1 * torch.randn(example.spread.shape[-1], _HIDDEN),
        "second": 0.5 * torch.randn(3, _HIDDEN, _HIDDEN) / _HIDDEN**0.5,
        "gates": torch.zeros(_HIDDEN + 1, inputs),
    }
    return {name: each.requires_grad_() for name, each in weights.items()}


def _loss(network: InferenceNetwork, batch: list[Episode]) -> Any:
    parts = zip(*(episode.evidence for episode in batch), strict=True)
    evidence = Evidence(*(torch.from_numpy(np.stack(part)).float() for part in parts))
    # Exact statistics of the set would give away which of the few corpora it is from.
    shared, own = (
        torch.randn(len(batch), 1, 1, evidence.spread.shape[-1]),
        torch.randn_like(evidence.spread),
    )
    evidence = evidence._replace(spread=evidence.spread + _BLUR * (shared + own / 3))
    rounds = network.beliefs(evidence, torch, FITTED_ROUNDS)[-len(_ROUND_WEIGHTS) :]
    targets = np.eye(evidence.start.shape[-1], dtype="f4")[np.stack([each.truth for each in batch])]
    for target, episode, beliefs in zip(targets, batch, rounds[-1].detach().numpy(), strict=True):
        if episode.unnamed:
            target[:] = target[:, linear_sum_assignment(beliefs.T @ target, maximize=True)[1]]
    wanted = torch.from_numpy(targets) * (1 - evidence.labels.sum(-1, keepdims=True))
    losses = (-(wanted * (beliefs + 1e-6).log()).sum() / wanted.sum() for beliefs in rounds)
    return sum(weight * loss for weight, loss in zip(_ROUND_WEIGHTS, losses, strict=True))
