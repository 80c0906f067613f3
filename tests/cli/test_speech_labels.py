"""Named emotions, and learning from a few labels."""

import shutil

import numpy as np
import pytest

from pmer import PmerError, load, speech
from tests.support import pmer, read_csv, voice, write, write_audio

EMOTIONS = ("neutral", "angry", "sad")
WORDS = dict(zip(EMOTIONS, ("ruhig", "wütend", "=müde"), strict=True))


@pytest.fixture
def run(here, speech_model):
    for number in range(48):
        folder = "week1" if number < 30 else "week2"
        write_audio(
            f"{folder}/{number:02}.wav", voice(number // 3 + 99 * number, EMOTIONS[number % 3])
        )

    def command(verb, *arguments, model=speech_model, status=0):
        return pmer("speech", verb, "--model", model, *arguments, status=status).stderr

    return command


def labels(path, numbers, words=WORDS):
    rows = "".join(f"{n:02},{words[EMOTIONS[n % 3]]}\n" for n in numbers)
    return write(path, f"id,emotion\n{rows}")


def share_right(path, words):
    rows = read_csv(path)
    return np.mean([r["emotion"].lstrip("'") == words[EMOTIONS[int(r["id"]) % 3]] for r in rows])


def test_predict_names_each_clip_and_places_it(run):
    run("predict", "week1", "-o", "e.csv", "--report", "e.html")
    rows, names = read_csv("e.csv"), ["angry", "anxious", "happy", "neutral", "sad"]
    assert list(rows[0]) == [
        *("id", "emotion", "confidence", *(f"p_{name}" for name in names)),
        *("valence", "arousal", "voice", "start", "end", "speaker", "path", "error"),
    ]
    assert share_right("e.csv", {name: name for name in EMOTIONS}) > 0.85
    for row in rows:
        assert sum(float(row[f"p_{name}"]) for name in names) == pytest.approx(1, abs=1e-4)
        assert row["confidence"] == row[f"p_{row['emotion']}"]
    angry, sad = ([float(rows[n][axis]) for axis in ("valence", "arousal")] for n in (1, 2))
    assert angry[0] < 0 < angry[1] and max(sad) < 0


def test_one_clip_is_enough(run):
    run("predict", "week1/01.wav", "-o", "e.csv")
    assert [row["emotion"] for row in read_csv("e.csv")] == ["angry"]


def test_new_words_name_the_groups_and_have_a_place(run):
    run("predict", "week1", "--labels", labels("l.csv", range(12)), "-o", "e.csv")
    assert share_right("e.csv", WORDS) > 0.9 and float(read_csv("e.csv")[1]["arousal"]) > 0.2
    run("cluster", "week1", "--labels", "l.csv", "-o", "c.csv")
    assert [row["emotion_hint"] for row in read_csv("c.csv")[:2]] == ["ruhig", "wütend"]


def test_a_partly_filled_column_is_used_and_a_full_one_is_not(run):
    def table(count):
        rows = (f"week1/{n:02}.wav,{'odd' * (n < count)}\n" for n in range(30))
        return write(f"{count}.csv", "path,emotion\n" + "".join(rows))

    def odd(*arguments):
        run("predict", *arguments, "-o", "e.csv")
        return [row["emotion"] == "odd" for row in read_csv("e.csv")]

    assert odd(table(2))[:2] == [True, True] and not any(odd(table(30)))
    assert all(odd("30.csv", "--labels", "30.csv"))


def test_an_adapted_model_carries_its_names_and_can_be_added_to(run):
    run("adapt", labels("a.csv", range(9)), "week1", "-o", "m.h5")
    run("adapt", labels("b.csv", range(9, 18)), "week1", "-o", "m.h5", model="m.h5")
    run("adapt", labels("all.csv", range(18)), "week1", "-o", "once.h5")
    shutil.rmtree("week1")
    for name in ("m", "once"):
        run("predict", "week2", "-o", f"{name}.csv", model=f"{name}.h5")
    assert read_csv("m.csv") == read_csv("once.csv") and share_right("m.csv", WORDS) > 0.85
    assert "wütend 6" in pmer("info", "m.h5").stdout and len(load("m.h5").labels.ids) == 18


def test_stored_labels_follow_a_renamed_clip(run, here):
    run("adapt", write("l.csv", "id,emotion\n01,odd\n02,sad\n"), "week1", "-o", "m.h5")
    (here / "week1/01.wav").rename(here / "week1/renamed.wav")
    found = speech.predict("week1", "m.h5")
    assert (found.emotions[-1], found.confidence[-1], found.given.sum()) == ("odd", 1, 2)


def test_labels_are_never_lost(run, speech_model):
    run("adapt", labels("old.csv", range(3)), "week1", "-o", "m.h5")
    run("adapt", write("new.csv", "id,emotion\n01,odd\n"), "week1", "-o", "m.h5", model="m.h5")
    assert "would be lost" in run("adapt", "old.csv", "week1", "-o", "m.h5", status=1)
    assert "also an input" in run("adapt", "old.csv", "week1", "-o", speech_model, status=1)
    assert "also an input" in run(
        "predict", "week1", "--labels", "old.csv", "-o", "old.csv", status=1
    )
    assert "odd" in load("m.h5").labels.emotions


def test_a_filled_in_suggestion_is_a_table_of_labels_and_is_kept(run, here):
    run("suggest", "week1", "-n", 5, "--labels", labels("l.csv", range(20)), "-o", "ask.csv")
    asked = [row["id"] for row in read_csv("ask.csv")]
    assert len(set(asked)) == 5 and min(asked) >= "20"
    write("ask.csv", (here / "ask.csv").read_text().replace(",,", ",odd,", 3))
    assert "--force" in run("suggest", "week1", "-o", "ask.csv", status=1)
    run("predict", "week1", "--labels", "ask.csv", "-o", "e.csv")
    sure = {row["id"] for row in read_csv("e.csv") if row["p_odd"] == "1.0"}
    assert set(asked[:3]) <= sure


def test_a_span_labels_the_turn_that_it_overlaps(run):
    pause = np.random.default_rng(0).normal(0, 3e-4, 16000)
    parts = [np.concatenate([voice(7 * n, EMOTIONS[n % 3], 2), pause]) for n in range(12)]
    write_audio("talks/a.wav", np.concatenate(parts))
    write("l.csv", "path,start,end,emotion\ntalks/a.wav,0:09.2,0:10.9,odd\nweek1/01.wav,,,sad\n")
    said = run("predict", "talks", "--labels", "l.csv", "-o", "e.csv", "--textgrid", "grids")
    given = [row for row in read_csv("e.csv") if row["p_odd"] == "1.0"]
    assert [round(float(row["start"])) for row in given] == [9] and "other recordings" in said
    assert "line 3" in run("adapt", "l.csv", "talks", "-o", "m.h5", status=1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,emotion\n01,sad\n1,sad\n", "line 3: 1 is no clip"),
        ("id,mood of it\n01,sad\n", "no column emotion"),
        ("id,emotion,confidence,p_sad\n01,sad,1,1\n", "holds predictions"),
    ],
)
def test_bad_labels_are_refused_by_line(run, text, cause):
    assert cause in run("predict", "week1", "--labels", write("l.csv", text), "-o", "-", status=1)


def test_in_python(run, speech_model):
    asked = speech.suggest("week1", speech_model, count=9).suggested
    given = {name: WORDS[EMOTIONS[int(name) % 3]] for name in asked}
    mine = speech.adapt(given | {"00": None}, "week1", speech_model)
    assert sorted(mine.labels.ids) == sorted(set(asked) - {"00"})
    assert set(given.values()) <= set(speech.predict("week2", mine).names)
    with pytest.raises(PmerError, match="no clip's id"):
        speech.predict("week1", speech_model, labels={"nothing": "sad"})
    with pytest.raises(PmerError, match="whole number"):
        speech.suggest("week1", speech_model, count=-1)


def test_the_papers_models_only_cluster(run, speech_corpus):
    pmer("speech", "train", speech_corpus / "manifest.csv", "--config", "paper", "-o", "p.h5")
    assert "only cluster" in run("predict", "week1", "-o", "-", model="p.h5", status=1)
