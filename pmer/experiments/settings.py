"""Settings of the experiments: how data is split and what is measured."""

from dataclasses import dataclass

from pmer.music.settings import Method


@dataclass(frozen=True)
class SplitSettings:
    """Stage 0. A 0 stands for the number in the recipe's own protocol."""

    folds: int = 0
    by_speaker: bool = False  # speech: leave one speaker out at a time, in place of the folds
    repeats: int = 0  # music: random draws of each listener's ratings
    pool: int = 0  # music: most ratings that a listener is adapted on
    known_songs: bool = True  # deam, custom_music: also test on songs that others have rated
    set_size: int = 20  # music: ratings behind one supervector of a listener
    zero_is_missing: bool = True  # amg1608: a rating of exactly (0, 0) was never given
    test_speakers: int = 10  # thu: half of them women
    ldc_angry: tuple[str, ...] = ("hot anger",)  # the LDC emotions that count as each of the five
    ldc_anxious: tuple[str, ...] = ("anxiety",)
    ldc_happy: tuple[str, ...] = ("happy",)
    ldc_neutral: tuple[str, ...] = ("neutral",)
    ldc_sad: tuple[str, ...] = ("sadness",)


@dataclass(frozen=True)
class CurveSettings:
    """Stage 4: the learning curves."""

    step: int = 4  # ratings added at a time
    rivals: tuple[Method, ...] = ("maplr",)  # run beside adaptation.method
    chosen: bool = True  # also rate the pool in the order that `suggest` gives


@dataclass(frozen=True)
class TrialSettings:
    """Stages 5 and 6: what is clustered."""

    baseline: bool = False  # also cluster the same vectors by Euclidean distance
    resamples: int = 100  # of the test speakers, each clustered afresh
    resample_all: bool = False  # intervals for every subset of emotions, not the full set alone
