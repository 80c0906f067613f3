"""python -m scripts.listening fit | measure. Needs `.[refit]`, espeak-ng and $PMER_DATA."""

from pathlib import Path

import click
import numpy as np

from pmer.core import detection
from pmer.speech import diarisation

_NETWORKS = click.option(
    "--networks",
    type=click.Path(path_type=Path),
    default=detection.DETECTOR.parent,
    help="The folder of detector.npz and voices.npz.  [default: the package's]",
)


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("network", type=click.Choice(["detector", "voices"]))
@click.option("--without", multiple=True, help="Leave this speech corpus out too.")
@_NETWORKS
def fit(network: str, without: tuple[str, ...], networks: Path) -> None:
    from scripts.listening import arousal, fitting

    if network == "detector":
        layers = fitting.fit_detector(without)
    else:
        layers = arousal.with_arousal(fitting.fit_voices(without), without)
    networks.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(networks / network, *(layer.astype(np.float16) for layer in layers))


@main.command()
@click.argument("what", type=click.Choice(["clips", "talks", "meetings"]))
@click.argument("corpora", nargs=-1)
@_NETWORKS
def measure(what: str, corpora: tuple[str, ...], networks: Path) -> None:
    """CORPORA are those to join talks from; by default, those that no network is fitted to."""
    from scripts.listening import clips, conversations

    if (detector := networks / detection.DETECTOR.name).exists():
        detection.DETECTOR = detector
    if (voices := networks / diarisation.VOICE_NETWORK.name).exists():
        diarisation.VOICE_NETWORK = voices
    if what == "talks":
        conversations.measure_talks([*corpora] or ["emodb", "librispeech", "urdu", "turev"])
    elif what == "meetings":
        conversations.measure_meetings()
    else:
        clips.measure()


main()
