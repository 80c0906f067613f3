import numpy as np

from pmer.data.sources import read_recordings
from pmer.io.audio import Sound
from pmer.parallel import Workers
from pmer.speech.pauses import speech_spans
from pmer.speech.turns import cut_at_pauses
from tests.support import voice


def test_only_recordings_over_30_seconds_are_cut_and_at_their_pauses():
    hiss = np.random.default_rng(0).normal(0, 3e-4, 16000)
    turns = [np.concatenate([hiss, voice(n, seconds=2) * (0.1 if n % 2 else 1)]) for n in range(12)]
    sounds = {
        "long": Sound(np.concatenate(turns), 16000),
        "short": Sound(np.concatenate(turns[:9]), 16000),
    }
    cut = cut_at_pauses(read_recordings(sounds), Workers(1))
    assert cut.ids.tolist() == [*(f"long#{n}" for n in range(1, 13)), "short"]
    np.testing.assert_allclose(cut.starts[:-1], 1 + 3 * np.arange(12), atol=0.2)
    np.testing.assert_allclose(cut.ends[:-1], 3 + 3 * np.arange(12), atol=0.2)


def test_speech_without_pauses_is_split_and_none_of_it_is_lost():
    spans = np.array(speech_spans(np.random.default_rng(0).normal(-20, 1, 10_000)))
    assert spans[0, 0] == 0 and spans[-1, 1] == 10_000 and (spans[1:, 0] == spans[:-1, 1]).all()
    assert np.diff(spans).min() >= 300 and np.diff(spans).max() <= 1500
    assert speech_spans(np.full(5000, -120.0)) == []
