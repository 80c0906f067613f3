import librosa
import numpy as np
import pytest
from scipy.fft import dct

from pmer.errors import PmerError
from pmer.speech.features import RATE, extract
from pmer.speech.settings import SpeechFeatureSettings

PLAIN = {"prosody": False, "statistics": False, "encoder": ""}


def coloured_noise(count=5 * RATE):
    white = np.random.default_rng(0).normal(0, 0.02, count)
    swell = 1.5 + np.sin(np.arange(count) / 900)
    return (np.convolve(white, [1, 0.8, 0.3], "same") * swell).astype(np.float32)


def test_the_39_coefficients_match_librosa():
    samples = coloured_noise()
    samples -= samples.mean()
    # librosa centres a 400-sample window in its 512-sample frame.
    emphasised = np.pad(librosa.effects.preemphasis(samples, coef=0.97, zi=0), 56)
    framing = {"n_fft": 512, "win_length": 400, "hop_length": 160, "center": False}
    bank = {"n_mels": 40, "fmin": 20, "htk": True, "norm": None}
    mel = librosa.feature.melspectrogram(
        y=emphasised, sr=RATE, window=np.hamming(400), **framing, **bank
    )
    static = dct(np.log(mel), axis=0, norm="ortho")[:13]
    rms = librosa.feature.rms(y=samples, frame_length=400, hop_length=160, center=False)
    static[0] = np.log(400 * rms[0] ** 2)
    slope = librosa.feature.delta(static, width=5, mode="nearest")
    expected = np.vstack([static, slope, librosa.feature.delta(slope, width=5, mode="nearest")])

    frames, summary = extract(samples, SpeechFeatureSettings(**PLAIN))
    assert frames.dtype == np.float32 and summary.shape == (0,)
    np.testing.assert_allclose(frames, expected.T, atol=2e-3)


def test_the_kaldi_style_matches_kaldi():
    kaldi = pytest.importorskip("kaldi_native_fbank")
    samples = np.concatenate([coloured_noise() + 0.01, np.zeros(2000, np.float32)])
    options = kaldi.MfccOptions()
    options.frame_opts.dither = 0
    online = kaldi.OnlineMfcc(options)
    online.accept_waveform(RATE, (samples * 32768).tolist())
    online.input_finished()
    expected = [online.get_frame(frame) for frame in range(online.num_frames_ready)]

    settings = SpeechFeatureSettings(style="kaldi", deltas=False, drop_silence=False, **PLAIN)
    np.testing.assert_allclose(extract(samples, settings).frames, expected, atol=0.01)


def test_silent_frames_are_dropped_unless_asked_for():
    sound = coloured_noise(RATE)
    samples = np.concatenate([sound, sound / 1000, sound])
    assert len(extract(samples, SpeechFeatureSettings(**PLAIN)).frames) == pytest.approx(200, abs=3)
    assert len(extract(samples, SpeechFeatureSettings(drop_silence=False, **PLAIN)).frames) == 298


def test_less_than_a_frame_is_refused():
    with pytest.raises(PmerError, match="too short: 80 samples"):
        extract(coloured_noise(80), SpeechFeatureSettings())
