import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import PROGRAM, read_csv

CHROMIUM = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")


@pytest.fixture
def server(songs):
    for path in songs.iterdir():
        path.rename(path.with_name(f"<b>{path.name}"))
    command = [*PROGRAM, "music", "rate", songs, "-o", "mine.csv", "--no-browser"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as running:
        yield running
        running.terminate()


@pytest.fixture
def page(server):
    address = re.search(r"http://127\.0\.0\.1:\S+", server.stderr.readline())[0]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page, errors = browser.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        expect.set_options(timeout=30_000)
        yield page
        browser.close()
    assert not errors


def test_rating_by_mouse_and_keyboard(page, server):
    def place(valence, arousal):
        box = page.locator("#area").bounding_box()
        return box["x"] + box["width"] * (1 + valence) / 2, box["y"] + box["height"] * (
            1 - arousal
        ) / 2

    def saved(count):
        expect(page.locator("#progress")).to_have_text(f"me: {count} of 12 rated")
        return [
            (row["song"], float(row["valence"]), float(row["arousal"]))
            for row in read_csv("mine.csv")
        ]

    def near(name, valence, arousal):
        return name, pytest.approx(valence, abs=0.02), pytest.approx(arousal, abs=0.02)

    assert saved(0) == []
    first = page.inner_text("#name")
    assert first.startswith("<b>s")
    expect(page.locator("#player")).to_have_js_property("duration", 4)
    page.mouse.click(*place(0.5, -0.5))
    assert saved(1) == [near(first, 0.5, -0.5)]

    second = page.inner_text("#name")
    for key in ("ArrowLeft", "ArrowLeft", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    assert saved(2)[1] == near(second, -0.2, 0.1)
    page.keyboard.press("u")
    assert len(saved(1)) == 1 and page.inner_text("#name") == second

    page.mouse.click(*place(0.5, -0.5))
    expect(page.locator("#name")).to_have_text(first)
    page.mouse.down()
    page.mouse.move(*place(-0.8, 0.8), steps=3)
    page.mouse.up()
    expect(page.locator("#status")).to_contain_text(f"Saved {first}")
    assert saved(1) == [near(first, -0.8, 0.8)]

    page.keyboard.press("s")
    expect(page.locator("#status")).to_have_text("Skipped")
    assert page.inner_text("#name") not in (first, second)

    server.terminate()
    assert server.wait() == 0
    page.mouse.click(*place(0, 0))
    expect(page.locator("#status")).to_contain_text("Not saved")
