"""Freezes SciPy's bootstrap intervals and paired tests of two columns' means."""

import gzip
import json
from pathlib import Path
from typing import Any

import numpy as np
from evaluation import plain
from scipy import stats

RESAMPLES = 40_000


def answers(old: Any, new: Any, weights: Any, rng: np.random.Generator) -> dict[str, Any]:
    def mean(values: Any, weights: Any, axis: int) -> Any:
        return np.average(values, weights=weights, axis=axis)

    def resample(values: Any) -> Any:
        return stats.bootstrap(
            (values, weights), mean, paired=True, method="percentile", n_resamples=RESAMPLES, rng=rng
        )

    interval, delta = resample(new).confidence_interval, mean(new - old, weights, 0)
    return {
        "low": interval.low,
        "high": interval.high,
        "bootstrap": np.mean(np.abs(resample(new - old).bootstrap_distribution - delta) >= abs(delta)),
        "t": stats.ttest_rel(new, old).pvalue,
    }


def main() -> None:
    rng = np.random.default_rng(7)
    old = rng.exponential(size=300).round(4)
    new = (old + rng.normal(0.03, 0.3, size=300)).round(4)
    weight, part = rng.uniform(0.1, 3, size=300).round(2), rng.choice(["a", "b"], size=300, p=[0.8, 0.2])
    groups = {"": np.full(300, True), "part=a": part == "a", "part=b": part == "b"}
    frozen = {"old": old, "new": new, "weight": weight, "part": part} | {
        name: {group: answers(old[rows], new[rows], weights[rows], rng) for group, rows in groups.items()}
        for name, weights in {"plain": np.ones(300), "weighted": weight}.items()
    }
    path = Path(__file__).parent / "frozen" / "evaluate" / "significance.json.gz"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.compress(json.dumps(plain(frozen)).encode(), mtime=0))


if __name__ == "__main__":
    main()
