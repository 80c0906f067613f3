"""Tables as other tools write them, and columns that would change a table's meaning."""

import logging
from datetime import time
from unicodedata import normalize

import numpy as np
import openpyxl
import pandas as pd
import pytest

from pmer.data.matching import rated_songs
from pmer.data.ratings import read_ratings
from pmer.data.sources import read_recordings
from pmer.errors import PmerError
from pmer.io.columns import columns
from pmer.io.vectors import write_vectors
from tests.support import pmer, voice, write, write_audio

pytestmark = pytest.mark.usefixtures("here")

RATINGS = [
    ("Intro", -1, 0, "p1"),
    ("Intro", 1, 0.5, "p2"),
    ("b 2", 0, 1, "p1"),
    ("b 2", 1, 1, "p2"),
]
BODY = "p1,Intro,1,3\np2,Intro,5,4\np1,b 2,3,5\np2,b 2,5,5\n"


def ratings(text, **options):
    source = write("r.csv", text) if isinstance(text, str) else text
    return sorted(row[:4] for row in read_ratings(source, (1, 5), **options))


def listing(text, name="m.csv"):
    return read_recordings(write(name, text))


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "text",
    [
        " workerID, SongId, Valence, Arousal\n" + BODY,
        "Participant ID,stimulus,valence_slider.response,arousal.rating\n" + BODY,
        "rater,file,Valence(mean),Arousal(mean)\n" + BODY,
        "listener,song,valence,arousal\nWho,Which?,Pleasant?,Lively?\n"
        + '"{""ImportId"":""QID1""}",' * 4
        + f"\n{BODY}",
        "ResponseId,song,valence,arousal\nResponse ID,Which?,Pleasant?,Lively?\n" + BODY,
        "participant,song,valence,arousal\np1,,,\n" + BODY + "p2,c,,\np2,d,NA,3\n",
        "subject,Intro_valence,Intro_arousal,b 2 (Valence),b 2 (Arousal),age\n"
        "p1,1,3,3,5,30\np2,5,4,5,5,41\n",
        "Name,valence.Intro,valence.b 2,arousal.Intro,arousal.b 2\np1,1,3,3,5\np2,5,5,4,5\n"
        "p3,,,,\n",
        ",Intro,,b 2,\nlistener,valence,arousal,valence,arousal\np1,1,3,3,5\np2,5,4,5,5\n",
        "listener,dimension,Intro,b 2\np1,Valence,1,3\np2,valence,5,5\np1,arousal,3,5\n"
        "p2,arousal,4,5\n",
    ],
)
def test_ratings_in_the_fields_forms_read_as_the_plain_table(text):
    assert ratings(text) == RATINGS


def test_each_row_of_a_wide_sheet_is_a_listener():
    assert len({row[3] for row in ratings("a_valence,a_arousal\n1,2\n3,4\n")}) == 2
    assert ratings("a_valence,a_arousal\n1,5\n") == [("a", -1, 1, "")]
    with pytest.raises(PmerError, match="the last row, Mean"):
        ratings("listener,a_valence,a_arousal\nann,1,5\nMean,1,5\n")


def test_workbooks_parquet_and_dataframes_read_as_csv(here):
    frame = pd.read_csv(write("r.csv", "participant,song,valence,arousal\n" + BODY))
    rows = [["My study"], [], list(frame), *frame.to_numpy().tolist()]
    frame.to_parquet("r.parquet")
    book = workbook(here / "r.xlsx", notes=[["see next"]], data=rows)
    for source in (frame, frame.set_index("song"), here / "r.parquet", book):
        assert ratings(source) == RATINGS
    with pytest.raises(PmerError, match="sheets ann, bob"):
        ratings(workbook(here / "r.xlsx", ann=rows, bob=rows))
    with pytest.raises(PmerError, match="cannot read the workbook"):
        ratings(write("r.xlsx", "song,valence,arousal\n"))
    cells = [["id", "file", "start", "end"], [7, "a.wav", 1.234, time(0, 1, 2, 500000)]]
    found = read_recordings(workbook(here / "m.xlsx", clips=cells))
    assert (found.ids[0], found.starts[0], found.ends[0]) == ("7", 1.234, 62.5)


def test_unanswered_ratings_are_counted_and_a_header_alone_is_said(caplog):
    assert len(ratings("song,valence,arousal\na,1,1\nb,,\n,,\nc,2,n/a\n")) == 1
    assert "left out 2 unanswered rating(s), on line 3, 5" in caplog.text
    assert np.isnan(ratings("song,valence\na,1\n", partial=True)[0][2])
    assert not ratings("song,valence,arousal\n") and "holds no ratings" in caplog.text


def test_an_unknown_column_that_tells_repeats_apart_stops_the_command(songs, caplog):
    caplog.set_level(logging.INFO, "pmer")
    write("r.csv", "who,song,valence,arousal,age\np1,s01,1,3,30\np2,s01,5,4,30\n")
    adapt = "music", "adapt", "r.csv", songs, "--scale", 1, 5, "-o", "m.h5"
    assert "--column listener=who" in pmer(*adapt, status=1).stderr
    assert "no table has" in pmer(*adapt, "--column", "listener=woh", status=2).stderr
    assert "pmer has no column" in pmer(*adapt, "--column", "who=listener", status=2).stderr
    said = pmer(*adapt, "--column", "listener=Who").stderr
    assert "using who as listener, song, valence, arousal; leaving age" in said
    assert "2 listener" in said
    assert "1 listener" in pmer(*adapt, "--column", "ignore=who", "--force").stderr


def test_a_second_condition_stops_but_a_log_of_trials_does_not():
    text = "listener,song,valence,arousal,{}\nann,a,1,1,1\nann,a,2,2,2\n"
    with pytest.raises(PmerError, match="condition tells apart"):
        ratings(text.format("condition"))
    for name in ("trial", "timestamp", "trials.thisN", "note"):
        assert len(ratings(text.format(name))) == 2
    with pytest.raises(PmerError, match="rater and participant may each be the listener"):
        ratings("rater,participant,song,valence,arousal\n1,2,a,1,1\n")


@pytest.mark.parametrize(
    "span",
    [
        "start,duration\n1.5,2",
        "offset,duration\n1.5,2",
        "onset,offset\n1.5,3.5",
        'StartTime,EndTime\n"00:00:01,500","00:00:03,500"',
        "start,end\n0 days 00:00:01.500000,0 days 00:00:03.5",
        "Begin Time (s),End Time (s)\n1.5,3.5",
        "start_ms,end_ms\n1500,3500",
        "start_sample,end_sample\n24000,56000",
        "duration,start,stop\n2.0,24000,56000",
        "duration,start,stop\n4.0,24000,56000",
        "start,end,duration\n1.5,3.5,2.01",
    ],
)
def test_spans_in_the_fields_forms(span):
    write_audio("a.wav", voice(seconds=4))
    found = listing("file," + span.replace("\n", "\na.wav,"))
    assert (found.starts[0], found.ends[0]) == (1.5, 3.5)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("path,start,ende\na.wav,1,2", "ende"),
        ("path,t_from,t_to\na.wav,1,2", "t_from"),
        ("path,start,end,duration\na.wav,1,9,2", "duration"),
        ("id,path,von\nx,a.wav,1\ny,a.wav,5", "von"),
    ],
)
def test_a_column_that_may_be_part_of_a_span_stops_the_command(text, name):
    with pytest.raises(PmerError, match=f"--column ignore={name}"):
        listing(text)
    with columns(ignore=[name, "t_*"]):
        assert len(listing(text))


def test_speechbrains_manifest_gives_its_audio(here, caplog):
    caplog.set_level(logging.INFO, "pmer")
    found = listing("ID,duration,wav,spk_id,emotion\nu1,2.5,$data_root/a.wav,03,sad\n")
    assert (found.paths[0], found.speakers[0], found.imported) == (str(here / "a.wav"), "03", None)
    assert np.isnan(found.ends[0]) and "spk_id as speaker, emotion; leaving duration" in caplog.text


def test_audio_under_an_unknown_name_is_not_passed_over_for_its_duration():
    with pytest.raises(PmerError, match="--column path=take"):
        listing("ID,duration,take,spk_id,emotion\nu1,2.5,a.wav,03,sad\n")


def test_common_voice_has_bare_names_and_open_quotes(here):
    paths = [str(write_audio(here / "clips" / f"{name}.mp3", voice())) for name in "abc"]
    text = (
        'client_id\tpath\tsentence\nx\ta.mp3\t"Come\nx\tb.mp3\there."\n"y"\tc.mp3\t"No," he said\n'
    )
    found = listing(text, "validated.tsv")
    assert found.paths.tolist() == paths and found.speakers.tolist() == ["x", "x", "y"]


def test_a_path_is_found_however_its_accents_are_stored(here):
    path = write_audio(here / "été" / normalize("NFD", "müde.wav"), voice())
    assert listing("path\nété\\müde.wav\n").paths[0] == str(path)


@pytest.mark.parametrize("sides", ["01", "12", "AB", ("left", "right")])
def test_channels_as_people_count_them(sides):
    write_audio("call.wav", np.column_stack([voice(), voice(1)]))
    found = listing("path,channel\n" + "".join(f"call.wav,{side}\n" for side in sides))
    assert found.channels.tolist() == [0, 1] and found.ids.tolist() == ["call#1", "call#2"]


def test_paths_beside_vectors_need_a_choice():
    text = "path,speaker,emotion,f0,f1,label\na.wav,1,sad,0.5,1.5,0\n"
    with pytest.raises(PmerError, match="--column features="):
        listing(text)
    with columns(features="*"):
        assert listing(text).imported.summaries[:].tolist() == [[0.5, 1.5]]
    with columns(path="path"):
        assert listing(text).imported is None
    assert listing("path,age,snr,up_votes\na.wav,30,12.5,2\n").imported is None
    assert listing("id,file,f0,f1\na,a.wav,0.5,1.5\n").imported


def test_opensmile_names_lose_their_quotes_and_labels_are_no_features():
    found = listing("name;frameTime;F0_amean;spk_id;label;class\n's1';0.0;1.5e+02;3;1;1\n")
    assert found.ids[0] == "s1" and found.imported.signature.columns.tolist() == ["f0_amean"]


@pytest.mark.parametrize(
    "code",
    [lambda n: n % 3, lambda n: float(n % 3 == 1), lambda n: n % 6, lambda n: n % 3 * (n > 2)],
)
def test_a_column_that_gives_away_the_emotion_stops_the_command(code):
    noise = np.random.default_rng(0).normal(size=90)
    rows = (f"u{n},{'abc'[n % 3]},{code(n)},{noise[n]},{int(noise[n] > 0)}\n" for n in range(90))
    text = "id,emotion,kind,x,voiced\n" + "".join(rows)
    with pytest.raises(PmerError, match="kind gives away the emotion"):
        listing(text)
    with columns(ignore="kind"):
        assert listing(text).imported.signature.columns.tolist() == ["x", "voiced"]


def test_a_column_that_gives_away_a_rating_stops_training():
    values = np.random.default_rng(0).uniform(-1, 1, (20, 3))
    songs = listing(
        "song,joy,x\n" + "".join(f"s{n},{5 + 4 * v[0]},{v[2]}\n" for n, v in enumerate(values))
    )
    with pytest.raises(PmerError, match="joy gives away the valence"):
        rated_songs(songs, read_ratings([(f"s{n}", *v[:2]) for n, v in enumerate(values)], (-1, 1)))


@pytest.mark.parametrize("name", ["v.csv", "v.npz", "v.parquet"])
def test_written_vectors_are_read_back_exactly(name):
    ids = ["007", "=1+1", "NA", "a/müde"]
    vectors = np.float32(np.random.default_rng(0).normal(size=(4, 3)) * [1e-8, 1, 1e5])
    write_vectors(name, ids, vectors)
    found = read_recordings(name)
    assert found.ids.tolist() == ids
    np.testing.assert_array_equal(found.imported.summaries[:], vectors)


def test_vectors_as_numpy_and_pandas_save_them():
    vectors = np.arange(6.0).reshape(2, 3)
    np.save("all.npy", vectors)
    np.savez("each.npz", a=vectors[0], b=vectors[1])
    np.savez("named.npz", X=vectors[::-1], names=["b", "a"], labels=["sad", "glad"])
    for name, vector in zip("ab", vectors, strict=True):
        np.save(f"{name}.npy", vector)
    pd.DataFrame({"id": ["a", "b"], "embedding": list(vectors)}).to_parquet("lists.parquet")
    frames = pd.DataFrame(vectors, ["a", "b"]), pd.DataFrame(vectors)
    for source in (
        "all.npy",
        "each.npz",
        "named.npz",
        ["b.npy", "a.npy"],
        "lists.parquet",
        *frames,
    ):
        np.testing.assert_array_equal(read_recordings(source).imported.summaries[:], vectors)
    assert read_recordings("named.npz").emotions.tolist() == ["glad", "sad"]
    np.save("pickled.npy", np.array([{}, {}]))
    with pytest.raises(PmerError, match="Python objects"):
        read_recordings("pickled.npy")


def test_a_song_is_found_by_the_path_in_an_experiments_log(songs):
    rows = read_ratings([("songs/s03.wav", 0, 0), (songs / "s04.wav", 0, 0)], (-1, 1))
    assert rated_songs(read_recordings(songs), rows)[0].ids.tolist() == ["s03", "s04"]


@pytest.mark.parametrize("rows", [[("a", "high", 1)], [("a", None, 1)], [("a", 1)], [3], [{}], 7])
def test_rows_in_python_that_are_no_ratings_are_refused(rows):
    with pytest.raises(PmerError):
        read_ratings(rows, (1, 9))


@pytest.mark.parametrize("source", [None, 3, [[1.0, 2.0]], {"a": [[1], []]}, np.zeros(3)])
def test_what_is_no_recordings_in_python_is_refused(source):
    with pytest.raises(PmerError):
        read_recordings(source)


def test_ratings_without_a_song_are_no_wide_sheet():
    with pytest.raises(PmerError, match="no column song"):
        ratings("participant,valence,arousal\nann,1,2\n")
