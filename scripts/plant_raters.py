"""Rewrite the tables on `music analyse` in docs/results-music.md: python -m scripts.plant_raters.

Needs DEAM under $PMER_DATA.
"""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from pmer import music
from pmer.data.ratings import Rating
from pmer.experiments.corpora import deam
from pmer.experiments.protocols.request import Request
from scripts.tables import command, table

PAGE = Path(__file__).parent.parent / "docs" / "results-music.md"
SIZES = {"5 to 19": range(5, 20), "20 to 59": range(20, 60), "60 or more": range(60, 10_000)}
KINDS = ("careless", "reversed valence and arousal", "reversed valence", "reversed arousal")
ROUNDS, PLANTED = 10, 20


def study() -> dict[str, str]:
    ratings, rng = deam.read(Request("deam").folder("deam"), None)[1], np.random.default_rng(0)
    counts, real = Counter(row.listener for row in ratings), music.analyse(ratings, scale=(-1, 1))
    flags = dict(zip(real.listeners["listener"], real.listeners["flag"], strict=True))
    outcomes = defaultdict(list)
    for name, flag in flags.items():
        outcomes["As they are: flagged", _size(counts[name])].append(flag != "")
    sound = [name for name, flag in flags.items() if not flag and counts[name] >= 5]
    for _ in range(ROUNDS):
        planted = dict(zip(rng.permutation(sound), KINDS * (PLANTED // len(KINDS)), strict=False))
        rows = [_spoil(row, planted.get(row.listener, ""), rng) for row in ratings]
        found = music.analyse(rows, scale=(-1, 1)).listeners
        for name, flag in zip(found["listener"], found["flag"], strict=True):
            size = _size(counts[name])
            if name in planted:
                outcomes[f"Made {planted[name]}: flagged", size].append(flag != "")
                if flag:
                    outcomes["Of those flagged: rightly named", size].append(flag == planted[name])
            elif name in sound:
                outcomes["The others: newly flagged", size].append(flag != "")
    lines = [
        [kind, *(f"{sum(outcomes[kind, s])} of {len(outcomes[kind, s])}" for s in SIZES)]
        for kind in sorted({kind for kind, _ in outcomes})
    ]
    cells = [
        "{:.2f} ({:.2f} to {:.2f})".format(*each)
        for each in zip(*(real.agreement[n] for n in ("value", "low", "high")), strict=True)
    ]
    measures = real.agreement["measure"][: len(cells) // 2]
    agreement = zip(measures, cells, cells[len(measures) :], strict=False)
    return {
        "agreement": table(["", "Valence", "Arousal"], agreement),
        "planted": table(["Listeners, by their ratings", *SIZES], lines),
    }


def _size(count: int) -> str:
    return next((name for name, sizes in SIZES.items() if count in sizes), "")


def _spoil(row: Rating, kind: str, rng: np.random.Generator) -> Rating:
    if kind == "careless":
        valence, arousal = rng.integers(-4, 5, 2) / 4
        return row._replace(valence=valence, arousal=arousal)
    return row._replace(**{axis: -getattr(row, axis) for axis in kind.split()[1::2]})


if __name__ == "__main__":
    command(__doc__, PAGE, study)()
