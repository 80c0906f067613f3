"""Each recipe's protocol: from corpora to a data set with named splits."""

from collections.abc import Callable
from dataclasses import replace

from pmer.errors import UsageError
from pmer.experiments.dataset import Dataset
from pmer.experiments.protocols import songs, speakers
from pmer.experiments.protocols.request import Request


def _synthetic(protocol: Callable[[Request], Dataset]) -> Callable[[Request], Dataset]:
    note = "The corpus is synthetic: these figures say nothing about real recordings."
    return lambda request: replace(protocol(request), notes=(note,))


PROTOCOLS: dict[str, Callable[[Request], Dataset]] = {
    "emodb": speakers.within_corpus,
    "ravdess": speakers.within_corpus,
    "nemo": speakers.within_corpus,
    "emodb_ravdess": speakers.across_corpora,
    "emodb_nemo": speakers.across_corpora,
    "thu": speakers.thu,
    "emodb_ldc": speakers.across_corpora,
    "thu_ldc": speakers.across_corpora,
    "custom_speech": speakers.custom,
    "synthetic_speech": _synthetic(speakers.custom),
    "deam": songs.deam_listeners,
    "soundtracks": songs.soundtracks_albums,
    "emotify": songs.emotify_genres,
    "mer60_amg240": songs.mer60_amg240,
    "deap": songs.deap_listeners,
    "amg1608": songs.amg1608_listeners,
    "custom_music": songs.custom,
    "synthetic_music": _synthetic(songs.custom),
}


def prepare(request: Request) -> Dataset:
    if request.name not in PROTOCOLS:
        raise UsageError(f"no corpus is named {request.name}; choose from {', '.join(PROTOCOLS)}")
    return PROTOCOLS[request.name](request)
