"""A last output for the voice network: how raised a voice is, as a ridge on its hidden layer."""

import re

import numpy as np
from librosa.effects import trim

from pmer.arrays import Array
from pmer.core.algebra import ridge
from pmer.core.network import RATE, Network, mel_powers, network_inputs, power_spectra
from pmer.io.audio import Audio
from scripts.listening import effects
from scripts.listening.sounds import files

# Where a file's name starts so, it is angry, happy, anxious or surprised. Readers never are.
_RAISED = {
    "ravdess": r"03-01-0[3568]",
    "nemo_whole": r"..._(anger|happiness|fear|surprised)",
    "aesdd": r"[ahf]",
    "indowavesentiment": r"\d\d-0[23]",
    "librispeech_train": r"(?!)",
    "speechocean762": r"(?!)",
}
_CLIPS = 300  # of each corpus
_PENALTY = 0.3  # times the mean variance of the hidden layer


def with_arousal(layers: list[Array], without: tuple[str, ...]) -> list[Array]:
    """The layers, with one more column in the last."""
    rng, (*layers, last) = np.random.default_rng(0), layers
    hidden = Network([*layers, np.eye(len(last), len(last) - 1, dtype="f4")], checksum=0)
    means, raised = [], []
    for name in (name for name in _RAISED if name not in without):
        paths = sorted(path for path in files(name) if path.stem != "s05 (3)")  # damaged
        for row in rng.permutation(len(paths))[:_CLIPS]:
            with Audio(paths[row]) as audio:
                clip = trim(audio.read(RATE), top_db=30)[0][: 3 * RATE]
            clip = effects.by_telephone(clip) if rng.random() < 0.15 else clip
            noise = effects.coloured_noise(len(clip), rng, rng.random())
            clip = effects.at_level(clip, rng.uniform(20, 50)) + noise
            means.append(hidden(network_inputs(mel_powers(power_spectra(clip)))).mean(0))
            raised.append(bool(re.match(_RAISED[name], paths[row].stem)))
    mean, share = np.mean(means, 0), np.mean(raised)
    centred = np.array(means) - mean
    weights = ridge(centred, np.array(raised) - share, _PENALTY * len(means) * centred.var())
    return [*layers, np.column_stack([last, np.r_[weights, share - mean @ weights]])]
