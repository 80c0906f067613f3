"""A custom recipe measures the very model that the everyday commands train."""

import numpy as np
import pytest

from pmer import load
from pmer.experiments.dataset import Dataset
from pmer.experiments.stages.background import SongModels
from pmer.experiments.stages.plda import Spaces
from pmer.experiments.stages.supervectors import Supervectors
from pmer.experiments.stages.ubm import Ubms
from pmer.io import archive
from pmer.io.tables import write_table
from tests.support import MUSIC_STAGES, SPEECH_STAGES, pmer, read_csv, run_stages, stage_arguments


def stored(path, kind):
    return archive.load(path, kind)[0]


def assert_same(first, second):
    assert first is not None and archive.fingerprint(first) == archive.fingerprint(second)


def stages_before(stop, stages):
    return dict(list(stages.items())[: list(stages).index(stop)])


@pytest.mark.parametrize("config", ["default", "paper"])
def test_speech_with_two_training_corpora(speech_corpus, here, config):
    rows = read_csv(speech_corpus / "manifest.csv")
    speakers = sorted({row["speaker"] for row in rows})
    # Both training corpora call their speakers 0 and 1.
    for number, name in enumerate(["b.csv", "a.csv", "test.csv"]):
        names = "xy" if name == "test.csv" else "01"
        own = dict(zip(speakers[2 * number :], names, strict=False))
        lines = [
            (speech_corpus / row["path"], own[row["speaker"]], row["emotion"])
            for row in rows
            if row["speaker"] in own
        ]
        write_table(here / name, ["path", "speaker", "emotion"], lines)
    options = "--config", config, "--set", "ubm.components=4"
    pmer("speech", "train", "b.csv", "a.csv", "-o", "model.h5", *options)
    pmer("prepare", "custom_speech", "b.csv", "a.csv", "test.csv", "data.h5", *options)
    run_stages(stages_before("cluster", SPEECH_STAGES), here)

    split = stored(here / "vectors.h5", Supervectors).utterances[0]
    trained = split.items.take(np.flatnonzero(split.roles == "train"))
    assert (len(set(trained.speakers)), len(set(trained.corpora))) == (4, 2)
    assert_same(load("model.h5").ubm, stored(here / "ubm.h5", Ubms).splits[0])
    assert_same(load("model.h5").space, stored(here / "plda.h5", Spaces).splits[0][0])


@pytest.mark.parametrize("config", ["default", "paper"])
def test_music(music_corpus, here, config):
    options = "--config", config, *["--set", "acoustic.components=4"] * (config == "paper")
    pmer("prepare", "custom_music", music_corpus, "data.h5", *options)
    said = run_stages(stages_before("adapt", MUSIC_STAGES), here)
    assert ("skipped" in said[1]) == (config == "default") != (here / "ubm.h5").exists()

    dataset = stored(here / "data.h5", Dataset)
    ratings = dataset.training_ratings(dataset.splits[0])
    rows = zip(
        dataset.recordings.ids[ratings.songs],
        ratings.listeners,
        *(map(repr, axis) for axis in ratings.values.T.tolist()),
        strict=True,
    )
    lines = ["song,listener,valence,arousal", *map(",".join, rows)]
    (here / "ratings.csv").write_text("\n".join(lines))
    songs = music_corpus / "audio"
    pmer("music", "train", "ratings.csv", songs, "-o", "model.h5", "--scale", -1, 1, *options)
    assert_same(load("model.h5").songs, stored(here / "aeg.h5", SongModels).splits[0])


def test_a_skipped_stage_leaves_no_earlier_output_behind(music_corpus, here):
    pmer("prepare", "custom_music", music_corpus, "data.h5")
    pmer(*stage_arguments(MUSIC_STAGES, "extract-features", here))
    train = stage_arguments(MUSIC_STAGES, "train-ubm", here)
    pmer(*train, "--set", "acoustic.components=2", "--set", "acoustic.vector_components=2")
    assert (here / "ubm.h5").exists()
    assert "skipped" in pmer(*train).stderr and not (here / "ubm.h5").exists()
    aeg = stage_arguments(MUSIC_STAGES, "train-aeg", here)
    assert "cannot read" in pmer(*aeg, "--set", "acoustic.components=2", status=1).stderr
