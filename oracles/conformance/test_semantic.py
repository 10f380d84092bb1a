"""Semantic dedup against NumPy's float64 brute force, on vectors as other tools write them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

THRESHOLD, ROWS, LENGTH = 0.9, 3000, 200


@pytest.mark.parametrize("width", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("exact_up_to", [ROWS, 0])
def test_greedy(run_job: Callable[..., Any], tmp_path: Path, width: Any, exact_up_to: int) -> None:
    draw = np.random.default_rng(0)
    topics = draw.standard_normal((ROWS // 5, LENGTH))[draw.integers(ROWS // 5, size=ROWS)]
    vectors = (topics + draw.uniform(0, 0.5, (ROWS, 1)) * draw.standard_normal((ROWS, LENGTH))).astype(width)
    embedding = pa.FixedSizeListArray.from_arrays(pa.array(vectors.ravel()), LENGTH)
    pq.write_table(
        pa.table({"text": [f"row {row}" for row in range(ROWS)], "embedding": embedding}), tmp_path / "in.parquet"
    )
    options = {"method": "semantic", "threshold": THRESHOLD, "exact_up_to": exact_up_to, "mark": True}
    stage = {"dedup": options, "require": ["recall >= 0.98"]}
    run_job(
        {
            "report": "report.html",
            "stages": [{"read": {"path": "in.parquet"}}, stage, {"write": {"path": "out.parquet"}}],
        }
    )
    found = pq.read_table(tmp_path / "out.parquet", columns=["duplicate_of", "similarity"]).to_pylist()

    wide = vectors.astype(np.float64)
    wide /= np.linalg.norm(wide, axis=1, keepdims=True)
    cosines, kept, agreed = wide @ wide.T, np.zeros(ROWS, bool), 0
    for row, result in enumerate(found):
        matches = np.flatnonzero(kept & (cosines[row] >= THRESHOLD))
        kept[row] = (match := result["duplicate_of"]) is None
        agreed += match == (int(matches[0]) if len(matches) else None)
        if match is not None:
            assert match in matches
            assert result["similarity"] == pytest.approx(cosines[row, match], abs=1e-12)
    assert agreed >= (ROWS if exact_up_to else 0.99 * ROWS)
    assert ">row " in (tmp_path / "report.html").read_text("utf-8")
