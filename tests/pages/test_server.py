import io
import shutil

import pytest
import soundfile

from pmer.data.sources import read_recordings
from pmer.errors import PmerError, WriteError
from pmer.pages import store
from pmer.pages.learning import LearningSession
from pmer.pages.server import create_app
from pmer.pages.store import RatingFile
from pmer.pages.study import StudySession
from pmer.parallel import Workers
from tests.support import pmer, read_csv, write


class Page:
    def __init__(self, session):
        self.client = create_app(session, "secret").test_client()
        self.state = self.client.get("/secret/state").json

    def post(self, action, **body):
        response = self.client.post(f"/secret/{action}", json=body)
        assert response.status_code == 200, response.json
        self.state = response.json

    def rate(self, valence=0.5, arousal=-0.25, item=None):
        current = self.state["current"]
        self.post(
            "rate", item=current["item"] if item is None else item, valence=valence, arousal=arousal
        )
        return current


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
    assert before[page.state["current"]["item"]] is None and before.count(None) == 1
    first = page.rate()
    (row,) = read_csv("mine.csv")
    assert (row["song"], row["listener"], row["valence"], row["arousal"]) == (
        first["name"],
        "me",
        "0.5",
        "-0.25",
    )
    assert sum(a != b for a, b in zip(before, page.state["map"], strict=True)) > 6
    assert start().state == page.state | {"can_undo": False}
    suggested = pmer(
        "music", "suggest", songs, "--model", music_model, "--ratings", "mine.csv", "-n", 1
    )
    assert suggested.stdout.splitlines()[1].startswith(page.state["current"]["name"])


def test_move_skip_and_undo(start):
    page = start()
    first = page.rate()
    second = page.state["current"]
    page.rate(-1.0, 1.0, first["item"])
    assert [row["valence"] for row in read_csv("mine.csv")] == ["-1.0"] and page.state[
        "current"
    ] == second
    page.post("skip", item=second["item"])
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
    assert [each["name"] for each in start().state["rated"]] == ["renamed"]
    pmer("music", "adapt", "mine.csv", songs, "--model", music_model, "-o", "mine.h5")
    assert "songs: renamed" in pmer("info", "mine.h5").stdout
    (songs / "renamed.wav").unlink()
    assert "other audio" in pmer("music", "adapt", "mine.csv", songs, "-o", "x.h5", status=1).stderr
    page = start()
    assert page.state["rated"] == []
    page.rate(item=int(name[1:]))
    assert len(read_csv("mine.csv")) == 2


def test_a_users_own_rows_and_columns_are_kept(start, here):
    write("mine.csv", "song;listener;valence;arousal;note\ns01;bob;7,5;2;loud\ns02;ann;9;1;\n")
    page, rival = start("Ann ", (1, 9)), start("cat", (1, 9))
    assert page.state["rated"] == [{"item": 2, "name": "s02", "valence": 1, "arousal": -1}]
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
    response = page.client.post("/secret/rate", json={"item": 0, "valence": 0, "arousal": 0})
    assert response.status_code == 500 and "No space" in response.json["error"]
    assert page.client.get("/secret/state").json == page.state


def test_only_this_page_can_write_and_only_listed_songs_are_served(start, here):
    client, rating = start().client, {"item": 0, "valence": 0, "arousal": 0}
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


def test_a_study_is_seeded_blind_and_has_hidden_repeats(songs, here):
    def study(name, seed=0):
        return Page(
            StudySession(
                read_recordings(songs), RatingFile(here / name, None, True), "p1", seed, 0.25
            )
        )

    def order(name, seed):
        for _ in range(3):  # with restarts
            page = study(name, seed)
            for _ in range(5):
                assert page.state["map"] == page.state["rated"] == []
                assert page.rate()["name"].startswith("Excerpt")
        assert page.state["current"] is None
        return [row["song"] for row in read_csv(name)]

    songs_in_order = order("a.csv", 0)
    assert (
        songs_in_order == order("b.csv", 0) != order("c.csv", 1) and len(set(songs_in_order)) == 12
    )
    repeats = [row for row in read_csv("a.csv") if row["repeat"] == "1"]
    assert len(repeats) == 3 and all(row["time"] and row["listener"] == "p1" for row in repeats)
    assert all(int(row["trial"]) - 1 - songs_in_order.index(row["song"]) >= 3 for row in repeats)
    with pytest.raises(PmerError, match="a study's ratings"):
        RatingFile(here / "a.csv", None, False)
