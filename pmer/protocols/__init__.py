"""Each recipe's protocol: from corpora to a data set with named splits."""

from collections.abc import Callable
from dataclasses import replace

from pmer.data.dataset import Dataset
from pmer.errors import UsageError
from pmer.protocols import music, speech
from pmer.protocols.request import Request


def _synthetic(protocol: Callable[[Request], Dataset]) -> Callable[[Request], Dataset]:
    note = "The corpus is synthetic: these figures say nothing about real recordings."
    return lambda request: replace(protocol(request), notes=(note,))


PROTOCOLS: dict[str, Callable[[Request], Dataset]] = {
    "emodb": speech.within_corpus,
    "ravdess": speech.within_corpus,
    "nemo": speech.within_corpus,
    "emodb_ravdess": speech.across_corpora,
    "emodb_nemo": speech.across_corpora,
    "thu": speech.thu,
    "emodb_ldc": speech.across_corpora,
    "thu_ldc": speech.across_corpora,
    "custom_speech": speech.custom,
    "synthetic_speech": _synthetic(speech.custom),
    "deam": music.deam_listeners,
    "soundtracks": music.soundtracks_albums,
    "mer60_amg240": music.mer60_amg240,
    "deap": music.deap_listeners,
    "amg1608": music.amg1608_listeners,
    "custom_music": music.custom,
    "synthetic_music": _synthetic(music.custom),
}


def prepare(request: Request) -> Dataset:
    if request.name not in PROTOCOLS:
        raise UsageError(f"no corpus is named {request.name}; choose from {', '.join(PROTOCOLS)}")
    return PROTOCOLS[request.name](request)
