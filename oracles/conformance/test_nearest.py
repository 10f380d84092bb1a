"""Dense search against NumPy's float64 brute force."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

K = 10


def column(vectors: Any, fixed: bool) -> Any:
    lists = pa.FixedSizeListArray.from_arrays(pa.array(vectors.ravel()), vectors.shape[1])
    return lists if fixed else lists.cast(pa.list_(lists.type.value_type))


@pytest.mark.parametrize("scorer", ["cosine", "dot"])
@pytest.mark.parametrize(("dtype", "fixed"), [("float32", True), ("float16", True), ("float64", False)])
def test_equals_numpy(run_job: Callable[..., Any], tmp_path: Path, scorer: str, dtype: str, fixed: bool) -> None:
    rng = np.random.default_rng(8)
    # Tight clusters, in which int8 cannot tell the neighbours apart.
    centres = rng.normal(size=(40, 300))
    vectors = centres[rng.integers(40, size=8000)] + rng.normal(size=(8000, 300)) / 20
    docs = (vectors * rng.uniform(0.9, 1.1, size=(8000, 1))).astype(dtype)
    queries = docs[:200]
    for name, rows in ("docs", docs), ("queries", queries):
        pq.write_table(pa.table({"embedding": column(rows, fixed)}), tmp_path / f"{name}.parquet", use_dictionary=False)
    stages = [
        {"name": "docs", "read": {"path": "docs.parquet"}},
        {"read": {"path": "queries.parquet"}},
        {"search": {"against": "docs", "scorer": scorer, "k": K, "exclude_self": True}},
        {"write": {"path": "out.parquet"}},
    ]
    run_job({"stages": stages})

    wide = docs.astype(np.float64)
    if scorer == "cosine":
        wide /= np.linalg.norm(wide, axis=1, keepdims=True)
    scores = wide[: len(queries)] @ wide.T
    np.fill_diagonal(scores, -np.inf)
    best = np.argsort(-scores, axis=1, kind="stable")[:, :K]
    found = pq.read_table(tmp_path / "out.parquet")
    assert found["doc_id"].to_pylist() == best.ravel().tolist()
    np.testing.assert_allclose(found["score"].to_numpy(), np.take_along_axis(scores, best, axis=1).ravel(), rtol=1e-12)
