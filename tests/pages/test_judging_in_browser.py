import re
import signal
import subprocess

import pytest
from playwright.sync_api import expect

from pmer.data.sources import read_recordings
from pmer.pages.learning import LearningSession
from pmer.pages.store import RatingFile
from pmer.parallel import Workers
from tests.pages.support import write_tones
from tests.support import PROGRAM, read_csv


@pytest.fixture
def session(songs, music_model, here):
    for number, path in enumerate(sorted(songs.iterdir())):
        path.rename(path.with_name(f"<b>{'a long title ' * number}{path.name}"))
    store = RatingFile(here / "mine.csv", None, False)
    return LearningSession(read_recordings(songs), store, None, music_model, Workers(1))


def place(page, area, valence, arousal):
    box = page.locator(area).bounding_box()
    return box["x"] + box["width"] * (1 + valence) / 2, box["y"] + box["height"] * (1 - arousal) / 2


def saved(page, count):
    expect(page.locator("#progress")).to_contain_text(f": {count} of ")
    rows = read_csv("mine.csv")
    assert len(rows) == count
    return [(row["song"], float(row["valence"]), float(row["arousal"])) for row in rows]


def near(name, valence, arousal):
    return name, pytest.approx(valence, abs=0.02), pytest.approx(arousal, abs=0.02)


def slow_double_click(page, x, y, status):
    """The second click comes after the server has answered the first, which is the hard case."""
    page.mouse.click(x, y)
    expect(page.locator("#status")).to_contain_text(status)
    page.evaluate(
        """([clientX, clientY]) => document.elementFromPoint(clientX, clientY).dispatchEvent(
            new MouseEvent("click", {bubbles: true, detail: 2, clientX, clientY}))""",
        [x, y],
    )
    assert status in page.inner_text("#status")
    page.wait_for_timeout(550)  # the next click is a new one


def test_rating_by_mouse_and_keyboard(visit, session):
    page = visit(session)
    saved(page, 0)
    first = page.inner_text("#name")
    assert first.startswith("<b>")
    expect(page.locator("#audio")).to_have_js_property("duration", 4)
    slow_double_click(page, *place(page, "#plane", 0.5, -0.5), "Saved")
    assert saved(page, 1) == [near(first, 0.5, -0.5)]

    second = page.inner_text("#name")
    page.mouse.click(*place(page, "#plane", 0.5, -0.5))  # just where the first one went
    assert saved(page, 2) == [near(first, 0.5, -0.5), near(second, 0.5, -0.5)]

    slow_double_click(page, *place(page, "#undo", 0, 0), f"Undid the rating of {second}")
    playing = page.inner_text("#play")
    page.keyboard.press("Space")
    expect(page.locator("#play")).not_to_have_text(playing)
    saved(page, 1)
    for key in ("ArrowLeft", "ArrowLeft", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    assert saved(page, 2)[1] == near(second, -0.2, 0.1)
    for key, count in (("u", 1), ("r", 2)):
        page.keyboard.press(key)
        saved(page, count)

    page.mouse.move(*place(page, "#map", 0.5, -0.5))
    page.mouse.down()
    page.mouse.move(*place(page, "#map", -0.8, 0.8), steps=3)
    page.mouse.up()
    expect(page.locator("#status")).to_contain_text(f"Saved {first}")
    assert saved(page, 2)[1] == near(first, -0.8, 0.8)

    slow_double_click(page, *place(page, "#skip", 0, 0), "Skipped")
    assert session.state()["skipped"] == 1
    page.keyboard.press("]")
    expect(page.locator("#name")).to_have_text(second)
    page.keyboard.press("Delete")
    assert saved(page, 1) == [near(first, -0.8, 0.8)]


def test_a_tap_plays_an_earlier_rating_and_nothing_moves(visit, session):
    page = visit(session, has_touch=True, viewport={"width": 390, "height": 1200})
    saved(page, 0)
    first, boxes = page.inner_text("#name"), page.locator(".area").all()
    before = [area.bounding_box() for area in boxes]
    page.touchscreen.tap(*place(page, "#plane", 0.4, 0.2))
    rows = saved(page, 1)
    x, y = place(page, "#map", 0.4, 0.2)
    page.touchscreen.tap(x + 10, y - 10)
    expect(page.locator("#name")).to_have_text(first)
    assert [area.bounding_box() for area in boxes] == before
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.touchscreen.tap(*place(page, "#plane", -0.6, -0.6))  # goes back, and rates neither song
    expect(page.locator("#name")).not_to_have_text(first)
    assert saved(page, 1) == rows == [near(first, 0.4, 0.2)]


def test_a_study_waits_for_the_excerpt_and_for_a_suspended_pmer(visit, here):
    write_tones(2)
    command = [*PROGRAM, "music", "rate", "tones", "-o", "mine.csv", "--no-browser"]
    with subprocess.Popen(
        [*command, "--study", "--listener", "p"], stderr=subprocess.PIPE, text=True
    ) as pmer:
        try:
            address = re.search(r"http://127\.0\.0\.1:\S+", pmer.stderr.readline())[0]
            endless = "addEventListener('loadstart', (e) => e.target.loop = true, true)"
            page = visit(address, endless)
            saved(page, 0)
            page.mouse.click(*place(page, "#plane", -0.5, 0.5))
            page.keyboard.press("Enter")
            page.keyboard.press("Enter")
            assert page.inner_text("#status") == "" and not saved(page, 0)
            page.evaluate("audio.loop = false, player.play()")
            expect(page.locator("#veil")).to_be_hidden()

            pmer.send_signal(signal.SIGSTOP)
            expect(page.locator("#offline")).to_be_visible()
            page.mouse.click(*place(page, "#plane", 0.5, 0.5))
            expect(page.locator("#status")).to_have_text("Saving…")
            pmer.send_signal(signal.SIGCONT)
            saved(page, 1)
            expect(page.locator("#offline")).to_be_hidden()
            assert not re.search(r"\d\.\d", page.inner_text("body"))

            pmer.terminate()
            assert pmer.wait() == 0 and "1 of 2 rated" in pmer.stderr.read()
            expect(page.locator("#offline")).to_be_visible()
            page.keyboard.press("s")
            expect(page.locator("#status")).to_contain_text("Not saved")
        finally:
            pmer.kill()
