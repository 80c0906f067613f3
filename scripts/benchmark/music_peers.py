"""The 70 music features by librosa and by Essentia, in the order of pmer's FRAME_NAMES."""

import numpy as np

from pmer.arrays import Array
from pmer.core.framing import deltas
from pmer.music.features.spectral import (
    FFT_LENGTH,
    FRAME_LENGTH,
    FREQUENCIES,
    HOP,
    RATE,
    dissonance,
)
from pmer.music.features.tonal import key_strengths, tonal_frames


def librosa_frames(samples: Array) -> Array:
    """One STFT shared by all; what librosa lacks is plain NumPy on that STFT."""
    import librosa
    from librosa import feature

    # librosa centres the window in the FFT's length.
    padded = np.pad(samples, (FFT_LENGTH - FRAME_LENGTH) // 2)
    s = np.abs(
        librosa.stft(
            padded, n_fft=FFT_LENGTH, win_length=FRAME_LENGTH, hop_length=HOP, center=False
        )
    )
    power, share = s**2, librosa.util.normalize(s, norm=1)
    centroid = feature.spectral_centroid(S=s, sr=RATE)
    spread = feature.spectral_bandwidth(S=s, sr=RATE, centroid=centroid)
    z = ((FREQUENCIES[:, None] - centroid) / (spread + 1e-9)).astype(np.float32)
    cubes = share * z * z * z
    peaks = s * (librosa.util.localmax(s) & (s > 0.01 * s.max(axis=0)))
    pairs = dissonance(FREQUENCIES[:, None], FREQUENCIES).astype(np.float32)
    amplitudes = [column[column > 0] for column in peaks.T]
    mel = feature.melspectrogram(S=power, sr=RATE, n_mels=40, htk=True, norm=None)
    mfcc = feature.mfcc(S=librosa.power_to_db(mel, top_db=None), n_mfcc=14)[1:]
    chroma = feature.chroma_stft(S=power, sr=RATE, tuning=0, norm=1)
    major, minor = key_strengths(chroma.T).max(axis=1)
    rows = [
        feature.rms(y=samples, frame_length=FRAME_LENGTH, hop_length=HOP, center=False),
        centroid,
        spread,
        cubes.sum(axis=0),
        (cubes * z).sum(axis=0),
        -(share * np.log(share + 1e-20)).sum(axis=0) / np.log(len(s)),
        feature.spectral_flatness(S=s, power=1),
        feature.spectral_rolloff(S=s, sr=RATE, roll_percent=0.85),
        feature.spectral_rolloff(S=s, sr=RATE, roll_percent=0.95),
        share[FREQUENCIES >= 1500].sum(axis=0),
        (peaks * (pairs @ peaks)).sum(axis=0),
        [np.sum(np.diff(a) ** 2) / (a @ a + 1e-20) for a in amplitudes],
        feature.zero_crossing_rate(
            samples, frame_length=FRAME_LENGTH, hop_length=HOP, center=False
        ),
        np.linalg.norm(np.diff(s, prepend=s[:, :1]), axis=0),
        mfcc,
        feature.delta(mfcc, width=5, mode="nearest"),
        feature.delta(mfcc, width=5, order=2, mode="nearest"),
        np.maximum(major, minor),
        major - minor,
        np.linalg.norm(np.gradient(feature.tonnetz(chroma=chroma), axis=1), axis=0),
        chroma,
        chroma.argmax(axis=0),
        np.arange(12) @ chroma,
    ]
    return np.vstack(rows).T


def essentia_frames(samples: Array) -> Array:
    """Essentia's standard algorithms, frame by frame, on one spectrum."""
    import essentia.standard as es

    bins, nyquist = len(FREQUENCIES), RATE / 2
    window = es.Windowing(type="hann", size=FRAME_LENGTH, zeroPadding=FFT_LENGTH - FRAME_LENGTH)
    spectrum, rms, crossings = es.Spectrum(size=FFT_LENGTH), es.RMS(), es.ZeroCrossingRate()
    centroid, moments = es.Centroid(range=nyquist), es.CentralMoments(range=nyquist)
    shape, entropy, flatness, flux = es.DistributionShape(), es.Entropy(), es.Flatness(), es.Flux()
    rolloffs = [es.RollOff(cutoff=cutoff, sampleRate=RATE) for cutoff in (0.85, 0.95)]
    bright = es.EnergyBandRatio(sampleRate=RATE, startFrequency=1500, stopFrequency=nyquist)
    peaks, rough = es.SpectralPeaks(sampleRate=RATE, minFrequency=20), es.Dissonance()
    mfcc = es.MFCC(inputSize=bins, sampleRate=RATE, numberCoefficients=14)
    hpcp = es.HPCP(sampleRate=RATE)
    rows = []
    for frame in es.FrameGenerator(samples, FRAME_LENGTH, HOP, startFromZero=True):
        s = spectrum(window(frame))
        frequencies, a = peaks(s)
        variance, skewness, kurtosis = shape(moments(s))
        rows.append(
            [
                *(rms(frame), centroid(s), variance**0.5, skewness, kurtosis, entropy(s)),
                *(flatness(s), rolloffs[0](s), rolloffs[1](s), bright(s), rough(frequencies, a)),
                *(np.sum(np.diff(a) ** 2) / (a @ a + 1e-20), crossings(frame), flux(s)),
                *mfcc(s)[1][1:].tolist(),
                *hpcp(frequencies, a).tolist(),
            ]
        )
    table = np.array(rows, np.float32)
    slopes = deltas(table[:, 14:27])
    return np.hstack([table[:, :27], slopes, deltas(slopes), tonal_frames(table[:, 27:])])
