"""Each paper's protocol on a generated stand-in of its corpus's shape."""

import json

import numpy as np
import pytest
from scipy.io import savemat

from pmer.experiments.corpora import synthetic
from pmer.experiments.corpora.synthetic import EMOTIONS, utterance
from pmer.experiments.dataset import Dataset
from pmer.io.archive import load
from pmer.io.tables import write_table
from tests.support import pmer, recipe, write, write_audio

LDC = (
    "neutral", "hot anger", "anxiety", "happy", "sadness", "disgust", "panic", "cold anger",
    "despair", "elation", "interest", "boredom", "shame", "pride", "contempt",
)  # fmt: skip
SMALL = """base = "paper"
ubm.components = 4
acoustic = {components = 4, vector_components = 4}
trials.resamples = 4
"""


def run(name, root, settings=""):
    """The whole recipe; returns its data set and its results."""
    config = write(root / f"{name}.toml", SMALL + settings)
    recipe(
        name,
        *(["--corpus", root] if "_" in name else ["--corpus", root / name]),
        "--config",
        config,
        "--exp",
        root / "exp",
        "--nj",
        1,
    )
    folder = root / "exp" / name / name
    assert (folder / "report.html").exists()
    return load(folder / "data.h5", Dataset)[0], json.loads((folder / "results.json").read_text())


@pytest.fixture(scope="module")
def speech(tmp_path_factory):
    root, rng, thu, ldc = tmp_path_factory.mktemp("speech"), np.random.default_rng(0), [], []
    for speaker in range(30):
        for emotion in EMOTIONS:
            thu.append((f"{speaker}{emotion}.wav", f"{speaker:02}", emotion, "MF"[speaker < 15]))
            write_audio(root / "thu" / thu[-1][0], utterance(speaker, emotion, rng, 0.5))
    write_table(root / "thu/manifest.csv", ["path", "speaker", "emotion", "sex"], thu)
    for speaker in range(8):
        turns = [utterance(speaker, list(EMOTIONS)[n % 5], rng, 0.5) for n in range(15)]
        write_audio(
            root / f"ldc/{speaker}.sph", np.tile(np.concatenate(turns), (2, 1)).T, format="NIST"
        )
        ldc += [
            (f"{speaker}.sph", f"{speaker:02}", name, n / 2, n / 2 + 0.5)
            for n, name in enumerate(LDC)
        ]
        write_audio(
            root / f"timit/DR1/S{speaker}/SA1.WAV",
            utterance(speaker, "neutral", rng),
            format="NIST",
        )
    write_table(root / "ldc/manifest.csv", ["path", "speaker", "emotion", "start", "end"], ldc)
    for speaker in (3, 8, 9):
        for letter, emotion in zip("NWAFTL", [*EMOTIONS, "sad"], strict=True):
            write_audio(
                root / f"emodb/wav/{speaker:02}a01{letter}a.wav", utterance(speaker, emotion, rng)
            )
    return root


def test_thu(speech):
    dataset, _ = run("thu", speech)
    (split,), speakers = dataset.splits, dataset.recordings.speakers.astype(int)
    train, test = set(speakers[split.train]), set(speakers[split.test])
    assert (len(train), len(test), len(train & test)) == (20, 10, 0)
    assert sum(speaker < 15 for speaker in test) == 5
    assert split.ubm is None and dataset.systems[0].name == "PLDA-5C"


def test_emodb_ldc(speech):
    dataset, results = run("emodb_ldc", speech)
    (split,), clips = dataset.splits, dataset.recordings
    assert set(clips.corpora[split.ubm]) == {"emodb", "timit"} and len(split.ubm) == 18 + 8
    assert set(clips.corpora[split.train]) == {"emodb"} and len(split.train) == 15
    assert len(split.test) == 8 * 5 and set(clips.emotions[split.test]) == set(EMOTIONS)
    assert next(iter(results["tables"]["Matched accuracy (%)"]["all emotions"])) == "PLDA-3C"


def test_thu_ldc_keeps_each_corpus_its_own_speakers(speech):
    dataset, _ = run("thu_ldc", speech, '[splits]\nldc_angry = ["hot anger", "cold anger"]\n')
    assert (len(dataset.splits[0].train), len(dataset.splits[0].test)) == (150, 8 * 6)


def test_an_incomplete_corpus_says_why(speech):
    said = pmer(
        "prepare", "emodb", speech / "emodb", speech / "x.h5", "--complete", status=1
    ).stderr
    assert "18 of the 535" in said
    assert "no folder thu" in pmer("prepare", "thu", speech / "x.h5", status=1).stderr


def rated_songs(folder, count, rng):
    """Writes songs.csv; returns a function from a song's number, from 1, to a rating."""
    table = rng.normal(size=(count, 4))
    write_table(
        folder / "songs.csv", ["song", *"abcd"], ([n, *row] for n, row in enumerate(table, 1))
    )
    return lambda song: np.tanh(table[song - 1, :2] / 2 + rng.normal(0, 0.1, 2))


def check_episodes(dataset, count, pool, test):
    ratings = dataset.ratings
    unseen = [split for split in dataset.splits if not split.known_songs]
    assert sum(len(split.episodes) for split in unseen) == count
    for split in unseen:
        background = set(ratings.songs[split.train_ratings])
        for episode in split.episodes:
            given, tested = set(ratings.songs[episode.pool]), set(ratings.songs[episode.test])
            assert (len(given), len(tested)) == (pool, test)
            assert not (given & tested or given & background or tested & background)
            assert set(ratings.listeners[[*episode.pool, *episode.test]]) == {episode.listener}
            assert episode.listener not in ratings.listeners[split.train_ratings]


def test_mer60_amg240(tmp_path):
    rng = np.random.default_rng(0)
    for name, songs, listeners in (("mer60", 60, 6), ("amg240", 240, 2)):
        rate = rated_songs(tmp_path / name, songs, rng)
        rows = [
            (song, who, *rate(song)) for song in range(1, songs + 1) for who in range(listeners)
        ]
        write_table(
            tmp_path / name / "ratings.csv", ["song", "listener", "valence", "arousal"], rows
        )
    dataset, results = run("mer60_amg240", tmp_path)
    check_episodes(dataset, 2 * 5 * 4, 60, 180)
    assert results["figures"]["curves"]["steps"] == list(range(0, 61, 4))


def test_deap(tmp_path):
    rate, folder = rated_songs(tmp_path / "deap", 120, np.random.default_rng(0)), tmp_path / "deap"
    online_id = {number: 121 - 3 * number for number in range(1, 41)}
    experiment_id = {online: number for number, online in online_id.items()}
    write_table(
        folder / "video_list.csv",
        ["Online_id", "Experiment_id"],
        ((n, experiment_id.get(n)) for n in range(1, 121)),
    )
    online = ((n, *np.rint(5 + 4 * rate(n))) for n in range(1, 121) for _ in range(3))
    write_table(folder / "online_ratings.csv", ["Online_id", "Valence", "Arousal"], online)
    columns = ["Participant_id", "Trial", "Experiment_id", "Start_time", "Valence", "Arousal"]
    rows = ((who, n, n, 0, *(5 + 4 * rate(online_id[n]))) for who in (1, 2) for n in range(1, 41))
    write_table(folder / "participant_ratings.csv", columns, rows)
    dataset, _ = run("deap", tmp_path)
    check_episodes(dataset, 2 * 5 * 5, 32, 8)
    split = dataset.splits[0]
    assert set(dataset.recordings.ids[split.test].astype(int)) == set(online_id.values())
    assert len(split.train) == 80 and len(split.train_ratings) == 240


def test_amg1608(tmp_path):
    rng = np.random.default_rng(0)
    moods, cells = rng.uniform(-0.7, 0.7, (40, 2)), np.empty((40, 1), object)
    for number, mood in enumerate(moods):
        cells[number, 0] = rng.normal(size=(72, 30)) + np.tile(mood, 36)[:, None]
    cells[0, 0][3, 4] = np.nan
    labels = moods[:, None] + rng.uniform(-0.2, 0.2, (40, 6, 2))
    labels[10:, 4], labels[10:, 5] = np.nan, 0
    (tmp_path / "amg1608").mkdir()
    savemat(tmp_path / "amg1608/AMG1608.mat", {"feat_cell": cells, "song_label": labels})
    dataset, _ = run("amg1608", tmp_path, "[splits]\npool = 8\n")
    assert len(dataset.ratings.songs) == 4 * 40 + 2 * 10
    assert dataset.recordings.imported.frames_of(1).shape == (30, 72)
    check_episodes(dataset, 4 * 2 * 5, 8, 12)


def test_deam_takes_its_audio_once_that_is_complete(tmp_path):
    rng, folder = np.random.default_rng(0), tmp_path / "deam"
    moods = dict(zip(range(981, 1021), rng.uniform(-0.8, 0.8, (40, 2)), strict=True))
    rows = [
        (who, n, *np.rint(5 + 4 * mood + rng.uniform(-1, 1, 2)))
        for n, mood in moods.items()
        for who in "abcd"
    ]
    table = folder / "annotations" / "static_annotations_songs_1_2000.csv"
    write_table(table, ["workerID", " SongId", " Valence", " Arousal"], [*rows, rows[0]])
    for number, mood in list(moods.items())[1:]:
        write_audio(folder / "MEMD_audio" / f"{number}.mp3", synthetic.song(*mood, rng, 2))
    assert "39 of 40 songs" in pmer("prepare", "deam", folder, tmp_path / "x.h5", status=1).stderr
    write_audio(folder / "MEMD_audio" / "981.mp3", synthetic.song(*moods[981], rng, 2))
    dataset, results = run("deam", tmp_path, "[splits]\npool = 8\n")
    check_episodes(dataset, 4 * 2 * 5, 8, 12)
    assert sorted(dataset.recordings.ids[dataset.splits[0].test].astype(int)) == list(
        range(981, 1021, 2)
    )
    assert not any("table of features" in note for note in results["notes"])


def test_soundtracks_folds_are_albums_in_order_of_appearance(tmp_path):
    albums = ["Zed", "The Portait", "Omen ", "B", "C", "D", "Omen", "The Portrait"]
    for number in range(1, 9):
        write(tmp_path / "clips" / f"{number:03}.mp3", "")
    write_table(tmp_path / "set1_tracklist.csv", ["Nro", "Album name"], enumerate(albums, 1))
    write_table(
        tmp_path / "mean_ratings_set1.csv",
        ["number", "valence", "energy"],
        ((n, 1, 7) for n in range(1, 9)),
    )
    pmer("prepare", "soundtracks", tmp_path, tmp_path / "x.h5", "--audio", tmp_path / "clips")
    dataset = load(tmp_path / "x.h5", Dataset)[0]
    assert [split.test.tolist() for split in dataset.splits] == [[0, 5], [1, 7], [2, 6], [3], [4]]
    assert dataset.ratings.values[0].tolist() == [-1, 1]


def test_custom_music_keeps_groups_together(tmp_path):
    rate = rated_songs(tmp_path / "custom_music", 60, np.random.default_rng(0))
    rows = [(song, f"album {song % 12}", *rate(song), -1, 1) for song in range(1, 61)]
    columns = ["song", "group", "valence", "arousal", "scale_low", "scale_high"]
    write_table(tmp_path / "custom_music/ratings.csv", columns, rows)
    dataset, results = run("custom_music", tmp_path / "custom_music")
    groups = dataset.recordings.groups
    assert len(dataset.splits) == 5 and results["headline"]["r2_arousal"] > 0.1
    assert not any(set(groups[split.train]) & set(groups[split.test]) for split in dataset.splits)
