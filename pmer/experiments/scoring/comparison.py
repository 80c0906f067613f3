"""Two systems on one test set: their differences, with paired intervals and p-values."""

import numpy as np

from pmer.arrays import Array
from pmer.errors import PmerError
from pmer.experiments.scoring.results import Results, as_stored


def add_comparison(results: Results, other: Results, other_place: str) -> None:
    """The runs' first columns are compared even if named otherwise."""
    if other.test_set != results.test_set and other.test_audio != results.test_audio:
        raise PmerError(
            f"{other_place} is of another test set: the audio, its labels or its folds differ"
            if other.test_audio
            else f"{other_place} is from pmer {other.pmer_version}: score that system again"
        )
    names, compared = " minus ".join(_names(results, other, other_place)), False
    for (title, row, column), entry in list(results.cells()):
        theirs = other.tables.get(title, {}).get(row, {})
        first = theirs and column == next(iter(results.tables[title][row]))
        rival = next(iter(theirs)) if first else column
        match = theirs.get(rival, {})
        if "resamples" in entry and len(match.get("resamples", ())) == len(entry["resamples"]):
            own, others = (np.array(each["resamples"], float) for each in (entry, match))
            gain = as_stored(entry["value"]) - match["value"]
            name = column if rival == column else f"{column} minus {rival}"
            test = paired_test(gain, own - others, results.units, results.strata)
            results.put(f"{title}: {names}", row, name, gain, **test)
            compared = True
    if not compared:
        raise PmerError(
            "no figure of the two runs can be paired: both need the same trials.resamples above 1, "
            "and at least two speakers in each test set"
        )
    results.notes.append(
        "Differences have 95% intervals and two-sided p-values, from Student's t on paired "
        "resamples, not corrected for their number."
    )


def paired_test(gain: float, resampled: Array, units: int, strata: int) -> dict:
    """The resamples' own percentiles would be too narrow for a handful of speakers."""
    from scipy.stats import t

    freedom = max(units - strata, 1)
    error = np.nanstd(resampled, ddof=1) * np.sqrt(units / freedom)
    margin = t.ppf(0.975, freedom) * error
    p = 2 * t.sf(abs(gain) / max(error, 1e-12), freedom)
    return {"interval": [gain - margin, gain + margin], "p": p}


def _names(results: Results, other: Results, other_place: str) -> list[str]:
    """The configs, or else whatever tells the runs apart."""
    if results.config != other.config:
        return [results.config, other.config]
    keys = [key for key, value in results.settings.items() if other.settings.get(key) != value]
    if not keys:
        return ["this run", other_place]
    return [", ".join(f"{key}={run.settings.get(key)}" for key in keys) for run in (results, other)]
