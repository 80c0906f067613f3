import shutil

import pytest

from pmer.config import Settings
from pmer.io.archive import read_header
from tests.support import MUSIC_STAGES, SPEECH_STAGES, pmer, run_stages, voice, write_audio


def redone(stages, folder, *options):
    said = run_stages(stages, folder, *options)
    return [name for name, text in zip(stages, said, strict=True) if "up to date" not in text]


@pytest.mark.parametrize(
    ("change", "first"),
    [
        ("cluster.linkage=average", 4),
        ("plda.rank=2", 3),
        ("supervector.relevance=4", 2),
        ("seed=1", 1),
    ],
)
def test_a_changed_setting_redoes_what_it_affects(speech_run, change, first):
    assert redone(SPEECH_STAGES, speech_run) == []
    assert redone(SPEECH_STAGES, speech_run, "--set", change) == list(SPEECH_STAGES)[first:]


def test_a_skipped_stage_still_hands_its_config_on(speech_run, speech_corpus):
    changed = "--config", "small.toml", "--set", "plda.rank=2"
    assert (
        "up to date" in pmer("prepare", "custom_speech", speech_corpus, "data.h5", *changed).stderr
    )
    assert redone(SPEECH_STAGES, speech_run) == ["train-plda", "cluster"]


def test_a_changed_rating_redoes_all_but_the_features(music_run, music_corpus):
    lines = (music_corpus / "ratings.csv").read_text().splitlines()
    lines[1] = ",".join([*lines[1].split(",")[:2], "0.123", "0.456", "-1", "1"])
    (music_run / "r.csv").write_text("\n".join(lines))
    pmer(
        "prepare",
        "custom_music",
        "r.csv",
        music_corpus / "audio",
        "data.h5",
        "--config",
        "small.toml",
    )
    assert redone(MUSIC_STAGES, music_run) == list(MUSIC_STAGES)[1:]


def test_changed_audio_redoes_everything_and_touched_audio_only_the_features(
    speech_run, speech_corpus
):
    own = shutil.copytree(speech_corpus, speech_run / "corpus")
    pmer("prepare", "custom_speech", own, "data.h5", "--config", "small.toml")
    run_stages(SPEECH_STAGES, speech_run)
    (own / "synthetic000/000.wav").touch()
    assert redone(SPEECH_STAGES, speech_run) == ["extract-features"]
    write_audio(own / "synthetic000/000.wav", voice(99))
    assert redone(SPEECH_STAGES, speech_run) == list(SPEECH_STAGES)


def test_stale_or_mismatched_inputs_are_refused(speech_run):
    pmer("train-ubm", "data.h5", "feats.h5", "ubm.h5", "--seed", 1)
    pmer("extract-supervectors", "data.h5", "feats.h5", "ubm.h5", "vectors.h5")
    assert (
        "plda.h5 is out of date"
        in pmer("cluster", "vectors.h5", "plda.h5", "c.h5", status=1).stderr
    )
    other = pmer(
        "train-ubm",
        "data.h5",
        "feats.h5",
        "u.h5",
        "--set",
        "speech_features.deltas=false",
        status=1,
    )
    assert "feats.h5 was made with speech_features.deltas = True" in other.stderr
    assert (
        "for music" in pmer("train-aeg", "data.h5", "feats.h5", "ubm.h5", "a.h5", status=1).stderr
    )


def test_an_output_is_never_an_input_or_another_kind(speech_run):
    assert (
        "also an input"
        in pmer("train-plda", "vectors.h5", "vectors.h5", "--force", status=1).stderr
    )
    assert "holds a ubm archive" in pmer("train-plda", "vectors.h5", "ubm.h5", status=1).stderr
    assert "not a pmer archive" in pmer("train-plda", "vectors.h5", "small.toml", status=1).stderr


def test_a_truncated_archive_is_refused_as_input_and_mended_by_a_rerun(speech_run):
    path = speech_run / "feats.h5"
    expected = read_header(path).fingerprint
    path.write_bytes(path.read_bytes()[:100_000])
    assert (
        "feats.h5 is damaged" in pmer("train-ubm", "data.h5", "feats.h5", "ubm.h5", status=1).stderr
    )
    assert redone(SPEECH_STAGES, speech_run) == ["extract-features"]
    assert read_header(path).fingerprint == expected


def test_info_explains_every_archive(music_run):
    for path in music_run.glob("*.h5"):
        said = pmer("info", path).stdout
        assert f"kind: {read_header(path).kind} (stage" in said and "config: small" in said
    assert "acoustic.components = 8" in pmer("info", "adapted.h5").stdout


def test_a_first_stage_without_a_config_has_todays_defaults(speech_corpus, here):
    pmer("prepare", "custom_speech", speech_corpus, "data.h5")
    assert read_header(here / "data.h5").origin.settings == Settings().flat()
