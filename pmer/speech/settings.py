"""Settings of the speech pipeline. The defaults are `--config default`."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class SpeechFeatureSettings:
    # Of the extractor. 2 removes a DC offset, levels what the encoder hears, and runs it in int8
    version: Literal[1, 2] = field(default=2, metadata={"absent": 1})
    style: Literal["pmer", "kaldi"] = "pmer"  # kaldi: Kaldi's default MFCCs, without dither
    deltas: bool = True  # add first and second deltas to the 13 MFCCs
    drop_silence: bool = True  # leave out frames far below the loudest one
    silence_db: float = 35.0  # how far below
    prosody: bool = True  # add pitch and voice quality to the frames, and make the level relative
    statistics: bool = True  # summarise the clip's prosody and spectrum
    # A network whose layers join the summary: pmer's own student, a hub name, a folder, or none
    encoder: str = "student"
    encoder_layers: tuple[int, ...] = (1, 2, 3)  # from 1; none, and for the student: the last


@dataclass(frozen=True)
class UbmSettings:
    components: int = 64  # 0: no UBM, and a clip's vector is its summary alone
    iterations: int = 8  # of EM
    neutral_only: bool = False  # within a corpus, train on neutral speech alone, as the paper does


@dataclass(frozen=True)
class SupervectorSettings:
    relevance: float = 8.0  # frames that a component needs to move halfway to their mean


@dataclass(frozen=True)
class PldaSettings:
    # shrinkage: ridge classifiers and joint inference; em: Prince and Elder's PLDA and the paper's
    # tree; none: the baseline
    method: Literal["shrinkage", "em", "none"] = "shrinkage"
    rank: int = 32  # em, and listeners: most columns of F; it never has more than classes - 1
    within_rank: int = 40  # em: columns of G
    iterations: int = 10  # em
    shrinkage: float = 0.5  # shrinkage: the ridge, as a multiple of a vector's squared length
    centre_speakers: bool = True  # take speakers' means out of the training vectors


@dataclass(frozen=True)
class ClusterSettings:
    linkage: Literal["ward", "average", "complete"] = "ward"
    # Take out each speaker's mean. auto: as far as the means do not look like emotions
    centre_speakers: Literal["auto", "always", "never"] = "auto"
    # The rest are for joint inference alone.
    find_voices: bool = True  # group clips by voice, to judge each against its voice's others
    adaptation: float = 0.75  # 0 to 1: the weight of self-training on the recordings themselves
    refine: bool = True  # given a number of clusters, infer again; else cut the tree
