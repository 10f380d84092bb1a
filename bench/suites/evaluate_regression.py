"""Regression metrics of 10 million rows."""

import math
from functools import partial
from pathlib import Path
from typing import Any

from bench import corpus
from bench.harness import Case, Peer

ROWS = 10_000_000
DEFAULTS = ["mean_absolute_error", "mean_squared_error", "root_mean_squared_error", "r2_score"]


def source() -> Path:
    def build() -> Any:
        import numpy as np
        import pyarrow as pa

        draw = np.random.default_rng(0)
        truth = draw.lognormal(5, 1, ROWS)
        return pa.table({"truth": truth, "prediction": truth * draw.lognormal(0, 0.2, ROWS)})

    return corpus.cached("evaluate-regression", build)


def stages(names: list[str], source: Path, output: Path) -> list[dict[str, Any]]:
    return [
        {"read": {"path": source}},
        {"evaluate": {"task": "regression", "truth": "truth", "prediction": "prediction", "metrics": names}},
        {"write": {"path": output}},
    ]


def scikit_learn(names: list[str], source: Path, output: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq
    from sklearn import metrics

    truth, prediction = (column.to_numpy() for column in pq.read_table(source).columns)
    values = [getattr(metrics, name)(truth, prediction) for name in names]
    pq.write_table(pa.table({"metric": names, "value": values}), output)


def difference(ours: Path, theirs: Path) -> str | None:
    import pyarrow.parquet as pq

    for own, other in zip(pq.read_table(ours).to_pylist(), pq.read_table(theirs).to_pylist(), strict=True):
        if own["metric"] != other["metric"] or not math.isclose(own["value"], other["value"], rel_tol=1e-9):
            return f"{own['metric']} is {own['value']}, against {other['value']}"
    return None


def case(name: str, names: list[str], target: float) -> Case:
    imports = ["sklearn.metrics", "pyarrow.parquet", "pyarrow.dataset"]
    peer = Peer("scikit-learn", [partial(scikit_learn, names)], imports, target)
    return Case(name, source, partial(stages, names), [peer], difference)


CASES = [
    case("evaluate-regression", DEFAULTS, 2),
    case("evaluate-regression-median", [*DEFAULTS, "median_absolute_error"], 2),
]
