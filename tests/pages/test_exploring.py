import json
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from pmer.arrays import texts
from pmer.data.recordings import Recordings
from pmer.pages import playback
from pmer.pages.everyday import write_emotions_page, write_moods_page
from pmer.parallel import Workers
from pmer.speech import Emotions
from tests.pages.support import tone
from tests.support import encode, write, write_audio


def emotions(path, count):
    """Two voices take turns of a second. Every tenth is angry, and every third doubtful."""
    turn = np.arange(count)
    spans = np.column_stack([turn, turn + 1.0])
    clips = Recordings.of([f"<i>{n:04}" for n in turn], paths=[str(path)] * count)
    anger = np.where(turn % 10 == 0, 0.7 + turn / (4 * count), np.where(turn % 3, 0.1, 0.45))
    return Emotions(
        clips=clips,
        spans=spans,
        errors=texts([""] * count),
        voices=texts(("ann", "bob")[n % 2] for n in turn),
        notes=["The light model stood in."],
        names=["neutral", "angry"],
        probabilities=np.column_stack([1 - anger, anger]),
        plane=np.where(turn[:, None] == 1, np.nan, np.linspace([-0.9, -0.9], [0.9, 0.9], count)),
        given=turn == 1,
    )


def stops_at(page, seconds):
    expect(page.locator("#clock")).to_have_text("0:01 / 0:01")
    expect(page.locator("#play")).to_have_text("Play")
    assert page.evaluate("player.time") >= seconds


def test_a_conversation_is_explored_by_ear(here, visit, monkeypatch):
    monkeypatch.setattr(playback, "_SECONDS_INSIDE", 6)
    talk = write_audio(here / "mine/a #1.wav", tone(120))
    write_emotions_page(emotions(talk, 120), here / "mine/r.html", jobs=1)
    (here / "mine").rename("moved")
    page = visit((here / "moved/r.html").as_uri(), viewport={"width": 390, "height": 900})
    assert "The light model stood in." in page.inner_text(".notice")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    page.click("#doubtful")
    expect(page.locator("#shown")).to_have_text("36 matching, of 120")
    page.fill("#search", "BOB <i>01")
    assert page.locator("#rows tbody button").all_inner_texts() == ["<i>0105", "<i>0111", "<i>0117"]
    page.locator("#rows tbody tr").first.click()
    stops_at(page, 106)  # from the user's file, which moved with the page
    page.keyboard.press("ArrowRight")
    expect(page.locator("#name")).to_have_text("<i>0111")

    assert page.locator(".voice").all_inner_texts() == ["ann", "bob"]
    shutil.copy(here / "moved/r.html", "shared.html")
    page = visit((here / "shared.html").as_uri())
    page.locator("#moments button", has_text="1:50 · ann · angry").click()
    stops_at(page, 111)  # from the page itself
    page.locator("#map").click()
    expect(page.locator("#name")).to_have_text(re.compile("<i>00(59|60)"))
    page.fill("#search", "0061")
    page.locator("#rows tbody tr").click()
    expect(page.locator("#status")).to_contain_text("Its file is not here")


def test_every_listener_and_every_course_can_be_opened(here, visit):
    path = str(write_audio(here / "song.wav", tone(20)))
    song, listener, window = np.indices((14, 14, 5)).reshape(3, -1)
    mean = np.column_stack([listener / 20, song / 20])
    moods = SimpleNamespace(
        songs=texts(f"s{n:02}" for n in song),
        captions=texts(f"Title {n}" for n in song),
        listeners=texts(f"p{n:02}" for n in listener),
        mean=np.where(window[:, None] == 2, np.nan, mean),
        spans=4.0 * np.column_stack([window, window + 1]),
        errors=np.where(window == 2, "it is silent", ""),
        paths=texts([path] * len(song)),
        channels=np.full(len(song), -1),
        notes=np.where(song == 0, "unfamiliar", ""),
        rated=np.zeros(len(song), bool),
        skipped={"s00": "it is silent"},
    )
    write_moods_page(moods, here / "r.html", jobs=1)
    page = visit((here / "r.html").as_uri())
    page.select_option("#listener", "p13")
    row = page.locator("#rows tbody tr").last
    assert row.inner_text().split() == ["Title", "13", "0.65", "0.65"]
    assert "Title 0 (unfamiliar)" in page.inner_text("#rows")
    row.click()
    assert page.locator(".course path").first.get_attribute("d").count("M") == 2
    assert page.locator(".course i").count() == 1 and not page.locator("#skipped").count()
    page.locator(".course").click()
    assert page.evaluate("player.time") > 9.5


def test_five_thousand_items_make_a_small_page_that_drops_none(here, monkeypatch):
    talk = write_audio(here / "talk.wav", np.zeros(8000 * 5000, "i2"), 8000)
    monkeypatch.setattr(playback, "_SECONDS_INSIDE", 20)
    write_emotions_page(emotions(talk, 5000), here / "r.html", jobs=1)
    page = (here / "r.html").read_text()
    items = json.loads(re.search("const DATA = (.*);", page)[1])["items"]
    assert [item["file"] for item in items] == [0] * 5000
    assert "20 of its 5,000 items" in page and len(page) < 1.5e6


def test_what_a_browser_cannot_play_is_copied_beside_the_page(here, monkeypatch):
    def sounds(**columns):
        clips = Recordings.of(map(str, range(len(columns["paths"]))), **columns)
        order = np.arange(len(clips))
        return playback.playback(clips, order, here / "r.html", Workers(1), longest=30)

    monkeypatch.setattr(playback, "_SECONDS_INSIDE", 0)
    latin = write_audio(here / "x.flac", tone(1)).rename(here / "caf\udce9.flac")
    call = write_audio(here / "call.wav", np.column_stack([tone(1, 300), tone(1, 900)]))
    others = write_audio(here / "a.aiff", tone(1)), encode(here / "b.m4a", tone(1), codec="alac")
    mine = write("r.html.sounds/mine.mp3", "mine")
    found = sounds(paths=[*map(str, (latin, call, *others))], channels=[-1, 1, -1, -1])
    assert [len(sound["copies"]) for sound in found.sounds] == [0, 1, 1, 1]
    assert (
        found.files[found.sounds[0]["file"]][0] == "caf%E9.flac" and "r.html.sounds/" in found.note
    )
    samples, rate = soundfile.read(Path(found.sounds[1]["copies"][0]["url"]))
    assert np.abs(np.fft.rfft(samples, rate)).argmax() == pytest.approx(900, abs=2)
    sounds(paths=[str(latin)])
    assert list(mine.parent.iterdir()) == [mine]
