"""Features of decoded audio, on one thread."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import kaldiio
import numpy as np
from scipy.fft import rfft

from pmer.arrays import Array
from pmer.music import features as music
from pmer.music.settings import MusicFeatureSettings
from pmer.speech.features import mfcc as cepstral
from scripts.benchmark import corpora, music_peers
from scripts.benchmark.timing import Timed, correlation, difference, kaldi, timed, versus

# The features that Essentia defines as pmer does.
_SHARED_WITH_ESSENTIA = [*range(6), 12, *range(14, 27)]


def mfcc() -> Iterator[str]:
    paths, job = corpora.german().paths, "39 MFCCs of EMO-DB"
    clips = corpora.decoded(paths, cepstral.RATE)

    def ours(style: cepstral.Style) -> Timed:
        return timed(
            lambda: [
                cepstral.with_deltas(cepstral.cepstra(*cepstral.log_mel(c, style), style))
                for c in clips
            ]
        )

    own = ours("pmer")
    for peer, make in (("audioflux", _audioflux), ("librosa", _librosa)):
        yield versus(
            job, own, peer, partial(_apply, make, clips), lambda a, b: correlation(a[0], b[0])
        )
    block = np.ones((128, 512), np.float32)
    blocks = range(sum(map(len, own.result)) // len(block))
    yield versus(
        job, own, "the FFT alone", lambda: [rfft(block)[0, 0] for _ in blocks], lambda *_: ""
    )
    with TemporaryDirectory() as folder:
        scp, plain, whole = (Path(folder, name) for name in ("wav.scp", "13.ark", "39.ark"))
        scp.write_text("".join(f"{number:03} {path}\n" for number, path in enumerate(paths)))

        def theirs() -> None:
            kaldi("compute-mfcc-feats", "--dither=0", f"scp:{scp}", f"ark:{plain}")
            kaldi("add-deltas", f"ark:{plain}", f"ark:{whole}")

        def agreement(frames: list[Array], _: None) -> str:
            stored = [matrix for _, matrix in kaldiio.load_ark(str(plain))]
            return difference(np.concatenate(frames)[:, :13], np.concatenate(stored))

        yield versus(
            f"{job}, Kaldi's settings", ours("kaldi"), "Kaldi, with its I/O", theirs, agreement
        )


def music_frames() -> Iterator[str]:
    clips = corpora.decoded(corpora.film_music().paths[::6], music.RATE)
    job, settings = (
        f"70 music features of {len(clips)} clips",
        MusicFeatureSettings(frames=True, summary=False),
    )
    own = timed(lambda: [music.extract(clip, settings).frames for clip in clips])
    for peer, frames_of, columns in (
        ("librosa, one STFT", music_peers.librosa_frames, list(range(27))),
        ("Essentia", music_peers.essentia_frames, _SHARED_WITH_ESSENTIA),
    ):
        yield versus(
            job, own, peer, partial(_map, frames_of, clips), partial(_first_clips_agree, columns)
        )


def _first_clips_agree(columns: list[int], ours: list[Array], theirs: list[Array]) -> str:
    return correlation(ours[0][:, columns], theirs[0][:, columns])


def _map(frames_of: Callable[[Array], Array], clips: list[Array]) -> list[Array]:
    return [frames_of(clip) for clip in clips]


def _apply(make: Callable[[], Callable[[Array], Array]], clips: list[Array]) -> list[Array]:
    return _map(make(), clips)


def _emphasised(samples: Array) -> Array:
    """With the margins that centre a 25 ms frame in the FFT's 512 samples."""
    return np.pad(np.append(samples[0], samples[1:] - np.float32(0.97) * samples[:-1]), 56)


def _librosa() -> Callable[[Array], Array]:
    from librosa.feature import delta, mfcc

    def frames_of(samples: Array) -> Array:
        cepstra = mfcc(
            y=_emphasised(samples), sr=16000, n_mfcc=13, n_fft=512, win_length=400, hop_length=160,
            window="hamming", center=False, n_mels=40, fmin=20, htk=True,
        )  # fmt: skip
        slopes = delta(cepstra, width=5, mode="nearest")
        return np.vstack([cepstra, slopes, delta(slopes, width=5, mode="nearest")]).T

    return frames_of


def _audioflux() -> Callable[[Array], Array]:
    """It has no deltas of this kind, so it borrows pmer's."""
    import audioflux
    from audioflux import type as kinds

    transform = audioflux.BFT(
        num=40, radix2_exp=9, samplate=16000, low_fre=20, slide_length=160,
        window_type=kinds.WindowType.HAMM, scale_type=kinds.SpectralFilterBankScaleType.MEL,
        data_type=kinds.SpectralDataType.POWER,
    )  # fmt: skip
    cosines = audioflux.XXCC(40)

    def frames_of(samples: Array) -> Array:
        mel = transform.bft(_emphasised(samples), result_type=1)
        cosines.set_time_length(mel.shape[1])
        return cepstral.with_deltas(cosines.xxcc(mel, 13).T)

    return frames_of
