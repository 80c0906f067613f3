"""What pmer promises on the real corpora. These need $PMER_DATA."""

import json
from pathlib import Path

import pytest

from tests.support import MUSIC_STAGES, SOUNDTRACKS_AUDIO, SPEECH_STAGES, pmer, run_stages, score


@pytest.fixture
def run(real_data, tmp_path):
    def experiment(name, config, *changes):
        stages = MUSIC_STAGES if name in ("deam", "soundtracks") else SPEECH_STAGES
        folder, settings = (
            tmp_path / config,
            [f"--set={each}" for each in ("trials.resamples=0", *changes)],
        )
        audio = ["--audio", SOUNDTRACKS_AUDIO] if name == "soundtracks" else []
        corpus = real_data if "_" in name else real_data / name
        pmer("prepare", name, corpus, folder / "data.h5", "--config", config, *settings, *audio)
        run_stages(stages, folder)
        score(folder)
        tables = json.loads((folder / "results.json").read_text())["tables"]
        return {
            (title, row, column): cell["value"]
            for title, rows in tables.items()
            for row, cells in rows.items()
            for column, cell in cells.items()
        }

    return experiment


@pytest.mark.parametrize(("name", "least"), [("emodb", 60), ("ravdess", 52)])
def test_plda_beats_the_euclidean_baseline(run, name, least):
    found = run(name, "paper")
    plda, baseline = (
        found["Matched accuracy (%)", "all emotions", each] for each in ("PLDA-5C", "Euclidean")
    )
    assert plda >= least and plda >= baseline + 15


@pytest.mark.parametrize(
    ("name", "unknown", "known"),
    [
        ("emodb", 83, 88),
        ("ravdess", 73, 78),
        ("nemo", 62, 72),
        ("emodb_ravdess", 44, 50),
        ("emodb_nemo", 48, 58),
    ],
)
def test_the_default_speech_system(run, name, unknown, known):
    """Three points are allowed for a seed, or another processor's rounding."""
    found = run(name, "default")
    assert found["Matched accuracy (%)", "all emotions", "PLDA-5C"] >= unknown - 3
    assert found["Matched accuracy (%)", "all emotions, speakers known", "PLDA-5C"] >= known - 3


def test_deam(run):
    paper, default = run("deam", "paper"), run("deam", "default", "curves.rivals=[]")
    ed, ll = "Euclidean distance (ED)", "Log-likelihood (LL)"
    assert paper[ed, "16 ratings", "maplr"] <= paper[ed, "16 ratings", "map"] - 0.01
    assert paper[ed, "4 ratings", "maplr"] <= paper[ed, "4 ratings", "mllr"] - 0.01
    assert paper[ed, "60 ratings", "maplr"] <= 0.52
    assert default[ed, "8 ratings", "bayes"] <= paper[ed, "60 ratings", "maplr"]
    assert default[ll, "8 ratings", "bayes"] >= paper[ll, "60 ratings", "maplr"]
    for count in (4, 8, 60):
        assert (
            87 <= default["Ratings inside the 90% ellipse (%)", f"{count} ratings", "bayes"] <= 93
        )


@pytest.mark.skipif(
    not Path(SOUNDTRACKS_AUDIO or "?").is_dir(), reason="needs $PMER_SOUNDTRACKS_AUDIO"
)
def test_soundtracks(run):
    found = run("soundtracks", "default")
    assert found["Background model on unseen songs", "pooled folds", "valence R²"] >= 0.64
    assert found["Background model on unseen songs", "pooled folds", "arousal R²"] >= 0.75
