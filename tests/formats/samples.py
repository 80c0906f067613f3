"""Writes one small archive of each kind: python -m tests.formats.samples NEW_FOLDER

Run it once for each new format version. The folders of released versions never change.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import kaldiio
import numpy as np

import pmer
from pmer.experiments.corpora.synthetic import song
from pmer.io.tables import write_table
from tests import support
from tests.support import MUSIC_STAGES, SPEECH_STAGES, run_stages, voice, write

EMOTIONS = ["neutral", "angry", "sad"] * 6
VECTORS = np.random.default_rng(0).normal(size=(24, 3))
SMALL = """ubm.components = 2
acoustic.vector_components = 2
trials.resamples = 2
splits = {repeats = 1, set_size = 2}
"""


def clips():
    return {f"{n:02}": pmer.Sound(voice(n, name), 16000) for n, name in enumerate(EMOTIONS)}


def songs():
    rng = np.random.default_rng(0)
    return {
        f"{n:02}": pmer.Sound(song(*np.tanh(row[:2]), rng), 16000)
        for n, row in enumerate(VECTORS[:9])
    }


def answers(folder):
    """What the stored models say. From audio, this also pins what their features mean."""
    adapted = folder / "adapted-speech-model.h5"
    taught = pmer.speech.predict(clips(), adapted) if adapted.exists() else None
    return {
        **({"adapted": taught.probabilities.argmax(axis=1).tolist()} if taught else {}),
        "speech": pmer.speech.cluster(clips(), folder / "speech-model.h5", k=3).labels.tolist(),
        "music": pmer.music.predict(VECTORS, folder / "music-model.h5").mean.tolist(),
        "listener": pmer.music.predict(songs(), folder / "listener-model.h5").mean.tolist(),
    }


def write_samples(folder, scratch):
    rng, config = np.random.default_rng(0), write(scratch / "small.toml", SMALL)
    frames = {f"{n:02}": rng.normal(n % 3, 1, (8, 2)) for n in range(18)}
    kaldiio.save_ark(str(scratch / "frames.ark"), frames)
    write(scratch / "utt2spk", "".join(f"{name} s{int(name) // 6}\n" for name in frames))
    write(scratch / "utt2emo", "".join(f"{name} {EMOTIONS[int(name)]}\n" for name in frames))
    write_table(
        scratch / "songs.csv",
        ["song", *"abc"],
        ([f"{n:02}", *row] for n, row in enumerate(VECTORS)),
    )
    ratings = [
        (f"{n:02}", *np.tanh(row[:2] + rng.normal(0, 0.3, 2)), who)
        for n, row in enumerate(VECTORS)
        for who in "wxyz"
    ]
    write_table(scratch / "ratings.csv", ["song", "valence", "arousal", "listener"], ratings)
    for task, stages, source, kept in (
        ("speech", SPEECH_STAGES, [scratch / "frames.ark"], "data feats ubm vectors plda clusters"),
        (
            "music",
            MUSIC_STAGES,
            [scratch, "--scale", -1, 1],
            "data feats aeg adapted vectors plda clusters",
        ),
    ):
        support.pmer(
            "prepare", f"custom_{task}", *source, scratch / task / "data.h5", "--config", config
        )
        run_stages(stages, scratch / task)
        for name in kept.split():
            shutil.copy(scratch / task / f"{name}.h5", folder / f"{task}-{name}.h5")
    pmer.speech.train(
        clips(), emotions=EMOTIONS, speakers=[f"{n // 6}" for n in range(18)], config=config
    ).save(folder / "speech-model.h5")
    labels = {"00": "neutral", "02": "müde", "05": "müde"}
    adapted = pmer.speech.adapt(labels, clips(), folder / "speech-model.h5")
    adapted.save(folder / "adapted-speech-model.h5")
    pmer.music.train(
        ratings, VECTORS, scale=(-1, 1), config=write(config, f'base = "paper"\n{SMALL}')
    ).save(folder / "music-model.h5")
    background = pmer.music.train(ratings[:36], songs(), scale=(-1, 1))
    pmer.music.adapt([("00", 1, 1, "müde")], songs(), background, scale=(-1, 1)).save(
        folder / "listener-model.h5"
    )
    write(folder / "answers.json", json.dumps(answers(folder)))


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        write_samples(Path(sys.argv[1]), Path(scratch))
