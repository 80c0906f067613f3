"""The speech, music and other sounds that the networks are fitted to and measured on."""

import io
import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import joblib
import librosa
import numpy as np
import soundfile

from pmer.arrays import Array
from pmer.core.network import RATE
from pmer.data.folders import audio_files
from pmer.errors import PmerError
from pmer.experiments.corpora import synthetic
from pmer.io.audio import Audio
from pmer.io.cache import cache_home

# Delete this folder after changing how examples are made: joblib sees only the function itself.
remembered = joblib.Memory(cache_home() / "listening", mmap_mode="r", verbose=0).cache

# The files that are used of each folder under $PMER_DATA. The group is the speaker; for music and
# sounds, it is a number whose fifths are kept for measuring.
PATTERNS = {
    "librispeech_train": r"(\d+)-.*",
    "speechocean762": r"\d(\d{4})\d{4}",
    "ravdess": r"03-.*-(\d\d)",
    "nemo_whole": r"([A-Z]{2}\d)_\w+_\d*[0369]",
    "aesdd": r"[a-z]\d\d ?\((\d)\).*",
    "indowavesentiment": r"(\d\d)-.*",
    "emodb": r"(\d\d)[ab].*",
    "librispeech": r"(\d+)-.*",
    "urdu": r"(S[MF]\d+)_.*",
    "turev": r"(\d+)_.*",
    "emotify": r"(\d+)",
    "soundtracks_audio": r"(\d+)",
    "deam": r"(\d+)",
    "esc10": r"(\d)-.*",
}
_LONGEST = 60  # seconds


class Corpus(NamedTuple):
    samples: Array  # of all clips, as float16
    offsets: Array
    groups: Array

    def clip(self, number: int) -> Array:
        return np.asarray(self.samples[self.offsets[number] : self.offsets[number + 1]], "f4")

    def rows(self, held_out: bool) -> Array:
        return np.flatnonzero(is_held_out(self.groups) == held_out)


def is_held_out(groups: Array) -> Array:
    """A fifth of some music or sounds. Runs of ten stay together, as an album's tracks often do."""
    numbers = groups.astype(int)
    return (numbers // 10 if numbers.max() > 5 else numbers) % 5 == 0


@remembered
def corpus(name: str) -> Corpus:
    rng = np.random.default_rng(0)
    if name == "espeak":
        clips = [(espeak(rng), "") for _ in range(300)]
    elif name == "synthetic":
        emotions = list(synthetic.EMOTIONS)
        clips = [
            (synthetic.utterance(1000 + n, emotions[n % 5], rng, rng.uniform(0.5, 4)), str(n))
            for n in range(200)
        ]
    else:
        clips = _read(name)
    scaled = [(samples / np.abs(samples).max()).astype(np.float16) for samples, _ in clips]
    offsets = np.cumsum([0, *map(len, scaled)])
    return Corpus(np.concatenate(scaled), offsets, np.array([group for _, group in clips]))


def files(name: str) -> dict[Path, str]:
    """The group of each file that is used."""
    paths = audio_files(Path(os.environ["PMER_DATA"], name))
    return {path: match[1] for path in paths if (match := re.fullmatch(PATTERNS[name], path.stem))}


def _read(name: str) -> list[tuple[Array, str]]:
    clips = []
    for path, group in files(name).items():
        try:
            with Audio(path) as audio:
                clips.append((audio.read(RATE, 0, min(_LONGEST, audio.duration)), group))
        except PmerError as error:
            print(f"{path}: {error}")
    return [(samples, group) for samples, group in clips if samples.any()]


def espeak(rng: np.random.Generator, variants: str = "m1 m2 m3 m4 f1 f2 f3 klatt") -> Array:
    """Words of this project's README, by one of espeak-ng's voices."""
    words = re.findall(r"[a-z]{2,}", (Path(__file__).parents[2] / "README.md").read_text())
    voice = f"{rng.choice(['en', 'en-us', 'de', 'es', 'pl', 'fr'])}+{rng.choice(variants.split())}"
    command = ["espeak-ng", "--stdout", "-v", voice, "-p", str(rng.integers(15, 90))]
    command += ["-s", str(rng.integers(110, 230)), " ".join(rng.choice(words, rng.integers(1, 10)))]
    wave = subprocess.run(command, capture_output=True, check=True).stdout
    samples, rate = soundfile.read(io.BytesIO(wave), dtype="float32")
    return librosa.resample(samples, orig_sr=rate, target_sr=RATE)
