"""Evaluation of 100 million rows in 1 GiB, as part of `make bench ONLY=scale`.

`python -m bench.scale_evaluate [FILES]` runs it alone, on a million rows for each file. Every file draws its rows
from one population, whose figures are known. The exit status is 1 if a figure is further off than chance explains.
"""

import math
import shutil
import sys
from functools import partial
from pathlib import Path
from statistics import NormalDist
from typing import Any

from bench import corpus, harness
from bench.__main__ import memory_target, print_row

FILES, FILE_ROWS = 100, 1_000_000
NORMAL = NormalDist()
LABELS = {"task": "classification", "truth": "label"}
VALUES = {"task": "regression", "truth": "value", "prediction": "estimate"}
# Each job's options, and the figures of the population.
JOBS: dict[str, tuple[dict[str, Any], dict[str, float]]] = {
    "classification report": (
        LABELS | {"prediction": "predicted", "metrics": ["classification_report", "accuracy_score"]},
        {"accuracy_score": NORMAL.cdf(0.5)},
    ),
    "ROC AUC": (
        LABELS | {"score": "score", "metrics": ["roc_auc_score"]},
        {"roc_auc_score": NORMAL.cdf(math.sqrt(0.5))},
    ),
    "regression with the median": (
        VALUES | {"metrics": ["mean_absolute_error", "r2_score", "median_absolute_error"]},
        {
            "mean_absolute_error": math.sqrt(2 / math.pi),
            "r2_score": 8 / 9,
            "median_absolute_error": NORMAL.inv_cdf(0.75),
        },
    ),
}


def part(file: int) -> Any:
    import numpy as np
    import pyarrow as pa

    draw = np.random.default_rng([2, file])
    label, value = draw.integers(2, size=FILE_ROWS), draw.normal(100, 3, FILE_ROWS)
    score, estimate = draw.normal(label), draw.normal(value)
    predicted = (score > 0.5).astype(np.int64)
    return pa.table({"label": label, "predicted": predicted, "score": score, "value": value, "estimate": estimate})


def source(files: int) -> Path:
    return corpus.cached_parts(f"scale-evaluate-{files}", lambda: map(part, range(files)))


def grade(output: Path, expected: dict[str, float], rows: int) -> tuple[str, bool]:
    import pyarrow.parquet as pq

    found = {row["metric"]: row["value"] for row in pq.read_table(output).to_pylist()}
    # No figure's standard error is above 0.8 / sqrt(rows).
    passed = all(abs(found[name] - value) < 4 / math.sqrt(rows) for name, value in expected.items())
    return ", ".join(f"{name} {found[name]:.5f} (population {value:.5f})" for name, value in expected.items()), passed


def main(files: int = FILES) -> int:
    print_row("evaluate", "rows", "seconds", "peak GiB", "target", "result")
    print_row("---", *["---:"] * 3, "---", "---")
    status, rows = 0, files * FILE_ROWS
    for name, (options, expected) in JOBS.items():
        folder = harness.emptied(harness.WORK / "run-scale")
        path, _ = harness.call_apart(partial(source, files), folder)
        output = folder / "figures.parquet"
        stages: list[dict[str, Any]] = [{"read": {"path": path}}, {"evaluate": options}, {"write": {"path": output}}]
        timing = harness.run_job(stages, folder, flags=["--memory", "1GiB"])
        (result, passed), _ = harness.call_apart(partial(grade, output, expected, rows), folder)
        shutil.rmtree(folder)
        peak = timing.peak_bytes / 2**30
        print_row(name, f"{rows:,}", f"{timing.seconds:.1f}", f"{peak:.2f}", memory_target(1, timing), result)
        status |= not passed
    return status


if __name__ == "__main__":
    # Functions are pickled by their module's name, which __main__ is not in a child.
    from bench import scale_evaluate

    sys.exit(scale_evaluate.main(*map(int, sys.argv[1:])))
