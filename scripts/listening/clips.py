"""How often whole clips are taken for speech, on audio that the detector was not fitted to."""

from collections.abc import Callable, Iterable

import numpy as np

from pmer.arrays import Array
from pmer.core.detection import detect, why_not_speech
from pmer.core.network import RATE
from pmer.speech.diarisation import speech_steps
from scripts.listening import effects
from scripts.listening.sounds import corpus, espeak


def _all(name: str, rows: Iterable[int] | None = None) -> list[Array]:
    clips = corpus(name)
    return [clips.clip(row) for row in (range(len(clips.groups)) if rows is None else rows)]


def _middle(samples: Array, seconds: float) -> Array:
    return samples[max(0, len(samples) - int(seconds * RATE)) // 2 :][: int(seconds * RATE)]


def measure() -> None:
    rng = np.random.default_rng(1)
    speech = {name: _all(name) for name in ("emodb", "urdu", "turev", "librispeech")}
    others = {
        name: _all(name, corpus(name).rows(held_out=True))
        for name in ("emotify", "soundtracks_audio", "esc10")
    }
    others["deam"] = _all("deam")
    some = [*speech["emodb"][::3], *speech["urdu"][::3], *speech["turev"][::15]]

    def over(sounds: list[Array], decibels: float) -> Callable[[Array], Array]:
        def mixed(clip: Array) -> Array:
            sound = np.resize(sounds[rng.integers(len(sounds))], len(clip))
            return effects.at_level(clip, -20) + effects.at_level(sound, -20 - decibels)

        return mixed

    conditions: dict[str, Callable[[Array], Array]] = {
        "telephone": effects.by_telephone,
        "whispered": lambda clip: effects.whispered(clip, rng),
        "far in a room": lambda clip: effects.in_room(clip, rng, (-8, -2)),
        "clipped": lambda clip: effects.clipped(clip, rng),
        "white noise at 5 dB": over([effects.coloured_noise(10 * RATE, rng, 0)], 5),
        "everyday sounds at 5 dB": over(others["esc10"], 5),
        "music at 10 dB": over(others["emotify"], 10),
        "half a second": lambda clip: _middle(clip, 0.5),
    }
    speech |= {name: [*map(change, some)] for name, change in conditions.items()}
    speech["espeak-ng, other voices"] = [espeak(rng, "m5 m7 f4 f5 croak") for _ in range(60)]
    speech["espeak-ng, whispering"] = [espeak(rng, "whisper whisperf") for _ in range(60)]
    songs = others["emotify"]
    for name in ("emotify", "soundtracks_audio", "deam"):
        others[name] = [_middle(clip, 30) for clip in others[name]]
        others[f"{name}, 3 s"] = [_middle(clip, 3) for clip in others[name]]
    others["hiss, hum, beeps, clicks"] = [effects.machine_noise(3 * RATE, rng) for _ in range(200)]
    print("| Audio | Clips | Taken for speech, % |\n|---|---|---|")
    for name, clips in (speech | others).items():
        passed = [not why_not_speech(*detect([clip])) for clip in clips]
        print(f"| {name} | {len(clips)} | {100 * np.mean(passed):.1f} |", flush=True)
    cut = [speech_steps(detect([song])[0]).any() for song in songs]
    print(f"| emotify, a minute: any turn | {len(songs)} | {100 * np.mean(cut):.1f} |")
