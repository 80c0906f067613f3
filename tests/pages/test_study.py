import copy
import logging

import pytest

from pmer.data.ratings import read_ratings
from pmer.errors import PmerError, UsageError
from pmer.pages.store import RatingFile
from tests.pages.support import Page, study, write_tones
from tests.support import read_csv


@pytest.fixture(autouse=True)
def tones(here):
    write_tones(12)


def test_it_is_seeded_blind_and_resumes_with_its_stored_design(here):
    def order(name, seed):
        for design in ({"seed": seed, "repeats": 0.25}, {}, {}):  # with restarts
            page = Page(study(name, **design))
            for _ in range(5):
                assert page.rate(0.77)["name"].startswith("Excerpt")
                assert "77" not in str(page.state) and "t0" not in str(page.state)
        assert page.state["current"] is None and "is complete" in page.state["ending"]
        assert [int(row["trial"]) for row in read_csv(name)] == [*range(1, 16)]
        assert {row["seed"] for row in read_csv(name)} == {str(seed)}
        return [row["song"] for row in read_csv(name)]

    songs = order("a.csv", 7)
    assert songs == order("b.csv", 7) != order("c.csv", 1) and len(set(songs)) == 12
    repeats = [row for row in read_csv("a.csv") if row["repeat"] == "1"]
    assert len(repeats) == 3 and all(row["time"] and row["listener"] == "p1" for row in repeats)
    assert all(int(row["trial"]) - 1 - songs.index(row["song"]) >= 3 for row in repeats)
    assert len(read_ratings("a.csv", None)) == 15
    with pytest.raises(UsageError, match="began with --seed 7"):
        study("a.csv", seed=0)
    with pytest.raises(PmerError, match="a study's ratings"):
        RatingFile(here / "a.csv", None, False)


def test_trial_numbers_stay_distinct_when_songs_are_added():
    for count in (12, 40):
        write_tones(count)
        page = Page(study())
        for _ in range(6):
            page.rate()
    assert len({row["trial"] for row in read_csv("study.csv")}) == 12


@pytest.mark.parametrize("rival", [copy.copy, lambda _: Page(study())], ids=["tab", "run"])
def test_a_stale_page_cannot_overwrite_an_answer(rival):
    page = Page(study())
    stale = rival(page)
    page.rate(0.1)
    assert stale.send("rate", item=0, valence=0.9, arousal=0).status_code == 409
    assert [row["valence"] for row in read_csv("study.csv")] == ["0.1"]
    assert stale.state["current"]["name"] == "Excerpt 2"


def test_skipping_to_the_end_tells_participant_and_experimenter(caplog):
    caplog.set_level(logging.INFO, "pmer")
    page = Page(study())
    page.rate()
    while page.state["current"]:
        page.post("skip", item=page.state["current"]["key"])
    assert "not complete (p1: 1 of 13 rated, 12 skipped)" in page.state["ending"]
    assert caplog.messages == [page.state["ending"]]
    page.post("unskip")
    assert page.state["current"]["name"] == "Excerpt 2"
