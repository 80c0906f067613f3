"""Settings of the music pipeline. The defaults are the `default` config."""

from dataclasses import dataclass, field
from typing import Literal

Method = Literal["map", "mllr", "maplr", "bayes"]
Tying = Literal["quadrant", "single", "none"]


@dataclass(frozen=True)
class MusicFeatureSettings:
    # Of the extractor. 1 takes all the audio as it is; 2 levels excerpts, and adds texture.
    version: Literal[1, 2] = field(default=2, metadata={"absent": 1})
    frames: bool = False  # keep the paper's 70 features of every frame
    summary: bool = True  # one vector a song: frame statistics, rhythm and harmony
    encoder: str = ""  # name or folder of a Whisper model whose statistics join the summary
    encoder_layers: tuple[int, ...] = ()  # counted from 1; none: the last


@dataclass(frozen=True)
class AcousticSettings:
    components: int = 0  # of the acoustic GMM over blocks of frames; 0: no acoustic GMM
    iterations: int = 20  # of EM
    block_length: int = 16  # frames whose mean and deviation make one row
    block_hop: int = 4  # frames from one block to the next
    vector_dimensions: int = 12  # kept by PCA where a song comes as one vector
    vector_components: int = 32  # of the acoustic GMM over such vectors
    vector_softening: float = 0.5  # multiplies their log-likelihoods before the posterior


@dataclass(frozen=True)
class BackgroundSettings:
    model: Literal["aeg", "kernel"] = "kernel"  # the paper's mixture, or kernel regression
    iterations: int = 3  # aeg: of EM
    variance_floor: float = 0.01  # aeg: least variance of a component in any direction
    basis_size: int = 512  # kernel: most centres of the radial basis
    taste_size: int = 48  # kernel: most directions in which a listener has a taste of their own
    # kernel: keep each training song's consensus, for new listeners who rate the same songs
    known_songs: bool = field(default=True, metadata={"absent": False})


@dataclass(frozen=True)
class AdaptSettings:
    TAG = "adapt-settings"

    method: Method = "bayes"  # bayes: the learned prior over listeners; the rest: the paper's
    tying: Tying = "quadrant"  # mllr, maplr: which components share a transform
    c: float = 0.0  # maplr: C of equation 5; 0: as chosen on the background listeners
    beta: float = 0.0  # map: β, the weight of the prior; 0: as chosen on the background listeners
    tau: float = 5.0  # maplr: ratings that a group takes before its prior starts to fade
    iterations: int = 0  # map, mllr, maplr: of EM; 0: as chosen on the background listeners
