import numpy as np
import pytest

from pmer.data.matching import SongIndex, rated_songs
from pmer.data.ratings import read_ratings
from pmer.data.sources import read_recordings
from pmer.errors import PmerError
from tests.support import voice, write, write_audio


def test_a_folder_gives_its_audio_and_ignores_the_clutter(here):
    for name in (
        "a.wav",
        "a 2.wav",
        "a/b.WAV",
        "müde.flac",
        "007.wav",
        "NA.wav",
        "x.wav",
        "x.flac",
    ):
        write_audio(here / "my corpus" / name, voice())
    for name in ("._a.wav", ".DS_Store", "cover.jpg", "a.txt", ".git/c.wav", "__MACOSX/._b.wav"):
        write(here / "my corpus" / name, "clutter")
    (here / "my corpus" / "loop").symlink_to(here / "my corpus")
    found = read_recordings("my corpus").ids.tolist()
    assert found == ["007", "NA", "a", "a 2", "a/b", "müde", "x.flac", "x.wav"]


def test_files_are_named_from_the_folder_that_they_share(here):
    paths = [write_audio(here / "p" / side / "x.wav", voice()) for side in "ba"]
    assert read_recordings(paths).ids.tolist() == ["a/x", "b/x"]
    assert read_recordings(paths[0]).ids.tolist() == ["x"]


def test_a_manifest_is_relative_to_itself_and_numbers_its_spans(here):
    path = write_audio(here / "set" / "in" / "long.wav", voice())
    text = (
        "Path,Start,End,Emotion\nin\\long.wav,1:02.5,1:05,sad\nin/long.wav,3,4,Sad\nb.wav,,,sad\n"
    )
    found = read_recordings(write(here / "set" / "m.csv", text))
    assert found.ids.tolist() == ["b", "in/long#1", "in/long#2"]
    assert found.paths[2] == str(path) and found.starts[1:].tolist() == [3, 62.5]
    assert set(found.emotions) == {"sad"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,path\na,x.wav\na,y.wav", "line 3: the id a is also on line 2"),
        ("path\nx.wav\nx.wav", r"line 3: x\.wav is also on line 2"),
        ("path,start,end\nx.wav,2,1", "line 2: end, 1 s, is not after start"),
        ("id,x,y\na,1,2\nb,1,", "line 3: y is empty"),
        ("id,x\na,1\nb,2\nTotal,3", "the last row, Total"),
        ("id,x,x\na,1,2", "2 columns are named x"),
        ("what,x\na,1", "no column path or id"),
    ],
)
def test_faults_in_a_manifest_are_named(here, text, message):
    with pytest.raises(PmerError, match=message):
        read_recordings(write(here / "m.csv", text))


def test_labels_text_and_row_numbers_are_never_features(here):
    text = ",song,valence,speaker,x,y,title\n0,b,9,7,1,2,Opus 4\n1,a,8,7,3,4,\n"
    found = read_recordings(write(here / "v.csv", text))
    assert found.imported.summaries[:].tolist() == [[3, 4], [1, 2]]
    assert found.speakers.tolist() == ["7", "7"]


def test_songs_are_found_as_people_write_them(songs):
    index = SongIndex(read_recordings(songs))
    assert [index.named(name) for name in ("s03", "s03.wav", "./s03.wav", "s3")] == [3, 3, 3, None]
    rows = read_ratings(write("r.csv", "song,valence,arousal\ns01,0,0\nS02,0,0\n"), (-1, 1))
    with pytest.raises(PmerError, match=r"r\.csv line 3: .* song S02; did you mean s02\?"):
        index.find_all(rows)


def test_a_listeners_repeats_are_averaged(songs):
    rows = [("s01", 1, 1, "a"), ("s01", 3, 5, "b"), ("s01.wav", 5, 3, "a")]
    _, ratings = rated_songs(read_recordings(songs), read_ratings(rows, (1, 5)))
    assert ratings.listeners.tolist() == ["a", "b"]
    np.testing.assert_allclose(ratings.values, [[0, -0.5], [0, 1]])
