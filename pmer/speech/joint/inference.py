"""Every clip's class, inferred together with the others' and from any labels that there are."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pmer.arrays import Array
from pmer.core.algebra import group_means, renumber
from pmer.errors import PmerError
from pmer.io.rows import Rows
from pmer.io.tables import spelling_key
from pmer.parallel import Workers
from pmer.speech.joint.classifier import Classifier
from pmer.speech.joint.context import Context
from pmer.speech.joint.network import shipped_network
from pmer.speech.joint.readings import evidence_of
from pmer.speech.joint.suggestion import most_informative
from pmer.speech.settings import ClusterSettings

BLOCK = 1000  # the most clips that are judged together; the cost is their cube
_MOST_TEACHERS = 300  # labelled clips that join each block


class Posterior(NamedTuple):
    names: list[str]  # the model's classes, then the words that only the labels have
    columns: Array  # the model's classes × names: what each name is a mix of
    beliefs: Array  # clips × names; one-hot for a labelled clip
    scores: Array  # clips × names, self-trained; they also differ within a class
    voices: Array  # as found in the sound, numbered from 0


class JointInference:
    """`vectors` may stay on disk. An empty speaker is unknown. Labels are words, by row."""

    def __init__(
        self,
        model: Classifier,
        vectors: Array | Rows,
        speakers: Array | None,
        settings: ClusterSettings,
        workers: Workers | None = None,
    ) -> None:
        if not 0 <= settings.adaptation < 1:
            raise PmerError(f"adaptation must be from 0 to below 1, not {settings.adaptation}")
        self.model, self._vectors, self._settings = model, vectors, settings
        self._network, self._workers = model.network or shipped_network(), workers or Workers(1)
        if len(self._network.first) != len(shipped_network().first):
            raise PmerError("this model is from a development version of pmer: train it again")
        self._speakers = np.full(len(vectors), -1)
        if speakers is not None:
            self._speakers[speakers != ""] = renumber(speakers[speakers != ""])
        # Copies would vouch for each other, so they count once. In the order of their hashes, the
        # blocks owe nothing to the clips' names.
        hashes = [_hashes(vectors[at : at + BLOCK]) for at in range(0, len(vectors), BLOCK)]
        _, first, index = np.unique(np.concatenate(hashes), return_index=True, return_inverse=True)
        self._originals = first[index]
        self._distinct = first[np.argsort(self._speakers[first], kind="stable")]

    def posterior(self, labels: Mapping[int, str] | None = None) -> Posterior:
        names, given = self._numbered(labels or {})
        teachers = self._teachers(given)
        columns = np.eye(len(self.model.classes))
        if len(names) > len(columns):
            context = self._context(np.concatenate([teachers, self._first_block(teachers)]))
            words = given[teachers, None] == np.arange(len(columns), len(names))
            columns = np.hstack([columns, context.directions(words)])
        beliefs, scores, voices = self._infer(columns, teachers, given[teachers])
        beliefs[given >= 0] = np.eye(len(names))[given[given >= 0]]
        return Posterior(names, columns, beliefs, scores, voices)

    def regrouped(self, count: int) -> Array:
        """Beliefs over so many groups, given that each exists; the model's classes if as many."""
        columns, nobody = np.eye(len(self.model.classes)), np.zeros(0, int)
        if count != len(columns):
            columns = self._context(self._blocks()[0]).contrasts(count)
        return self._infer(columns, nobody, nobody, all_present=True)[0]

    def next_to_label(self, labels: Mapping[int, str], count: int, allowed: Array) -> Array:
        """Up to `count` of the `allowed` rows, the most informative first. Copies count once."""
        given = self._numbered(labels)[1]
        rows = np.flatnonzero(allowed & (given < 0))
        originals, first = np.unique(self._originals[rows], return_index=True)
        if not len(rows):
            return rows
        stand_in = np.full(len(given), -1)  # for each original, its allowed copy
        stand_in[originals] = rows[first]
        teachers = self._teachers(given)
        others = self._distinct[given[self._distinct] < 0]
        others = others[np.argsort(stand_in[others] < 0, kind="stable")][: max(BLOCK, count)]
        rows = np.concatenate([teachers, others])
        beliefs = self.posterior(labels).beliefs[rows]
        chosen = most_informative(
            self._context(rows), beliefs, len(teachers), stand_in[rows] >= 0, count
        )
        return stand_in[rows[chosen]]

    def _infer(
        self, columns: Array, teachers: Array, labels: Array, all_present: bool = False
    ) -> tuple[Array, Array, Array]:
        neutral = np.array([spelling_key(name) == "neutral" for name in self.model.classes])
        beliefs, scores = np.empty((2, len(self._vectors), columns.shape[1]))
        voices = np.full(len(self._vectors), -1)

        def infer(block: Array) -> tuple[Array, ...]:
            rows = np.concatenate([teachers, block[~np.isin(block, teachers)]])
            context = self._context(rows)
            evidence, trained = evidence_of(context, columns, neutral, labels, all_present)
            weights, readings = self._network.weigh(evidence)
            views = weights.reshape(len(trained), -1).sum(axis=1)
            mixed = np.tensordot(weights, readings, 1).T, np.tensordot(views, trained, 1)
            return rows, *mixed, context.voices

        for rows, *found in self._workers.map(infer, self._blocks(), "Inference", threads=True):
            beliefs[rows], scores[rows], voices[rows] = *found[:2], voices.max() + 1 + found[2]
        rows = self._originals
        return beliefs[rows], scores[rows], renumber(voices[rows])

    def _blocks(self) -> list[Array]:
        return np.array_split(self._distinct, -(-len(self._distinct) // BLOCK))

    def _first_block(self, without: Array) -> Array:
        block = self._blocks()[0]
        return block[~np.isin(block, without)]

    def _context(self, rows: Array) -> Context:
        if len(self._distinct) > BLOCK:
            return self._context_of(rows)
        places = np.empty(len(self._vectors), int)
        places[self._distinct] = np.arange(len(self._distinct))
        return self._whole.take(places[rows])

    @cached_property
    def _whole(self) -> Context:
        """Kept, so that a further label costs little."""
        return self._context_of(self._distinct)

    def _context_of(self, rows: Array) -> Context:
        stored = self._vectors
        chosen = stored[rows] if isinstance(stored, np.ndarray) else stored.take(rows)
        vectors = np.asarray(chosen, np.float32)
        speakers = self._speakers[rows]
        if self._settings.centre_speakers == "always" and (known := speakers >= 0).any():
            groups = renumber(speakers[known])
            vectors[known] += vectors.mean(axis=0) - group_means(vectors[known], groups)[groups]
        return Context.of(self.model, vectors, speakers, self._settings, self._network.voice_merit)

    def _numbered(self, labels: Mapping[int, str]) -> tuple[list[str], Array]:
        """All names, as the user spells them, and each row's number among them, or −1."""
        names = {spelling_key(name): str(name) for name in self.model.classes}
        names |= {spelling_key(word): word for word in sorted(labels.values())}
        given = np.full(len(self._vectors), -1)
        rows, numbers = list(labels), {key: number for number, key in enumerate(names)}
        own = [numbers[spelling_key(word)] for word in labels.values()]
        given[self._originals[rows]] = own
        given = given[self._originals]
        given[rows] = own  # even where two copies got different labels
        return list(names.values()), given

    def _teachers(self, given: Array) -> Array:
        """The labelled rows; of very many, as many of each name."""
        rows = self._distinct[given[self._distinct] >= 0]
        if len(self._distinct) <= BLOCK:
            return rows
        rows = rows[np.argsort(given[rows], kind="stable")]
        ranks = np.arange(len(rows)) - np.searchsorted(given[rows], given[rows])
        return rows[np.argsort(ranks, kind="stable")[: max(_MOST_TEACHERS, np.sum(ranks == 0))]]


def _hashes(rows: Array) -> Array:
    """64 bits of each row's own; a product of floats could round two copies differently."""
    bits = np.ascontiguousarray(rows, np.float32).view(np.uint32)
    factors = np.random.default_rng(0).integers(2**64, size=bits.shape[1], dtype=np.uint64)
    return np.einsum("nd,d->n", bits, factors, dtype=np.uint64)
