import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import expect

from pmer.data.sources import read_recordings
from pmer.errors import PmerError
from pmer.pages import server
from pmer.pages.labelling import LabelFile, LabellingSession
from pmer.speech.results import Clips
from tests.pages.support import Page, write_tones
from tests.support import pmer, read_csv, write


class Collection(Clips):
    """Two clusters, odd and even, that labels do not move."""

    def __init__(self):
        blank = np.full(12, "", object)
        super().__init__(read_recordings("tones"), np.tile([0, 0.2], (12, 1)), blank, blank, [])

    def predict(self, labels):
        return SimpleNamespace(
            emotions=[labels.get(row, ("neutral", "sad")[row % 2]) for row in range(12)],
            names=sorted({"neutral", "sad", *labels.values()}),
            plane=np.linspace([-1, -1], [1, 1], 12) * np.c_[[np.nan, *[1] * 11]],
            confidence=np.full(12, 0.5),
            notes=["A <b>note</b>."],
        )

    def next_to_label(self, labels, count, allowed):
        return np.flatnonzero(allowed)[:count]


@pytest.fixture
def start(here):
    def session():
        collection = Collection()
        return LabellingSession(collection, LabelFile(Path("labels.csv"), collection), {})

    write_tones(12)
    return session


def labels():
    return {row["id"]: (row["emotion"], row["by"]) for row in read_csv("labels.csv")}


def test_a_cluster_is_named_in_one_step_that_spares_labels_by_ear(start):
    page = Page(start())
    page.post("label", item=1, word=" Sad ")
    Page(start()).post("label", item=3, word="=glad")
    heard = {"t01": ("sad", "ear"), "t03": ("'=glad", "ear")}
    assert page.post("name_cluster", cluster=1, word="bored") == "Saved 4 clips as bored."
    assert labels() == heard | {f"t{n:02}": ("bored", "cluster") for n in (5, 7, 9, 11)}
    assert [word["name"] for word in page.state["words"]] == ["neutral", "sad", "=glad", "bored"]
    page.post("undo")
    assert labels() == heard and Page(start()).state["progress"] == "2 of 12 labelled"
    assert page.send("label", item=0, word=" ").status_code == 409


def test_a_users_own_rows_and_columns_are_kept(start, here):
    write(
        "labels.csv",
        "id;emotion;start_ms;note\nt00;;0;check\nelsewhere;sad;1500;\nt02;sad;0;loud\n",
    )
    page = Page(start())
    page.post("label", item=0, word="neutral")
    page.post("remove", item=2)
    kept = [
        (row["id"], row["emotion"], row["start"], row["note"]) for row in read_csv("labels.csv")
    ]
    assert kept == [
        ("elsewhere", "sad", "1.5", ""),
        ("t00", "neutral", "0.0", "check"),
        ("t02", "", "0.0", "loud"),
    ]
    assert len(list(here.glob("labels.csv.*.bak"))) == 1


def test_predictions_are_not_taken_for_labels(start):
    write("labels.csv", "id,emotion,confidence,p_sad\nt00,sad,1,1\n")
    with pytest.raises(PmerError, match="predictions"):
        start()


def test_the_commands_labels_are_resumed_and_obeyed(here, speech_corpus, speech_model, monkeypatch):
    def label_three(session, *_):
        page = Page(session)
        for _ in range(3):
            asked.append(page.state["current"]["name"])
            page.post("label", item=page.state["current"]["key"], word="wistful")

    asked, options = [], ("--model", speech_model, "--nj", 1)
    monkeypatch.setattr(server, "serve", label_three)
    (here / "clips").mkdir()
    for number, path in enumerate(sorted(speech_corpus.rglob("*.wav"))[:8]):
        shutil.copy(path, f"clips/caf\udce9{number}.wav")
    for count in (3, 6):
        done = pmer("speech", "label", "clips", "-o", "labels.csv", *options)
        assert f"{count} of 8 labelled" in done.stderr and len(set(asked)) == count
    options += ("--labels", "labels.csv", "--report", "r.html")
    pmer("speech", "predict", "clips", "-o", "e.csv", *options)
    found = {row["id"]: row["emotion"] for row in read_csv("e.csv")}
    assert [found[name] for name in labels()] == ["wistful"] * 6


def test_labelling_by_keys_alone(start, visit):
    page = visit(start())
    expect(page.locator(".notice").first).to_have_text("A <b>note</b>.")
    for keys, count in ((["2"], 1), (["n", *"unsure", "Enter"], 2), (["c", "3"], 7), (["u"], 2)):
        expect(page.locator("#prompt")).to_have_text("Which emotion do you hear?")
        for key in keys:
            page.keyboard.press(key)
        expect(page.locator("#progress")).to_have_text(f"{count} of 12 labelled")
    assert labels() == {"t00": ("sad", "ear"), "t01": ("unsure", "ear")}
