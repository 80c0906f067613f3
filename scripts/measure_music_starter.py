"""Rewrite the tables of docs/music-starter.md: python -m scripts.measure_music_starter [SECTION].

Needs the starter's corpora, and ami, urdu and nemo, under $PMER_DATA. vibenet is GPL, so it runs
in an environment of its own: $VIBENET_PYTHON names a Python that has it.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import av
import numpy as np
import soundfile
import soxr
from scipy.stats import rankdata

from pmer import music
from pmer.arrays import Array
from pmer.data.recordings import Recordings
from pmer.data.sources import read_recordings
from pmer.experiments.corpora import emotify
from pmer.experiments.scoring.metrics import correlation
from pmer.experiments.scoring.results import draws
from pmer.io.audio import Audio
from pmer.music.features.excerpts import read_excerpts
from scripts.build_music_starter import REQUEST, fit
from scripts.music_detection import HELD_OUT_SOUNDS, coloured_noises
from scripts.music_targets import Corpora
from scripts.tables import command, table

PAGE = Path(__file__).parent.parent / "docs" / "music-starter.md"
RATE = 44100
_VIBENET = """
import json, sys, vibenet
model = vibenet.load_model()
print(json.dumps([(r.valence, r.energy) for path in sys.argv[1:] for r in model.predict(path)]))
"""
_CHANGES: dict[str, Callable[[Array], tuple[Array, int]]] = {
    "10 dB quieter, in 16 bits": lambda sound: (sound * 10**-0.5, RATE),
    "10 s of silence after it": lambda sound: (np.pad(sound, (0, 10 * RATE)), RATE),
    "3 s of silence before it": lambda sound: (np.pad(sound, (3 * RATE, 0)), RATE),
    "A DC offset of 0.1": lambda sound: (sound + 0.1, RATE),
    "Resampled to 32 kHz": lambda sound: (soxr.resample(sound, RATE, 32000), 32000),
}


@cache
def _corpora() -> Corpora:
    return Corpora.read(REQUEST)


def unmet() -> dict[str, str]:
    """The whole starter, teachers included, is fitted again without each genre and its artists."""
    corpora = _corpora()
    voted = corpora.songs.take(np.flatnonzero(corpora.songs.corpora == "emotify"))
    names = [name.removeprefix("emotify/") for name in voted.ids]
    folds = emotify.genre_folds(Recordings.of(names, groups=voted.groups.tolist()))
    rows = np.concatenate([test for _, test in folds.values()])
    truth, songs = emotify.stand_ins(corpora.votes)[rows], voted.take(rows)
    moods = [music.predict(voted.take(test), fit(corpora, train)) for train, test in folds.values()]
    own, peer = np.vstack([each.mean for each in moods]), np.array(_vibenet(songs.paths.tolist()))

    def rho(predicted: Array, picks: Array) -> Array:
        return correlation(rankdata(truth[picks], axis=0), rankdata(predicted[picks], axis=0))

    everything, genres = np.arange(len(rows)), np.array([names[row].split("/")[0] for row in rows])
    parts = {genre: everything[genres == genre] for genre in folds} | {"**together**": everything}
    lines = [
        [name, *(f"{x:.3f}" for x in np.column_stack([rho(own, picks), rho(peer, picks)]).ravel())]
        for name, picks in parts.items()
    ]
    artists, artist = np.unique(songs.units, return_inverse=True)
    resamples = (np.repeat(everything, counts[artist]) for counts in draws(len(artists)))
    gaps = np.percentile([rho(own, each) - rho(peer, each) for each in resamples], [2.5, 97.5], 0)
    valence, arousal = ("{:.3f} to {:.3f}".format(*each).replace("-", "−") for each in gaps.T)
    lines.append(["pmer less vibenet, 95% interval", valence, "", arousal, ""])
    doubted = np.mean(np.concatenate([each.notes for each in moods]) != "")
    lines.append(["Given no confident mood", f"{doubted:.0%}", "", "", ""])
    header = ["Spearman's ρ", "Valence, pmer", "vibenet", "Arousal, pmer", "vibenet"]
    return {"unmet": table(header, lines)}


def invariance() -> dict[str, str]:
    clips = [Audio(path).read(RATE) for path in _emotify().paths[::10]]
    sets = {"40 clips": clips, "10 of four minutes": _joined(clips)}
    moves: dict[str, list[str]] = {name: [] for name in _CHANGES}
    with tempfile.TemporaryDirectory() as folder:

        def means(sounds: Sequence[Array], change: Callable[[Array], tuple[Array, int]]) -> Array:
            paths = [Path(folder, f"{number:03}.wav") for number in range(len(sounds))]
            for path, sound in zip(paths, sounds, strict=True):
                soundfile.write(path, *change(0.7 * sound))
            return music.predict(paths).mean

        for sounds in sets.values():
            plain = means(sounds, lambda sound: (sound, RATE))
            for name, change in _CHANGES.items():
                moved = np.linalg.norm(means(sounds, change) - plain, axis=1)
                moves[name].append(f"{moved.mean():.3f} / {moved.max():.3f}")
    rows = ([name, *cells] for name, cells in moves.items())
    return {"invariance": table(["Distance moved: mean / largest", *sets], rows)}


def strangers() -> dict[str, str]:
    """None of these was trained on."""
    sounds = read_recordings(REQUEST.folder("esc10"))
    held_out = [Path(path).name.startswith(HELD_OUT_SOUNDS) for path in sounds.paths]
    sets = {
        "Blues (DEAM)": read_recordings(REQUEST.folder("deam") / "MEMD_audio"),
        "Meetings (AMI)": read_recordings(REQUEST.folder("ami")),
        "Talk shows (URDU)": read_recordings(REQUEST.folder("urdu")),
        "Acted speech (nEMO)": read_recordings(REQUEST.folder("nemo")),
        "Everyday sounds (ESC-10, fold 5)": sounds.take(np.array(held_out)),
        "Coloured noise": coloured_noises(np.linspace(0, 1, 10), np.random.default_rng(1)),
    }
    rows = []
    for name, clips in sets.items():
        moods = music.predict(clips.take(np.arange(0, len(clips), 1 + len(clips) // 100)))
        heard = moods.errors == ""
        deviation = np.sqrt(moods.covariance[heard].diagonal(axis1=1, axis2=2)).mean()
        noted = np.mean(moods.notes[heard] != "")
        rows.append([name, str(heard.sum()), f"{noted:.0%}", f"{deviation:.2f}"])
    return {"strangers": table(["", "Clips", "No confident mood", "Mean deviation"], rows)}


def speed() -> dict[str, str]:
    """The library is ten MP3s of four minutes, each linked under a hundred names."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "music")
        folder.mkdir()
        songs = [Path(name, f"{number}.mp3") for number in range(10)]
        for song, clips in zip(songs, _emotify().paths[-40:].reshape(10, 4), strict=True):
            _join_packets(clips, song)
        for number in range(1000):
            (folder / f"{number}.mp3").hardlink_to(songs[number % len(songs)])
        predict = [sys.executable, "-m", "pmer", "music", "predict", str(folder), "-o", "-"]
        fresh = os.environ | {"XDG_CACHE_HOME": name}

        def run() -> None:
            subprocess.run(predict, env=fresh, check=True, capture_output=True)

        def decode() -> None:
            for song in songs:
                with Audio(song) as audio:
                    read_excerpts(audio, np.nan, np.nan)

        seconds = {"`pmer music predict`": _cpu(run), "The same again, from the cache": _cpu(run)}
        seconds["Reading pmer's excerpts alone (from 10 songs)"] = 100 * _cpu(decode)
        few, more = (_cpu(partial(_vibenet, [*map(str, songs[:n])])) for n in (2, 10))
        seconds["vibenet (from 10 songs)"] = few + (more - few) * 998 / 8
    rows = ([name, f"{value:.0f} s"] for name, value in seconds.items())
    return {"speed": table(["1,000 songs", "Processor time"], rows)}


def _emotify() -> Recordings:
    return emotify.read(REQUEST.folder("emotify"), None)[0]


def _joined(clips: Sequence[Array]) -> list[Array]:
    """Four clips make a song, which fades out."""
    songs = [np.concatenate(clips[first : first + 4]) for first in range(0, len(clips), 4)]
    return [song * np.minimum(np.arange(len(song))[::-1] / (8 * RATE), 1) ** 3 for song in songs]


def _join_packets(clips: Array, song: Path) -> None:
    with av.open(str(song), "w") as output, av.open(clips[0]) as first:
        stream = output.add_stream_from_template(first.streams.audio[0])
        count = 0
        for clip in clips:
            with av.open(clip) as source:
                for packet in source.demux(audio=0):
                    if packet.size and packet.duration:
                        packet.stream, packet.pts, packet.dts = stream, count, count
                        count += packet.duration
                        output.mux(packet)


def _vibenet(paths: list[str]) -> list:
    if not (python := os.environ.get("VIBENET_PYTHON")):
        raise SystemExit("set VIBENET_PYTHON to a Python in which `pip install vibenet` was run")
    done = subprocess.run([python, "-c", _VIBENET, *paths], check=True, capture_output=True)
    return json.loads(done.stdout)


def _cpu(work: Callable[[], object]) -> float:
    def used() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = used()
    work()
    return used() - before


if __name__ == "__main__":
    command(__doc__, PAGE, unmet, invariance, strangers, speed)()
