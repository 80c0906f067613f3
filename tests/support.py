"""What several test files share."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import soundfile
from click.testing import CliRunner

from pmer.cli import main
from pmer.experiments.corpora import synthetic

ROOT = Path(__file__).parent.parent
REAL_DATA = Path(os.environ["PMER_DATA"]).resolve() if os.environ.get("PMER_DATA") else None
SOUNDTRACKS_AUDIO = os.environ.get("PMER_SOUNDTRACKS_AUDIO")
PROGRAM = [sys.executable, "-m", "pmer"]

SPEECH_STAGES = {
    "extract-features": "data feats",
    "train-ubm": "data feats ubm",
    "extract-supervectors": "data feats ubm vectors",
    "train-plda": "vectors plda",
    "cluster": "vectors plda clusters",
}
MUSIC_STAGES = {
    "extract-features": "data feats",
    "train-ubm": "data feats ubm",
    "train-aeg": "data feats ubm aeg",
    "adapt": "data feats aeg adapted",
    "extract-supervectors": "data feats aeg vectors",
    "train-plda": "vectors plda",
    "cluster": "vectors plda clusters",
}


def pmer(*arguments, status=0):
    """Run the command line in this process. Any exception but an exit fails the test."""
    result = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def process(*command, status=0, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def recipe(name, *arguments, status=0):
    environment = os.environ | {"PMER": str(Path(sys.executable).with_name("pmer"))}
    return process(ROOT / "recipes" / name / "run.sh", *arguments, status=status, env=environment)


def stage_arguments(stages, name, folder):
    return [name, *(folder / f"{each}.h5" for each in stages[name].split())]


def run_stages(stages, folder, *options):
    """Stages 1 to 6, after `prepare` has written folder/data.h5. Returns what they said."""
    return [pmer(*stage_arguments(stages, name, folder), *options).stderr for name in stages]


def score(folder, *options, status=0):
    archives = [path for path in folder.glob("*.h5") if path.stem not in ("ubm", "aeg")]
    return pmer("score", *archives, folder / "results.json", *options, status=status)


def read_csv(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, "utf-8")
    return Path(path)


def voice(seed=0, emotion="neutral", seconds=1.2):
    return synthetic.utterance(seed % 7, emotion, np.random.default_rng(seed), seconds)


def write_audio(path, samples, rate=16000, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **options)
    return Path(path)


def encode(path, samples, rate=16000, codec="aac", options=None, title=None, quality=None):
    """Through FFmpeg, for what libsndfile does not write."""
    with av.open(str(path), "w", options=options) as container:
        if title:
            container.metadata["title"] = title
        stream = container.add_stream(codec, rate, layout="mono")
        if quality:
            stream.codec_context.qscale = True
            stream.codec_context.global_quality = 118 * quality
        frame = av.AudioFrame.from_ndarray(np.float32(samples)[None], "fltp", "mono")
        frame.rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return Path(path)
