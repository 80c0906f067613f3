import io
import shutil

import numpy as np
import pytest
import soundfile

from pmer.data.sources import read_recordings
from pmer.errors import PmerError, UsageError, WriteError
from pmer.io.columns import columns
from pmer.pages import store
from pmer.pages.learning import LearningSession
from pmer.pages.store import RatingFile
from pmer.parallel import Workers
from tests.pages.support import Page
from tests.support import pmer, read_csv, write


@pytest.fixture
def start(songs, music_model, here):
    def learning(listener=None, scale=None):
        ratings = RatingFile(here / "mine.csv", scale, False)
        return Page(
            LearningSession(read_recordings(songs), ratings, listener, music_model, Workers(1))
        )

    return learning


def test_ratings_are_on_disk_and_a_restart_resumes(start, songs, music_model):
    page = start()
    before = page.state["map"]
    assert before[page.state["current"]["key"]] is None and before.count(None) == 1
    first = page.rate()
    (row,) = read_csv("mine.csv")
    assert (row["song"], row["listener"], row["valence"], row["arousal"]) == (
        first["name"],
        "me",
        "0.5",
        "-0.25",
    )
    assert sum(a != b for a, b in zip(before, page.state["map"], strict=True)) > 6
    assert start().state == page.state | {"undo": None, "version": 0}
    suggested = pmer(
        "music", "suggest", songs, "--model", music_model, "--ratings", "mine.csv", "-n", 1
    )
    assert suggested.stdout.splitlines()[1].startswith(page.state["current"]["name"])


def test_move_skip_and_undo(start):
    page = start()
    first = page.rate()
    second = page.state["current"]
    page.rate(-1.0, 1.0, first["key"])
    assert [row["valence"] for row in read_csv("mine.csv")] == ["-1.0"] and page.state[
        "current"
    ] == second
    page.post("skip", item=second["key"])
    assert page.state["current"] not in (first, second)
    page.post("undo")
    assert page.state["current"] == second
    page.post("undo")
    assert [row["valence"] for row in read_csv("mine.csv")] == ["0.5"]
    page.post("undo")
    assert read_csv("mine.csv") == [] and page.state["current"] == first


def test_a_rating_follows_its_audio_and_not_its_name(start, songs, music_corpus, music_model):
    name = start().rate()["name"]
    (songs / f"{name}.wav").rename(songs / "renamed.wav")
    shutil.copy(music_corpus / "audio/synthetic0039.wav", songs / f"{name}.wav")
    assert [each["name"] for each in start().state["answers"]] == ["renamed"]
    pmer("music", "adapt", "mine.csv", songs, "--model", music_model, "-o", "mine.h5")
    assert "songs: renamed" in pmer("info", "mine.h5").stdout
    (songs / "renamed.wav").unlink()
    assert "other audio" in pmer("music", "adapt", "mine.csv", songs, "-o", "x.h5", status=1).stderr
    page = start()
    assert page.state["answers"] == []
    page.rate(item=int(name[1:]))
    assert len(read_csv("mine.csv")) == 2


def test_a_users_own_rows_and_columns_are_kept(start, here):
    write("mine.csv", "song;listener;valence;arousal;note\ns01;bob;7,5;2;loud\ns02;ann;9;1;\n")
    page, rival = start("Ann ", (1, 9)), start("cat", (1, 9))
    assert page.state["answers"] == [{"key": 2, "name": "s02", "point": [1, -1]}]
    rival.rate()
    page.rate()
    rows = read_csv("mine.csv")
    assert [row["listener"] for row in rows] == ["bob", "ann", "cat", "ann"]
    assert (rows[0]["valence"], rows[0]["scale_high"], rows[0]["note"]) == ("7.5", "9.0", "loud")
    assert [path.read_text()[:14] for path in here.glob("mine.csv.*.bak")] == ["song;listener;"]


def test_a_failed_write_is_not_confirmed(start, monkeypatch):
    def full(*_):
        raise WriteError("cannot write mine.csv: No space left on device")

    page = start()
    monkeypatch.setattr(store, "write_table", full)
    response = page.send("rate", item=0, valence=0, arousal=0)
    assert response.status_code == 500 and "No space" in response.json["error"]
    assert page.client.get("/secret/state").json["state"] == page.state


def test_only_this_page_can_write_and_only_listed_songs_are_served(start, here):
    client, rating = start().client, {"item": 0, "valence": 0, "arousal": 0, "version": 0}
    refused = [
        client.post("/rate", json=rating),
        client.post("/secret/rate", json=rating, headers={"Origin": "http://localhost:9"}),
        client.post("/secret/rate", json=rating, headers={"Host": "site.invalid"}),
        client.post("/secret/rate", data=rating),
        client.post("/secret/rate", json=rating | {"valence": 2}),
        client.post("/secret/rate", json=rating | {"valence": float("nan")}),
        client.post("/secret/rate", json=rating | {"item": -1}),
        client.get("/secret/audio/12"),
        client.get("/secret/../server.py"),
        client.get("/"),
    ]
    assert all(400 <= response.status_code < 500 for response in refused)
    assert not (here / "mine.csv").exists()
    assert soundfile.info(io.BytesIO(client.get("/secret/audio/0").data)).duration == pytest.approx(
        4
    )


def test_undo_names_its_song_and_can_be_redone(start):
    page = start()
    first = page.rate()
    rows, second = read_csv("mine.csv"), page.state["current"]
    assert page.post("undo") == f"Undid the rating of {first['name']}."
    assert read_csv("mine.csv") == [] and page.state["current"] == first
    page.post("redo")
    assert read_csv("mine.csv") == rows and page.state["current"] == second
    page.post("undo")
    page.rate(-0.5)
    assert page.state["redo"] is None


def test_undo_keeps_a_rating_that_another_run_made_since(start):
    page = start()
    song = page.rate(0.1)["key"]
    start().rate(0.9, item=song)
    assert "Kept a newer answer" in page.post("undo")
    assert [row["valence"] for row in read_csv("mine.csv")] == ["0.9"]


def test_a_rating_can_be_removed_after_a_restart(start):
    song = start().rate()["key"]
    rows, page = read_csv("mine.csv"), start()
    page.post("remove", item=song)
    assert read_csv("mine.csv") == []
    page.post("undo")
    assert read_csv("mine.csv") == rows


def test_any_history_is_undone_and_redone_exactly(start):
    page, rng, seen = start(), np.random.default_rng(0), []

    def snapshot():
        rows = sorted(tuple(row.values()) for row in read_csv("mine.csv"))
        return rows, page.state["current"], page.state["skipped"]

    page.rate()
    for action in rng.choice(["rate", "rate", "skip", "remove"], 20):
        seen.append(snapshot())
        page.post(action, item=int(rng.integers(6)), valence=rng.uniform(-1, 1), arousal=0)
    seen.append(snapshot())
    for action, states in (("undo", seen[-2::-1]), ("redo", seen[1:])):
        for state in states:
            page.post(action)
            assert snapshot() == state


def test_unanswered_rows_and_other_column_names_survive(start):
    write("mine.csv", "Stimulus,participant,valence,arousal\ns01,ann,NA,NA\n,ann,,\ns02,ann,9,1\n")
    page = start(scale=(1, 9))
    assert page.state["progress"] == "ann: 1 of 12 rated"
    page.rate(item=3)
    assert [row["song"] for row in read_csv("mine.csv")] == ["s01", "", "s02", "s03"]


def test_an_unknown_column_of_listeners_is_not_taken_for_one_listener(start):
    write("mine.csv", "song,who,valence,arousal\ns01,ann,1,1\ns01,bob,9,9\n")
    with pytest.raises(PmerError, match="listener=who"):
        start(scale=(1, 9))
    with columns(listener="who"):
        page = start("bob", (1, 9))
    page.rate(item=1)
    assert [row["listener"] for row in read_csv("mine.csv")] == ["ann", "bob"]


def test_a_blank_listener_and_a_workbook_are_refused(start, here):
    with pytest.raises(UsageError, match="blank"):
        start(" ")
    with pytest.raises(PmerError, match="save it as CSV"):
        RatingFile(here / "mine.xlsx", None, False)
