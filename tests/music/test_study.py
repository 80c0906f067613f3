import krippendorff
import numpy as np
import pandas as pd
import pingouin
import pytest
import scipy.stats

from pmer import music
from pmer.music.studies.agreement import Agreement
from pmer.music.studies.answers import Answers
from tests.support import encode, pmer, read_csv, voice, write


def panel(seed=0, listeners=30, songs=40, noise=0.25):
    """Listeners × songs × 2, and each listener's offset and gain."""
    rng = np.random.default_rng(seed)
    truth = rng.normal(0, 0.3, (songs, 2))
    truth -= truth.mean(axis=0)
    offset, gain = rng.normal(0, 0.12, (listeners, 1, 2)), rng.normal(1, 0.25, (listeners, 1, 2))
    return offset + gain * truth + rng.normal(0, noise, (listeners, songs, 2)), offset, gain


def rows_of(table):
    pairs = np.argwhere(np.isfinite(table[..., 0]))
    return [(f"s{s:03}", *table[who, s].clip(-1, 1), f"p{who:03}") for who, s in pairs]


def analyse(table):
    return music.analyse(rows_of(table), scale=(-1, 1))


def answers_of(table):
    listener, song = np.nonzero(np.isfinite(table))
    return Answers(song, listener, table[listener, song], *table.shape[::-1])


@pytest.mark.parametrize("seed", range(3))
def test_agreement_matches_the_libraries(seed):
    table = panel(seed, 6, 15)[0][..., 0]
    own = answers_of(table)
    frame = pd.DataFrame({"song": own.song, "listener": own.listener, "value": own.values})
    iccs = pingouin.intraclass_corr(frame, "song", "listener", "value")["ICC"]
    np.testing.assert_allclose(Agreement(own).estimates()[1:], iccs, atol=1e-9)
    table[np.random.default_rng(seed).random(table.shape) < 0.5] = np.nan
    alpha = krippendorff.alpha(table, level_of_measurement="interval")
    assert Agreement(answers_of(table)).estimates()[0] == pytest.approx(alpha)


def test_gaps_leave_the_intraclass_correlations_unbiased():
    table = panel(0, 150, 300)[0][..., 0]
    whole = Agreement(answers_of(table)).estimates()[:4]
    table[np.random.default_rng(0).random(table.shape) < 0.92] = np.nan
    low, high = Agreement(answers_of(table)).intervals()[:4].T
    assert ((low < whole) & (whole < high) & (high - low < 0.15)).all()


def test_songs_have_students_intervals_and_listeners_their_habits():
    table, offset, gain = panel(songs=200, noise=0.15)
    study, first = analyse(table), table[:, 0, 1].clip(-1, 1)
    interval = scipy.stats.ttest_1samp(first, 0).confidence_interval()
    assert (study.songs["arousal_low"][0], study.songs["arousal_high"][0]) == pytest.approx(
        interval
    )
    for name, planted in (("offset", offset - offset.mean(0)), ("gain", gain / gain.mean(0))):
        error = study.listeners[f"valence_{name}"] - planted[:, 0, 0]
        assert np.abs(error).mean() < 0.3 * planted.std()
    assert study.listeners["valence_noise"].mean() == pytest.approx(0.15, abs=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_planted_raters_are_flagged_and_no_others(seed):
    table = panel(seed, songs=60, noise=0.2)[0]
    table[0] = np.random.default_rng(seed).uniform(-1, 1, table[0].shape)
    table[1], table[2], table[3, :, 1] = 0.25, -table[2], -table[3, :, 1]
    study = analyse(table)
    planted = ["careless", "careless", "reversed valence and arousal", "reversed arousal"]
    assert study.listeners["flag"].tolist() == planted + [""] * 26
    assert (study.agreement["unflagged"] > study.agreement["value"]).all()


def test_groups_are_found_only_where_there_are_any():
    table = panel(listeners=40)[0]
    assert "no groups" in analyse(table).groups
    taste = np.random.default_rng(1).normal(0, 0.25, table.shape[1:])
    by_degrees = table + np.random.default_rng(2).normal(size=(40, 1, 1)) * taste / 2
    assert "by degrees" in analyse(by_degrees).groups
    table[:15] += taste
    table[np.random.default_rng(3).random(table.shape[:2]) < 0.2] = np.nan
    assert analyse(table).listeners["group"].tolist() == [2] * 15 + [1] * 25
    assert "there are 5" in analyse(table[:5]).groups


def test_a_study_of_one_axis_with_repeats_and_audio(here):
    table = np.rint(5 + 4 * panel(listeners=4, songs=8)[0][..., 0]).clip(1, 8)
    lines = [f"s{s},<u>{who},{value}" for (who, s), value in np.ndenumerate(table)]
    write("r.csv", "\n".join(["song,participant,arousal", *lines, f"s0,<u>0,{table[0, 0] + 1}"]))
    (here / "audio").mkdir()
    encode("audio/s0.m4a", voice(), title="=Tune")
    command = "music", "analyse", "r.csv", "-o", "study.html", "--scale", 1, 9
    assert "Skipped s1" in pmer(*command, "audio", status=3).stderr
    first, listener = read_csv("study-songs.csv")[0], read_csv("study-listeners.csv")[0]
    assert float(first["arousal_mean"]) == pytest.approx(table[:, 0].mean() + 1 / 8)
    assert first["title"] == "'=Tune" and "valence_mean" not in first
    assert (listener["arousal_repeats"], float(listener["arousal_repeat_difference"])) == ("1", 1)
    page = (here / "study.html").read_text()
    assert "&lt;u&gt;0" in page and "<u>" not in page and 'src="audio/s0.m4a"' in page
    pmer(*command)
    write("study-songs.csv", "my own notes")
    assert "--force" in pmer(*command, status=1).stderr


@pytest.mark.parametrize(
    "text",
    [
        "song,valence,arousal\na,1,2\n",
        "song,valence,arousal\na,1,2\na,2,2\nb,9,8\nb,7,\n",
        "song,listener,valence\n" + "".join(f"{s},{p},5\n" for s in range(9) for p in range(12)),
    ],
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_studies_that_show_little_still_get_a_page(here, text):
    pmer("music", "analyse", write("r.csv", text), "-o", "s.html", "--scale", 1, 9)
    assert ">nan" not in (here / "s.html").read_text()
    assert len(read_csv("s-agreement.csv")) in (7, 14)
