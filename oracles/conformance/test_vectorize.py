"""`vectorize` against scikit-learn, on books, many scripts, short queries and emoji."""

import csv
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfVectorizer

sys.path.append(str(Path(__file__).parent.parent))
from vectorize import CONFIGURATIONS, Options, fitted


@pytest.fixture(scope="module")
def documents(data: Path) -> list[str]:
    found = [" ".join(ElementTree.parse(path).getroot().itertext())[:4000] for path in sorted(data.glob("udhr/*.xml"))]
    found += (data / "unicode/emoji-test.txt").read_text("utf-8").split("\n")[::10]
    for book in sorted(data.glob("books/*.txt")):
        found += book.read_text("utf-8-sig").split("\n\n")[::15]
    with (data / "banking77/test.csv").open(encoding="utf-8", newline="") as file:
        return found + [row["text"] for row in csv.DictReader(file)][::3]


def assert_same(path: Path, expected: Any) -> None:
    vector = pq.read_table(path)["vector"].combine_chunks()
    indices, values = vector.field("indices"), vector.field("values")
    matrix = csr_array((values.values, indices.values, indices.offsets), shape=expected.shape)
    expected.sort_indices()
    np.testing.assert_array_equal(matrix.indptr, expected.indptr)
    np.testing.assert_array_equal(matrix.indices, expected.indices)
    np.testing.assert_allclose(matrix.data, expected.data, rtol=1e-14, atol=0)


@pytest.mark.parametrize("options", CONFIGURATIONS, ids=str)
def test_fit_and_load(run_job: Callable[..., Any], tmp_path: Path, documents: list[str], options: Options) -> None:
    """Fits on half of the documents, and transforms all of them in the same job and from the saved file."""
    pq.write_table(pa.table({"text": documents[::2]}), tmp_path / "train.parquet", row_group_size=200)
    pq.write_table(pa.table({"text": documents}), tmp_path / "all.parquet")
    fit = [{"read": {"path": "train.parquet"}}, {"name": "fit", "vectorize": options | {"save": "model.parquet"}}]
    for before, load, name in ((fit, {"stage": "fit"}, "a.parquet"), ([], "model.parquet", "b.parquet")):
        stages = [{"read": {"path": "all.parquet"}}, {"vectorize": {"load": load}}, {"write": {"path": name}}]
        run_job({"stages": [*before, *stages]})
    reference = fitted(options, documents[::2])
    assert_same(tmp_path / "a.parquet", reference.transform(documents))
    assert pq.read_table(tmp_path / "a.parquet")["vector"] == pq.read_table(tmp_path / "b.parquet")["vector"]
    if options.get("method") != "hashing":
        terms = pq.read_table(tmp_path / "model.parquet")["term"].to_pylist()
        assert terms == reference.get_feature_names_out().tolist()


def test_counts_from_a_file(run_job: Callable[..., Any], tmp_path: Path, documents: list[str]) -> None:
    pq.write_table(pa.table({"text": documents}), tmp_path / "0.parquet")
    for step, options in enumerate([{"method": "count"}, {"column": "vector", "output": "vector"}]):
        read, write = {"read": {"path": f"{step}.parquet"}}, {"write": {"path": f"{step + 1}.parquet"}}
        run_job({"stages": [read, {"vectorize": options}, write]})
    assert_same(tmp_path / "2.parquet", TfidfVectorizer().fit(documents).transform(documents))
