from concurrent.futures import ThreadPoolExecutor

import librosa
import numpy as np
import pytest
import scipy.signal
import scipy.stats

from pmer.core import encoder
from pmer.core.framing import summarise_frames
from pmer.errors import PmerError
from pmer.music.features import FRAME_NAMES, RATE, extract, spectral
from pmer.music.features.harmony import harmony_summary
from pmer.music.features.rhythm import rhythm_summary
from pmer.music.features.spectral import FFT_LENGTH, FRAME_LENGTH, FREQUENCIES, HOP
from pmer.music.settings import MusicFeatureSettings

BOTH = MusicFeatureSettings(frames=True, summary=True)
C_MAJOR, C_MINOR = (72, 76, 79), (72, 75, 79)


def tones(*frequencies, seconds=2.0):
    time = np.arange(round(seconds * RATE)) / RATE
    return sum(0.2 * np.sin(2 * np.pi * f * time) for f in frequencies).astype(np.float32)


def chord(notes, seconds=2.0):
    return tones(*librosa.midi_to_hz(np.array(notes)), seconds=seconds)


def columns(samples):
    return dict(zip(FRAME_NAMES, extract(samples, BOTH).frames.T, strict=True))


@pytest.fixture(scope="module")
def music():
    """Chords over coloured noise, long enough to cross a boundary between blocks."""
    rng = np.random.default_rng(0)
    chords = np.concatenate([chord(rng.integers(45, 100, 4), 0.5) for _ in range(16)])
    noise = scipy.signal.lfilter([0.02], [1, -0.8], rng.normal(size=len(chords)))
    return (chords + noise).astype(np.float32)


@pytest.fixture(scope="module")
def spectrum(music):
    # librosa centres the window in the FFT's length.
    padded = np.pad(music.astype(float), (FFT_LENGTH - FRAME_LENGTH) // 2)
    stft = librosa.stft(
        padded, n_fft=FFT_LENGTH, win_length=FRAME_LENGTH, hop_length=HOP, center=False
    )
    return np.abs(stft) * 4 / FRAME_LENGTH


def test_there_are_70_features_every_25_ms(music):
    frames = extract(music, BOTH).frames
    assert frames.shape == (len(music) // HOP - 1, 70) == (len(frames), len(set(FRAME_NAMES)))
    assert frames.dtype == np.float32


def test_features_agree_with_librosa(music, spectrum):
    found, feature = columns(music), librosa.feature
    framing = {"frame_length": FRAME_LENGTH, "hop_length": HOP, "center": False}
    expected = {
        "rms": feature.rms(y=music, **framing),
        "zero_crossings": feature.zero_crossing_rate(music, **framing),
        "centroid": feature.spectral_centroid(S=spectrum, sr=RATE),
        "spread": feature.spectral_bandwidth(S=spectrum, sr=RATE),
        "flatness": feature.spectral_flatness(S=spectrum, power=1),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values[0], rtol=1e-3, err_msg=name)
    for percent in (85, 95):
        values = feature.spectral_rolloff(S=spectrum, sr=RATE, roll_percent=percent / 100)[0]
        assert np.isclose(found[f"rolloff_{percent}"], values).mean() > 0.99


def test_cepstra_and_their_deltas_agree_with_librosa(music, spectrum):
    mel = librosa.feature.melspectrogram(S=spectrum**2, sr=RATE, n_mels=40, htk=True, norm=None)
    decibels = librosa.power_to_db(mel, amin=1e-12, top_db=None)
    expected = [librosa.feature.mfcc(S=decibels, n_mfcc=14)[1:]]
    for _ in range(2):
        expected.append(librosa.feature.delta(expected[-1], width=5, mode="nearest"))
    first = FRAME_NAMES.index("mfcc_1")
    found = extract(music, BOTH).frames[:, first : first + 39]
    np.testing.assert_allclose(found, np.vstack(expected).T, atol=5e-3)


def test_what_librosa_lacks_agrees_with_its_definition(music, spectrum):
    found = columns(music)
    for frame in (1, 100, 255, 256, 300):
        magnitude = spectrum[:, frame]
        share = magnitude / magnitude.sum()
        skewness, excess = scipy.stats.rv_discrete(values=(np.arange(len(share)), share)).stats(
            moments="sk"
        )
        peaks = scipy.signal.find_peaks(magnitude, height=0.01 * magnitude.max())[0]
        amplitude, frequency = magnitude[peaks], FREQUENCIES[peaks]
        expected = {
            "skewness": skewness,
            "kurtosis": excess + 3,
            "entropy": scipy.stats.entropy(share, base=len(share)),
            "brightness": share[FREQUENCIES >= 1500].sum(),
            "flux": np.linalg.norm(magnitude - spectrum[:, frame - 1]),
            "irregularity": np.sum(np.diff(amplitude) ** 2) / np.sum(amplitude**2),
            "roughness": amplitude @ spectral.dissonance(frequency[:, None], frequency) @ amplitude,
        }
        for name, value in expected.items():
            tolerance = 0.05 if name == "roughness" else 1e-3  # distant pairs are left out
            assert found[name][frame] == pytest.approx(value, rel=tolerance), name


def test_triads_have_their_notes_and_their_mode():
    major, minor = columns(chord(C_MAJOR)), columns(chord(C_MINOR))
    assert (major["chroma_C"] + major["chroma_E"] + major["chroma_G"]).min() > 0.75
    assert major["mode"].mean() > 0 > minor["mode"].mean()
    assert major["key_clarity"].mean() > columns(chord(range(72, 78)))["key_clarity"].mean()


def test_one_tone_is_the_chroma_peak_and_centroid():
    found = columns(tones(1760))
    assert (found["chroma_peak"] == 9).all()
    np.testing.assert_allclose(found["chroma_centroid"], 9, atol=0.01)


def test_a_second_is_rougher_than_a_fifth_or_an_octave():
    second, fifth, octave = (
        columns(chord([81, 81 + step]))["roughness"].mean() for step in (2, 7, 12)
    )
    assert second > 10 * max(fifth, octave)


def test_harmonic_change_peaks_where_the_chord_changes():
    change = columns(np.concatenate([chord(C_MAJOR, 1), chord((78, 82, 85), 1)]))["harmonic_change"]
    assert abs(change.argmax() - (RATE / HOP - 1)) <= 1


@pytest.mark.parametrize("tempo", [80, 100, 120, 150])
def test_a_click_track_has_its_tempo_and_a_clear_pulse(tempo):
    def pulse_of(times):
        clicks = librosa.clicks(times=times, sr=RATE, length=12 * RATE)
        return rhythm_summary(spectral.analyse(clicks).mel)[:2]

    beats = np.arange(0, 12, 60 / tempo)
    log_tempo, clarity = pulse_of(beats)
    assert 2**log_tempo == pytest.approx(tempo, rel=0.04)
    assert clarity > 2 * pulse_of(np.random.default_rng(0).uniform(0, 12, len(beats)))[1]


def test_rhythm_does_not_depend_on_the_gain(music):
    loud, quiet = (rhythm_summary(spectral.analyse(gain * music).mel) for gain in (1, 1 / 16))
    np.testing.assert_allclose(loud, quiet, atol=1e-3)


def test_harmony_follows_the_mode_and_not_the_key_or_the_tuning():
    def summary(notes):
        return harmony_summary(chord(notes))[-360:-24]  # the chords and keys

    major = summary(C_MAJOR)
    to_minor = np.linalg.norm(summary(C_MINOR) - major)
    for shift in (5, -0.3):
        assert np.linalg.norm(summary(np.add(C_MAJOR, shift)) - major) < 0.15 * to_minor


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("length", [FRAME_LENGTH, 6 * HOP, RATE])
@pytest.mark.parametrize("kind", ["silence", "constant", "impulse", "faint", "loud", "nyquist"])
def test_awkward_clips_give_finite_features_of_the_usual_width(music, kind, length):
    noise = np.random.default_rng(0).normal(size=length)
    samples = {
        "silence": 0 * noise,
        "constant": 0 * noise + 0.5,
        "impulse": np.arange(length) == 700,
        "faint": 1e-12 * noise,
        "loud": 2.0**31 * noise,
        "nyquist": (-1.0) ** np.arange(length),
    }[kind]
    frames, summary = extract(samples.astype(np.float32), BOTH)
    assert np.isfinite(frames).all() and np.isfinite(summary).all()
    assert summary.shape == extract(music[:RATE], BOTH).summary.shape


def test_less_than_a_frame_is_refused():
    with pytest.raises(PmerError, match="too short"):
        extract(np.zeros(80, np.float32), BOTH)


def test_parts_that_are_not_wanted_have_no_width(music):
    assert extract(music, MusicFeatureSettings()).frames.shape[1] == 0
    assert extract(music, MusicFeatureSettings(frames=True, summary=False)).summary.size == 0


def test_the_encoder_hears_16_khz_and_joins_the_summary(monkeypatch):
    monkeypatch.setattr(encoder, "embed", lambda samples, *_, **__: np.array([len(samples)]))
    summary = extract(tones(440), MusicFeatureSettings(encoder="any")).summary
    np.testing.assert_array_equal(summary, [*extract(tones(440), BOTH).summary, 32000])


def test_threads_give_the_same_features(music):
    clips = [np.roll(music, 5000 * i) for i in range(4)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda clip: extract(clip, BOTH).summary, clips))
    np.testing.assert_allclose(together, [extract(clip, BOTH).summary for clip in clips], rtol=1e-5)


def test_imported_frames_of_any_width_are_summarised():
    np.testing.assert_allclose(summarise_frames(np.array([[1, 5], [3, 5]])), [2, 5, 1, 0, 2, 0])
    np.testing.assert_allclose(summarise_frames(np.array([[7.0]])), [7, 0, 0])
