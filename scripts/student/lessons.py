"""What the student learns from: varied speech, and Whisper's states for it."""

import json
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pmer.core.encoder.weights import fetch, locate
from pmer.core.encoder.whisper import Whisper
from pmer.parallel import Workers
from scripts.student.variations import Variations

_TEACHER, _LAYERS = "openai/whisper-base", (2, 3)
_FRAMES_IN_LESSON = 9600
_LENGTHS = (200, 100, 200, 300)  # of the lessons' pieces in turn, in frames
_LESSONS_FOR_AXES, _AXES = 70, 320
_CLIP_WEIGHT = 6  # in the choice of axes: what a whole piece shares, against what its frames do not


class Lesson(NamedTuple):
    mel: Tensor  # pieces × frames × bands
    frames: Tensor  # the teacher's states on their leading axes, partly whitened
    means: Tensor  # each piece's mean state on all its axes, partly whitened


def lessons(variations: Variations, count: int) -> list[Lesson]:
    config = json.loads(locate(_TEACHER, "config.json").read_bytes())
    teacher = Whisper(config, fetch(_TEACHER), _LAYERS, int8=True)

    def heard(frames: int) -> tuple[Tensor, Tensor]:
        mel = variations.draw(_FRAMES_IN_LESSON // frames, frames)
        states = np.stack([teacher.states(piece) for piece in mel.numpy()])
        return mel, torch.from_numpy(states).transpose(1, 2).flatten(2)

    workers = Workers()
    lengths = [max(_LENGTHS)] * _LESSONS_FOR_AXES
    sample = torch.cat([states for _, states in workers.map(heard, lengths, "Axes", threads=True)])
    # Whisper adds each frame's position to its state, which says nothing of the sound.
    positions = sample.mean(0)
    means = (sample - positions).mean(1)
    scales = means.std(0)
    shared = torch.cov((means / scales).T)
    varied = torch.cov(((sample - positions)[:, ::3] / scales).flatten(0, 1).T)
    of_frames = _half_whitening(varied + _CLIP_WEIGHT * shared)[:, -_AXES:] / scales[:, None]
    of_means = _half_whitening(shared) / scales[:, None]

    def lesson(frames: int) -> Lesson:
        mel, states = heard(frames)
        states -= positions[: frames // 2]
        return Lesson(mel.bfloat16(), (states @ of_frames).bfloat16(), states.mean(1) @ of_means)

    return list(workers.map(lesson, np.resize(_LENGTHS, count).tolist(), "Lessons", threads=True))


def _half_whitening(covariance: Tensor) -> Tensor:
    """Its axes from the least on. Emotion lies on minor ones too, so those gain weight."""
    variances, axes = torch.linalg.eigh(covariance)
    return axes * (variances + 0.1 * variances.mean()) ** -0.25
