"""Refit the student: python -m scripts.student

Needs torch, and the corpora below under $PMER_DATA. Models that were trained on the earlier weights
refuse the new ones, so the starters must be rebuilt, and released weights must stay as they are.
"""

import os
from pathlib import Path

import numpy as np
import soxr
import torch

from pmer.core.encoder.spectrogram import RATE
from pmer.core.encoder.student import WEIGHTS, packed
from pmer.data.folders import audio_files
from pmer.io.audio import Audio
from pmer.speech.features.framed_clip import FramedClip
from pmer.speech.settings import SpeechFeatureSettings
from scripts.student.fit import fit_student
from scripts.student.lessons import lessons
from scripts.student.variations import OVERSAMPLING, Variations

# Each one's odds, and of how many files one is read. No figure is measured on these clips.
_CORPORA = {
    "speechocean762": (0.42, 1),
    "librispeech_train": (0.33, 1),
    "emogator": (0.17, 7),
    "indowavesentiment": (0.08, 1),
}
_LESSONS, _STEPS = 1100, 7000


def _joined(name: str, step: int) -> torch.Tensor:
    clips = []
    for path in sorted(audio_files(Path(os.environ["PMER_DATA"], name).resolve()))[::step]:
        with Audio(str(path)) as audio:
            clips.append(FramedClip.of(audio.read(RATE), SpeechFeatureSettings()).for_encoder())
    return torch.from_numpy(soxr.resample(np.concatenate(clips), 1, OVERSAMPLING)).half()


torch.manual_seed(0)
torch.set_num_threads(1)
torch.set_flush_denormal(True)
sources = [_joined(name, step) for name, (_, step) in _CORPORA.items()]
variations = Variations(sources, [odds for odds, _ in _CORPORA.values()])
weights = fit_student(lessons(variations, _LESSONS), _STEPS)
np.savez(WEIGHTS, allow_pickle=False, **packed(weights))
