"""What pmer promises on the real corpora. These need $PMER_DATA."""

import json
import re
from pathlib import Path

import pytest

from tests.support import (
    MUSIC_STAGES,
    ROOT,
    SOUNDTRACKS_AUDIO,
    SPEECH_STAGES,
    pmer,
    run_stages,
    score,
)

ACCURACY = "Matched accuracy (%)"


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


def published(name, config, row):
    """The figures in the first such row of the recipe's RESULTS.md."""
    section = (ROOT / "recipes" / name / "RESULTS.md").read_text().split(f"--config {config}`")[1]
    cells = re.search(rf"(?m)^\| {row} \| (.*) \|$", section)[1].split(" | ")
    return [float(re.match(r"-?[\d.]+", cell)[0]) for cell in cells]


@pytest.mark.parametrize(("name", "slack"), [("emodb", 8), ("ravdess", 4)])
def test_plda_beats_the_euclidean_baseline(run, name, slack):
    """The slack is two deviations over seeds: another processor's rounding acts as a seed does."""
    found = run(name, "paper")
    plda, baseline = (found[ACCURACY, "all emotions", each] for each in ("PLDA-5C", "Euclidean"))
    assert plda >= published(name, "paper", "all emotions")[0] - slack
    assert plda >= baseline + 20


@pytest.mark.parametrize("name", ["emodb", "ravdess", "nemo", "emodb_ravdess", "emodb_nemo"])
def test_the_default_speech_system_reaches_its_published_figures(run, name):
    found, slack = run(name, "default"), 5 if "_" in name else 3
    for row in ("all emotions", "all emotions, speakers known", "all emotions, k estimated"):
        assert found[ACCURACY, row, "PLDA-5C"] >= published(name, "default", row)[0] - slack, row


def test_deam(run):
    paper, default = run("deam", "paper"), run("deam", "default", "curves.rivals=[]")
    ed, ll = "Euclidean distance (ED)", "Log-likelihood (LL)"
    assert paper[ed, "16 ratings", "maplr"] <= paper[ed, "16 ratings", "map"] - 0.01
    assert paper[ed, "4 ratings", "maplr"] <= paper[ed, "4 ratings", "mllr"] - 0.01
    for config, found, method in (("paper", paper, "maplr"), ("default", default, "bayes")):
        for row in ("8 ratings", "60 ratings"):
            assert found[ed, row, method] <= published("deam", config, row)[0] + 0.008
    assert default["Known songs: " + ed, "8 ratings", "bayes"] <= 0.485
    same_listener = default["Same listener? Equal error rate (%)", "PLDA", "same campaign"]
    assert same_listener <= published("deam", "default", "PLDA")[0] + 3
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
    least = published("soundtracks", "default", "pooled folds")
    for column, value in zip(("valence R²", "arousal R²"), least, strict=False):
        assert found["Background model on unseen songs", "pooled folds", column] >= value - 0.02
