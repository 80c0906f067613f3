import json
import shutil

import numpy as np
import pytest
import soundfile
from scipy.stats import multivariate_normal
from sklearn.metrics import accuracy_score, f1_score, recall_score

from pmer.experiments.scoring.results import Results
from pmer.experiments.scoring.trials import CONDITIONS
from tests.support import SPEECH_STAGES, pmer, read_csv, recipe, run_stages, score, write

ACCURACY = "Matched accuracy (%)"


def manifest(corpus):
    """Its lines, with absolute paths."""
    header, *lines = (corpus / "manifest.csv").read_text().splitlines(keepends=True)
    return [header, *(f"{corpus}/{line}" for line in lines)]


def results(folder):
    return json.loads((folder / "results.json").read_text())


def test_speech_scores_can_be_recomputed_from_the_predictions(speech_run):
    assert "PLDA-3C" in score(speech_run).stdout
    rows = [row for row in read_csv("predictions.csv") if row["system"] == "PLDA-5C"]
    folds = [
        [r["matched"] == r["emotion"] for r in rows if r["split"] == f"fold {n}"] for n in range(3)
    ]
    table = results(speech_run)["tables"][ACCURACY]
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


def test_matched_figures_have_their_chance_level_and_the_number_scored(speech_run, speech_corpus):
    header, *lines = manifest(speech_corpus)
    write("train.csv", header + "".join(lines[:60]))
    write("test.csv", header + "".join(lines[60:]))
    pmer("prepare", "custom_speech", "train.csv", "test.csv", "data.h5", "--config", "small.toml")
    run_stages(SPEECH_STAGES, speech_run)
    score(speech_run)
    found = Results.read(speech_run / "results.json")
    assert found.remarks()[0] == "90 recordings, of which 0 skipped and 30 scored."
    matched = [
        entry
        for (title, _, column), entry in found.cells()
        if title.startswith("Matched") and column != "majority class"
    ]
    assert len(matched) > 50 and all(20 <= entry["chance"] < 90 for entry in matched)
    assert 35 < matched[0]["chance"] < 45  # one in five would be 20


@pytest.mark.parametrize("protocol", ["by speaker", "across corpora"])
def test_supervised_figures_are_those_of_the_predict_command(here, speech_corpus, protocol):
    header, *lines = manifest(speech_corpus)
    rng = np.random.default_rng(0)  # wrong labels, so that the scores differ from each other
    test = [line.replace("happy", "sad") if rng.random() < 0.6 else line for line in lines[60:]]
    write("train.csv", header + "".join(lines[:60]))
    write("test.csv", header + "".join(test))
    write("all.csv", header + "".join(lines[30:60] + test))
    options = "--set", "ubm.components=4", "--set", "trials.resamples=0"
    by_speaker = protocol == "by speaker"
    sources = (
        ["all.csv", "--set", "splits.by_speaker=true"] if by_speaker else ["train.csv", "test.csv"]
    )
    pmer("prepare", "custom_speech", *sources, "data.h5", *options)
    run_stages(SPEECH_STAGES, here)
    score(here)
    tables, everything = results(here)["tables"], read_csv("supervised.csv")
    for condition in reversed(CONDITIONS):
        rows = [row for row in everything if row["condition"] == condition]
        truth, named = ([row[key] for row in rows] for key in ("emotion", "predicted"))
        for title, reference in (
            ("unweighted recall", recall_score(truth, named, average="macro")),
            ("macro F1", f1_score(truth, named, average="macro")),
            ("accuracy", accuracy_score(truth, named)),
        ):
            cell = tables[f"Supervised {title} (%)"][condition]["PLDA-5C"]
            assert cell["value"] == pytest.approx(100 * reference, abs=1e-3) and reference < 1
            assert 15 < cell["chance"] < 25 and cell["interval"]
    speakers = [row for row in read_csv("speakers.csv") if row["condition"] == condition]
    assert [row["clips"] for row in speakers] == ["15"] * (4 if by_speaker else 2)
    assert len({row["split"] for row in speakers}) == (4 if by_speaker else 1)
    if not by_speaker:
        pmer("speech", "train", "train.csv", "-o", "model.h5", *options)
        files = [line.split(",")[0] for line in test]
        for condition, given in (("with the set", files), ("each clip alone", files[:1])):
            pmer("speech", "predict", *given, "--model", "model.h5", "-o", "out.csv")
            ours = [row for row in everything if row["condition"] == condition]
            for row, theirs in zip(ours, read_csv("out.csv"), strict=False):
                assert row["predicted"] == theirs["emotion"]
                assert float(row["confidence"]) == pytest.approx(
                    float(theirs["confidence"]), abs=2e-3
                )


def test_a_recipe_compares_two_named_systems(speech_run, speech_corpus):
    write("plain.toml", (speech_run / "small.toml").read_text() + 'plda.method = "none"')
    options = "--corpus", speech_corpus, "--config", "small.toml", "--exp", "exp", "--nj", 1
    recipe("custom_speech", *options, "--against", "plain.toml")
    ours, theirs = (
        results(speech_run / "exp/custom_speech" / n)["tables"] for n in ("small", "plain")
    )
    gain = ours[f"{ACCURACY}: small minus plain"]["all emotions"]["PLDA-5C minus Euclidean"]
    own, other = ours[ACCURACY]["all emotions"]["PLDA-5C"], theirs[ACCURACY]["all emotions"]
    assert gain["value"] == pytest.approx(own["value"] - other["Euclidean"]["value"], abs=1e-3)
    low, high = gain["interval"]
    assert low < gain["value"] < high and (gain["p"] < 0.05) == (low * high > 0)


def test_runs_pair_by_their_audio_whatever_its_ids(speech_run, speech_corpus):
    header, *lines = manifest(speech_corpus)
    write("train.csv", header + "".join(lines[:45]))
    renamed = [
        f"clip{99 - n},{line.replace(',synthetic003', ',zed')}" for n, line in enumerate(lines[45:])
    ]
    tests = {
        "a": header + "".join(lines[45:]),
        "b": "id," + header + "".join(renamed),
        "c": header + "".join(lines[46:]),
    }
    for name, text in tests.items():
        test = write(f"{name}.csv", text)
        pmer(
            "prepare",
            "custom_speech",
            "train.csv",
            test,
            f"{name}/data.h5",
            "--config",
            "small.toml",
        )
        run_stages(SPEECH_STAGES, speech_run / name)
    score(speech_run / "a")
    score(speech_run / "b", "--against", "a/results.json")
    table = results(speech_run / "b")["tables"][f"{ACCURACY}: this run minus a/results.json"]
    assert table["all emotions"]["PLDA-5C"] == {"value": 0, "interval": [0, 0], "p": 1}
    refused = score(speech_run / "c", "--against", "a/results.json", status=1)
    assert "another test set" in refused.stderr


@pytest.mark.parametrize("leak", ["share the speakers synthetic004", "copies of one recording"])
def test_a_leak_is_refused_unless_it_is_asked_for(speech_run, speech_corpus, leak):
    corpus = shutil.copytree(speech_corpus, speech_run / "corpus")
    header, *lines = manifest(corpus)
    split = 70 if "speakers" in leak else 75
    if split == 75:
        samples, rate = soundfile.read(corpus / "synthetic000/000.wav")
        soundfile.write(corpus / "synthetic005/000.wav", 0.5 * samples[1:], rate)
    write("train.csv", header + "".join(lines[:split]))
    write("test.csv", header + "".join(lines[split:]))
    options = "--corpus", "train.csv", "--corpus", "test.csv", "--exp", "exp"
    assert leak in recipe("custom_speech", *options, status=1).stderr
    assert not list(speech_run.glob("exp/**/*.h5"))

    prepare = "prepare", "custom_speech", "train.csv", "test.csv", "data.h5"
    assert leak in pmer(*prepare, "--config", "small.toml").stderr
    run_stages(SPEECH_STAGES, speech_run)
    assert leak in score(speech_run, status=1).stderr
    assert "inflated" in score(speech_run, "--allow-overlap").stdout


def test_a_second_corpus_gets_a_folder_of_its_own(here, speech_corpus):
    header, *lines = manifest(speech_corpus)
    write("first.csv", header + "".join(lines))
    write("second.csv", header + "".join(lines[15:]))

    def prepare(corpus):
        said = recipe("custom_speech", "--corpus", corpus, "--exp", "exp", "--stop-stage", 0).stderr
        return said, sorted(here.glob("exp/*/default/data.h5"))

    first = prepare("first.csv")[1][0]
    before = first.read_bytes()
    said, both = prepare("second.csv")
    assert "another corpus" in said and len(both) == 2 and first.read_bytes() == before
    for again in (here / "first.csv", "./second.csv"):
        said, found = prepare(again)
        assert "up to date" in said and found == both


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
    cell = results(folder)["tables"][ACCURACY]["all emotions"]["PLDA-5C"]
    assert cell["seeds"] == [cell["value"], results(folder / "seed1")["headline"]["accuracy"]]
    assert (folder / "report.html").exists() and "±" in (folder / "RESULTS.md").read_text()
    before = (folder / "plda.h5").read_bytes()
    said = recipe(
        "custom_speech", *options, "--set", "plda.rank=2", "--stop-stage", 5, status=3
    ).stderr
    assert "small+plda.rank=2/vectors.h5 is up to date" in said and "plda.h5 is up" not in said
    assert (folder / "plda.h5").read_bytes() == before
    assert "0 to 7" in recipe("custom_speech", "--stage", 9, status=2).stderr
