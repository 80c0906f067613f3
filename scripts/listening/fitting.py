"""Fitting the two networks with torch, as layers for pmer.core.network."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import nn
from torch.nn import functional

from pmer.arrays import Array
from pmer.core.network import BANDS, DILATIONS, network_inputs
from scripts.listening import examples

_BATCH = 64
_SPEECH_WEIGHT = 2.0  # missing speech is the worse fault
_VOICE_DIMENSIONS = 64
_MARGIN, _SCALE = 0.2, 24  # of the additive-margin softmax


class _Layer(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear, self.norm = nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs)

    def forward(self, state: torch.Tensor) -> torch.Tensor:
        return self.norm(self.linear(state).flatten(0, 1)).relu().unflatten(0, state.shape[:2])

    def folded(self) -> torch.Tensor:
        norm = self.norm
        gain = norm.weight / (norm.running_var + norm.eps).sqrt()
        return torch.vstack([self.linear.weight.T * gain, norm.bias - norm.running_mean * gain])


class TrainableNetwork(nn.Module):
    def __init__(self, width: int, convolutions: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.first, self.hidden = _Layer(2 * BANDS, width), _Layer(width, hidden)
        self.convolutions = nn.ModuleList(_Layer(3 * width, width) for _ in range(convolutions))
        self.last = nn.Linear(hidden, outputs)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        state = self.first(inputs)
        for layer, dilation in zip(self.convolutions, DILATIONS, strict=False):
            padded = functional.pad(state, (0, 0, dilation, dilation))
            taps = [padded[:, : state.shape[1]], state, padded[:, 2 * dilation :]]
            state = state + layer(torch.cat(taps, -1))
        return self.last(self.hidden(state))

    def layers(self) -> list[Array]:
        layers = [each.folded() for each in (self.first, *self.convolutions, self.hidden)]
        layers.append(torch.vstack([self.last.weight.T, self.last.bias]))
        return [layer.detach().numpy() for layer in layers]


def _equalised(logs: Array, rng: Generator, decibels: float) -> torch.Tensor:
    """Network inputs, each example through a smooth random filter and some with a lower top."""
    orders = np.arange(1, 7)
    curves = np.cos(np.pi * np.outer(orders, np.linspace(0, 1, BANDS))) / orders[:, None]
    gains = rng.normal(0, decibels / 4.34, (len(logs), len(orders))) @ curves
    top = np.where(rng.random(len(logs)) < 0.1, rng.integers(44, BANDS, len(logs)), BANDS)
    gains -= 4 * np.maximum(0, np.arange(BANDS) - top[:, None])
    mel = (torch.from_numpy(logs).float() + torch.from_numpy(gains).float()[:, None]).exp()
    return torch.from_numpy(network_inputs(mel.numpy()))


def _batches(
    parts: list[list[Array]], without: Sequence[str], rng: Generator
) -> Iterator[list[Array]]:
    """Without end. `parts` hold frames, labels and corpora, and stay on disk."""
    usable = [np.flatnonzero(~np.isin(corpora, without)) for *_, corpora in parts]
    places = np.array([(part, row) for part, rows in enumerate(usable) for row in rows])
    while True:
        for batch in np.array_split(rng.permutation(places), len(places) // _BATCH):
            yield [np.array([parts[p][column][row] for p, row in batch]) for column in (0, 1)]


def _minimise(model: nn.Module, loss_of_batch: Callable[[], torch.Tensor], updates: int) -> None:
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, updates, pct_start=0.1)
    total = 0.0
    for update in range(1, updates + 1):
        with torch.autocast("cpu", torch.bfloat16):
            loss = loss_of_batch()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        total += loss.item()
        if update % 500 == 0:
            print(f"update {update} of {updates}: loss {total / 500:.3f}", flush=True)
            total = 0


def fit_detector(without: Sequence[str], thousands: int = 40, updates: int = 16_000) -> list[Array]:
    torch.manual_seed(0)
    rng, network = np.random.default_rng(0), TrainableNetwork(80, 5, 80, 3)
    batches = _batches([examples.scenes(seed) for seed in range(thousands)], without, rng)
    weights = torch.tensor([_SPEECH_WEIGHT, 1, 1])

    def loss() -> torch.Tensor:
        logs, labels = next(batches)
        steps = rng.choice([12, 24, 48, 96, 96])  # users' clips may be that short
        first = rng.integers(labels.shape[1] - steps)
        scores = network(_equalised(logs[:, 2 * first : 2 * (first + steps)], rng, 6))
        wanted = torch.from_numpy(labels[:, first : first + steps]).long()
        return functional.cross_entropy(scores.flatten(0, 1), wanted.flatten(), weights)

    _minimise(network, loss, updates)
    return network.layers()


def fit_voices(without: Sequence[str], thousands: int = 100, updates: int = 18_000) -> list[Array]:
    """The mean of the outputs over a stretch of speech is to point towards its voice."""
    torch.manual_seed(0)
    rng, network = np.random.default_rng(0), TrainableNetwork(128, 3, 384, _VOICE_DIMENSIONS)
    parts = [examples.stretches(seed) for seed in range(thousands)]
    names = np.unique([voices for _, voices, _ in parts])
    batches, centres = _batches(parts, without, rng), nn.Linear(_VOICE_DIMENSIONS, len(names))

    def loss() -> torch.Tensor:
        logs, voices = next(batches)
        steps = rng.choice([24, 32, 40])
        first = rng.integers(logs.shape[1] - 2 * steps)
        prints = network(_equalised(logs[:, first : first + 2 * steps], rng, 3)).mean(1)
        cosines = (functional.normalize(prints) @ functional.normalize(centres.weight).T).float()
        wanted = torch.from_numpy(np.searchsorted(names, voices))
        cosines[torch.arange(len(wanted)), wanted] -= _MARGIN
        return functional.cross_entropy(_SCALE * cosines, wanted)

    _minimise(nn.ModuleList([network, centres]), loss, updates)
    return network.layers()
