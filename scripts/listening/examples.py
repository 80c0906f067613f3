"""Training examples: scenes of speech, music and noise, and short stretches of known voices."""

import numpy as np
from librosa.effects import preemphasis
from numpy.random import Generator

from pmer.arrays import Array
from pmer.core.detection import MUSIC, NOISE, SPEECH
from pmer.core.network import RATE, STEP_SAMPLES, mel_powers, power_spectra
from pmer.experiments.corpora import synthetic
from scripts.listening import effects
from scripts.listening.sounds import Corpus, corpus, remembered

_SCENE = 100 * STEP_SAMPLES
_STRETCH = 45 * STEP_SAMPLES
SPEEDS = (0.84, 0.92, 1, 1.09, 1.19)  # each makes another voice of a speaker
# How often each corpus is drawn: readers are many, but only actors show emotion.
_SHARES = {
    "librispeech_train": 0.27,
    "speechocean762": 0.25,
    "ravdess": 0.2,
    "nemo_whole": 0.11,
    "aesdd": 0.1,
    "indowavesentiment": 0.07,
}
_READ = ("librispeech_train", "speechocean762")
_SCENE_SHARES = _SHARES | {"espeak": 0.05, "synthetic": 0.05}


class _Draws:
    def __init__(self, seed: int, shares: dict[str, float]) -> None:
        self.rng = np.random.default_rng(seed)
        self.corpora = {name: corpus(name) for name in shares}
        self._shares = np.array([*shares.values()]) / sum(shares.values())
        self._others = {name: corpus(name) for name in ("emotify", "soundtracks_audio", "esc10")}
        self._rows = {name: each.rows(held_out=False) for name, each in self._others.items()}

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def corpus_name(self) -> str:
        return str(self.rng.choice([*self.corpora], p=self._shares))

    def background(self, kind: int, length: int) -> Array:
        rng = self.rng
        if kind == NOISE and self.chance(0.33):
            return effects.machine_noise(length, rng)
        if kind == MUSIC and self.chance(0.02):
            valence, arousal = rng.uniform(-1, 1, 2)
            return synthetic.song(valence, arousal, rng, length / RATE + 0.1)[:length].astype("f4")
        name = "esc10" if kind == NOISE else "emotify" if self.chance(0.8) else "soundtracks_audio"
        speed = rng.uniform(0.75, 1.3) if kind == MUSIC else rng.uniform(0.55, 1.5)
        part = _part(self._others[name], rng.choice(self._rows[name]), int(length * speed), rng)
        part = part[::-1] if self.chance(0.1) else part
        return np.resize(effects.faster(part, speed), length)

    def channel(self, sound: Array) -> Array:
        if self.chance(0.1):
            sound = effects.clipped(sound, self.rng)
        return effects.by_telephone(sound) if self.chance(0.15) else sound


def _part(clips: Corpus, row: int, length: int, rng: Generator) -> Array:
    start, end = clips.offsets[row : row + 2]
    start += rng.integers(max(1, end - start - length))
    return np.asarray(clips.samples[start : min(end, start + length)], "f4")


def _spoken(samples: Array) -> Array:
    """Whether each step of clean speech is part of a word."""
    steps = np.pad(preemphasis(samples, coef=0.7), (0, -len(samples) % STEP_SAMPLES))
    level = 10 * np.log10(steps.reshape(-1, STEP_SAMPLES).var(1) + 1e-12)
    loud = level > np.clip(np.percentile(level, 8) + 10, level.max() - 38, level.max() - 24)
    widened = np.convolve(np.pad(loud, 2), np.ones(3), "valid") > 0
    return np.convolve(widened, np.ones(3), "valid") == 3  # gaps of two steps are closed


def _talk(draws: _Draws, name: str) -> tuple[Array, Array]:
    """A scene's length of clips with pauses between them, and the steps that are speech."""
    rng, clips = draws.rng, draws.corpora[name]
    sound, spoken = np.zeros(3 * _SCENE, "f4"), np.zeros(3 * _SCENE // STEP_SAMPLES, bool)
    step = int(rng.integers(40)) * draws.chance(0.5)
    while step * STEP_SAMPLES < _SCENE:
        clip = _part(clips, int(rng.integers(len(clips.groups))), _SCENE, rng)
        clip = effects.faster(clip, rng.uniform(0.8, 1.3))
        words = _spoken(clip)
        first, last = np.flatnonzero(words)[[0, -1]]
        if draws.chance(0.25):  # a word alone
            first = rng.choice(np.flatnonzero(words))
            last = min(last, first + rng.integers(6, 20))
        elif draws.chance(0.4):  # with the breaths and clicks around it
            first, last = 0, len(words) - 1
        clip = clip[first * STEP_SAMPLES : (last + 1) * STEP_SAMPLES]
        clip = effects.whispered(clip, rng) if draws.chance(0.08) else clip
        sound[step * STEP_SAMPLES :][: len(clip)] += effects.at_level(clip, rng.normal(0, 4))
        spoken[step:][: last + 1 - first] |= words[first : last + 1]
        step += max(1, last + 1 - first + int(rng.exponential(16)) - 12 * draws.chance(0.15))
    return sound[:_SCENE], spoken[: _SCENE // STEP_SAMPLES]


def _scene(draws: _Draws) -> tuple[Array, Array, str]:
    rng, name = draws.rng, ""
    kind = MUSIC if draws.chance(0.55) else NOISE
    sound = effects.at_level(draws.background(kind, _SCENE), 0)
    if kind == NOISE and draws.chance(0.06):  # so that the effect itself is no sign of speech
        sound = effects.at_level(effects.whispered(sound, rng), 0)
    labels = np.full(_SCENE // STEP_SAMPLES, kind, np.int8)
    if draws.chance(0.5):
        talk, spoken = _talk(draws, name := draws.corpus_name())
        if draws.chance(0.15):  # one after the other
            own = (np.arange(len(labels)) < rng.integers(20, 80)) == draws.chance(0.5)
            sound = np.where(own.repeat(STEP_SAMPLES), talk, sound * rng.uniform(0.2, 1.5))
            labels[own], spoken = NOISE, spoken & own
        else:
            below = rng.uniform(4 if kind == MUSIC else 0, 25) if draws.chance(0.55) else 80
            sound = talk + effects.at_level(sound, -below)
            labels[:] = kind if below < 80 else NOISE
        labels[spoken] = SPEECH
    elif draws.chance(0.25):
        sound += effects.at_level(draws.background(NOISE, _SCENE), -rng.uniform(5, 25))
    if draws.chance(0.3):
        sound = effects.in_room(sound, rng)
    if draws.chance(0.7):
        hiss = effects.coloured_noise(_SCENE, rng, rng.uniform(0, 1.1))
        sound = effects.at_level(sound, rng.uniform(5, 55)) + hiss
    return _stored(power_spectra(draws.channel(sound))), labels, name


def _stretch(draws: _Draws) -> tuple[Array, str, str]:
    rng, clips = draws.rng, draws.corpora[name := draws.corpus_name()]
    row, speed = int(rng.integers(len(clips.groups))), rng.choice(SPEEDS)
    clip = _part(clips, row, 3 * _STRETCH, rng)
    first, last = np.flatnonzero(_spoken(clip))[[0, -1]] * STEP_SAMPLES
    first += rng.integers(max(1, last - first - int(_STRETCH * speed)))
    clip = clip[first : min(last + 2 * STEP_SAMPLES, first + int(_STRETCH * speed))]
    sound = np.resize(effects.faster(clip, speed), _STRETCH)
    if draws.chance(0.25):
        sound = effects.in_room(sound, rng, (-2, 15))
    noise = effects.coloured_noise(_STRETCH, rng, rng.uniform(0, 1))
    sound = effects.at_level(sound, rng.uniform(15, 55)) + noise
    if draws.chance(0.2):
        other = draws.background(MUSIC if draws.chance(0.5) else NOISE, _STRETCH)
        sound = effects.at_level(sound, rng.uniform(8, 25)) + effects.at_level(other, 0)
    spectra = power_spectra(draws.channel(sound))
    # Readers stay calm, so their raised voices are made up.
    if draws.chance(0.45 if name in _READ else 0.15):
        spectra = effects.with_effort(spectra, rng.uniform(-0.3, 1), rng)
    return _stored(spectra), f"{name}/{clips.groups[row]}/{speed}", name


def _stored(spectra: Array) -> Array:
    mel = mel_powers(spectra)
    return np.log(mel / (mel.max() + 1e-20) + 1e-12).astype(np.float16)


@remembered
def scenes(seed: int) -> list[Array]:
    """A thousand scenes' log-mel frames, the class of each step, and their speech's corpus."""
    draws = _Draws(seed, _SCENE_SHARES)
    return [*map(np.array, zip(*(_scene(draws) for _ in range(1000)), strict=True))]


@remembered
def stretches(seed: int) -> list[Array]:
    """A thousand stretches' log-mel frames, voices and corpora."""
    draws = _Draws(seed, _SHARES)
    return [*map(np.array, zip(*(_stretch(draws) for _ in range(1000)), strict=True))]
