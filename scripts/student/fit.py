"""Fitting the student's weights to its lessons."""

import numpy as np
import torch
from torch import Tensor
from tqdm import trange

from pmer.arrays import Array
from pmer.core.encoder.student import BANDS, REACHES, forward
from pmer.parallel import Workers
from scripts.student.lessons import Lesson

_WIDTH, _WIDE, _TOP = 144, 240, 384
_RATE, _RATE_OF_BIASES, _DECAY = 5e-3, 3e-3, 0.05
_LESSONS_IN_STEP = 2
_MEAN_WEIGHT = 0.3  # of the error in a piece's mean state, beside that in its frames'


def fit_student(lessons: list[Lesson], steps: int) -> dict[str, Array]:
    """Two linear heads guess the teacher's states from the student's, and are then dropped."""
    weights = _first_weights(lessons[0])
    matrices, biases = ([each for each in weights.values() if each.ndim == n] for n in (2, 1))
    optimisers = (
        torch.optim.Muon(matrices, _RATE, _DECAY, 0.93, adjust_lr_fn="match_rms_adamw"),
        torch.optim.Adam(biases, _RATE_OF_BIASES),
    )
    order = np.resize(np.random.default_rng(0).permutation(len(lessons)), (steps, _LESSONS_IN_STEP))
    workers = Workers()

    def gradients(number: int) -> tuple[Tensor, ...]:
        of_frames, of_means = _errors(weights, lessons[number])
        loss = of_frames.log() + _MEAN_WEIGHT * of_means.log()
        return torch.autograd.grad(loss, [*weights.values()])

    for step in trange(steps, desc="Fitting", mininterval=10):
        found = workers.map(gradients, order[step].tolist(), threads=True)
        for each, *parts in zip(weights.values(), *found, strict=True):
            each.grad = torch.stack(parts).mean(0)
        share = min(1, (step + 1) / 30, 1.4 * (1 - step / steps))
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = share * optimiser.defaults["lr"]
            optimiser.step()
    kept = (name for name in weights if not name.startswith(("frames", "means")))
    return {name: weights[name].detach().numpy() for name in kept}


def _errors(weights: dict[str, Tensor], lesson: Lesson) -> tuple[Tensor, Tensor]:
    """Mean squares, of the frames' states and of the pieces' means."""
    halved = {name: each.bfloat16() for name, each in weights.items()}
    top = forward(halved, lesson.mel, torch)
    frames = top @ halved["frames"] + halved["frames bias"] - lesson.frames
    means = top.mean(1, dtype=torch.float32) @ weights["means"] + weights["means bias"]
    return frames.square().mean(dtype=torch.float32), (means - lesson.means).square().mean()


def _first_weights(lesson: Lesson) -> dict[str, Tensor]:
    def matrix(rows: int, columns: int, gain: float = 1) -> Tensor:
        return torch.randn(rows, columns) * gain / rows**0.5

    weights = {"stem": matrix(6 * BANDS, _WIDTH, 2), "top": matrix(_WIDTH, _TOP)}
    weights["frames"] = matrix(_TOP, lesson.frames.shape[-1], 0.1)
    weights["means"] = matrix(_TOP, lesson.means.shape[-1], 0.1)
    weights |= {f"{name} bias": torch.zeros(each.shape[1]) for name, each in weights.items()}
    for block in range(len(REACHES)):
        weights[f"wide {block}"] = matrix(3 * _WIDTH, _WIDE)
        weights[f"clip {block}"] = matrix(_WIDTH, _WIDE, 0.3)
        weights[f"bias {block}"] = torch.zeros(_WIDE)
        weights[f"narrow {block}"] = matrix(_WIDE, _WIDTH, 0.25)
    return {name: each.requires_grad_() for name, each in weights.items()}
