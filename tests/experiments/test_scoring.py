import json
import shutil

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from tests.support import SPEECH_STAGES, pmer, read_csv, recipe, run_stages, score, write


def results(folder):
    return json.loads((folder / "results.json").read_text())


def test_speech_scores_can_be_recomputed_from_the_predictions(speech_run):
    assert "PLDA-3C" in score(speech_run).stdout
    rows = [row for row in read_csv("predictions.csv") if row["system"] == "PLDA-5C"]
    folds = [
        [r["matched"] == r["emotion"] for r in rows if r["split"] == f"fold {n}"] for n in range(3)
    ]
    table = results(speech_run)["tables"]["Accuracy (%)"]
    cell = table["all emotions"]["PLDA-5C"]
    assert cell["value"] == pytest.approx(100 * np.mean(folds), abs=1e-3)
    assert cell["interval"][0] <= cell["value"] <= cell["interval"][1]
    assert table["neutral against the rest"]["majority class"]["value"] == 80
    assert set(table["unseen emotions (anxious, happy)"]) == {"PLDA-3C", "majority class"}
    assert len(read_csv("splits.csv")) == 3 * 90


def test_music_scores_can_be_recomputed_from_the_predictions(music_run):
    score(music_run)
    distances, densities = {}, {}
    for row in read_csv("predictions.csv"):
        if row["given"] == "8":
            rated, mean, (v, a, c) = np.split(np.array(list(row.values())[4:], float), [2, 4])
            distances.setdefault(row["listener"], []).append(np.linalg.norm(rated - mean))
            densities.setdefault(row["listener"], []).append(
                multivariate_normal(mean, [[v, c], [c, a]]).logpdf(rated)
            )
    found = results(music_run)
    for name, values in (("ed_8", distances), ("ll_8", densities)):
        assert found["headline"][name] == pytest.approx(
            np.mean([*map(np.mean, values.values())]), abs=1e-3
        )
    assert set(found["tables"]["Same listener? Equal error rate (%)"]) == {
        "PLDA",
        "Euclidean",
        "offset alone",
    }


def test_the_report_is_one_file_and_exports_its_parts(music_run):
    score(music_run)
    pmer("report", "results.json", "report.html")
    page = (music_run / "report.html").read_text()
    assert page.count('src="data:image/png') == page.count("src=") == 2
    assert (music_run / "report/curves.pdf").read_bytes().startswith(b"%PDF")
    assert r"\toprule" in (music_run / "report/euclidean_distance_ed.tex").read_text()
    row = read_csv("report/euclidean_distance_ed.csv")[0]
    assert float(row["low"]) < float(row["value"]) < float(row["high"])
    assert "up to date" in pmer("report", "results.json", "report.html").stderr


def test_two_systems_are_compared_with_a_paired_interval(speech_run):
    score(speech_run)
    ours = results(speech_run)["tables"]["Accuracy (%)"]["all emotions"]
    (speech_run / "results.json").rename("plda.json")
    run_stages(SPEECH_STAGES, speech_run, "--set", "plda.method=none")
    score(speech_run, "--against", "plda.json")
    gain = results(speech_run)["tables"]["Accuracy (%): small minus small"]["all emotions"][
        "Euclidean"
    ]
    assert gain["value"] == pytest.approx(
        ours["Euclidean"]["value"] - ours["PLDA-5C"]["value"], abs=1e-3
    )
    paired = np.subtract(ours["Euclidean"]["resamples"], ours["PLDA-5C"]["resamples"])
    assert gain["interval"] == pytest.approx(np.percentile(paired, [2.5, 97.5]), abs=1e-2)


@pytest.mark.parametrize("leak", ["share the speakers synthetic004", "identical recordings"])
def test_a_leak_is_refused_unless_it_is_asked_for(speech_run, speech_corpus, leak):
    corpus = shutil.copytree(speech_corpus, speech_run / "corpus")
    header, *lines = (corpus / "manifest.csv").read_text().splitlines(keepends=True)
    split = 70 if "speakers" in leak else 75
    if split == 75:
        shutil.copy(corpus / "synthetic000/000.wav", corpus / "synthetic005/000.wav")
    parts = [
        write(corpus / f"{n}.csv", header + "".join(own))
        for n, own in enumerate((lines[:split], lines[split:]))
    ]
    pmer("prepare", "custom_speech", *parts, "data.h5", "--config", "small.toml")
    run_stages(SPEECH_STAGES, speech_run)
    assert leak in score(speech_run, status=1).stderr
    assert "inflated" in score(speech_run, "--allow-overlap").stdout


def test_a_recipe_counts_skipped_files_repeats_seeds_and_reuses_stages(speech_run, speech_corpus):
    corpus = shutil.copytree(speech_corpus, speech_run / "my corpus")
    write(corpus / "synthetic002/001.wav", "not sound")
    options = "--corpus", corpus, "--config", "small.toml", "--exp", "exp", "--nj", 1
    recipe("custom_speech", *options, "--stop-stage", 1, status=3)
    folder = speech_run / "exp/custom_speech/small"
    assert sorted(path.name for path in folder.iterdir()) == ["data.h5", "feats.h5"]
    assert (
        "of which 1 skipped" in recipe("custom_speech", *options, "--stage", 2, "--seeds", 2).stdout
    )
    cell = results(folder)["tables"]["Accuracy (%)"]["all emotions"]["PLDA-5C"]
    assert cell["seeds"] == [cell["value"], results(folder / "seed1")["headline"]["accuracy"]]
    assert (folder / "report.html").exists() and "±" in (folder / "RESULTS.md").read_text()
    before = (folder / "plda.h5").read_bytes()
    said = recipe(
        "custom_speech", *options, "--set", "plda.rank=2", "--stop-stage", 5, status=3
    ).stderr
    assert "small+plda.rank=2/vectors.h5 is up to date" in said and "plda.h5 is up" not in said
    assert (folder / "plda.h5").read_bytes() == before
    assert "0 to 7" in recipe("custom_speech", "--stage", 9, status=2).stderr
