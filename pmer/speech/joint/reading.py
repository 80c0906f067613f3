"""One block's beliefs: the network's, unless the classes are ordered or prove balanced."""

from pmer.arrays import Array
from pmer.speech.joint.context import Context
from pmer.speech.joint.network import InferenceNetwork
from pmer.speech.joint.ordered import along_line, are_ordered
from pmer.speech.joint.self_training import LEAST_SHARE, balanced, retrained, shares

_EVEN_SHARE = 0.35  # no class of a balanced set has more
_UNEVENNESS_GIVEN_K = 0.3
_MAJORITY = 0.65  # a class with more may truly crowd another out
_DOMINANT = 0.85  # the mean belief in a class that surely fills most of a set
_NEARLY_EVEN, _CONFIDENT = 0.42, 0.475  # what a second, balanced reading must reach


def read(
    network: InferenceNetwork,
    context: Context,
    columns: Array,
    neutral: Array,
    labels: Array,
    all_present: bool,
) -> tuple[Array, Array]:
    """The beliefs, and the self-trained scores. The arguments are those of `Context.evidence`."""
    evidence, scores = context.evidence(columns, neutral, labels, all_present)
    if columns.shape[1] == len(neutral) and are_ordered(context.centres):
        return along_line(context.absolute, context.centres), scores
    beliefs, view = network.beliefs(evidence)[-1], int(context.has_speaker.mean() > 0.5)
    found = shares(beliefs)
    even = found.max() <= (1 / len(found) + _UNEVENNESS_GIVEN_K if all_present else _EVEN_SHARE)
    if all_present and found.min() < LEAST_SHARE and found.max() <= _MAJORITY:
        # The network has lost a class that is known to be there.
        return balanced(evidence, beliefs, view, context.adaptation), scores
    if not (even or all_present or beliefs.mean(axis=0).max() > _DOMINANT):
        # Mild emotions pass for lively neutral speech, but only they part with confidence.
        other = network.beliefs(context.evidence(columns, neutral, labels, True)[0])[-1]
        if shares(other).max() <= _NEARLY_EVEN and other.max(axis=1).mean() >= _CONFIDENT:
            beliefs, even = other, True
    return retrained(evidence, beliefs, view, context.adaptation) if even else beliefs, scores
