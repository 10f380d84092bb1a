"""`compare` against rapidfuzz, jellyfish, textdistance and difflib, on titles, names, many scripts and seeded text."""

import csv
import random
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import jellyfish
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.metrics.pairwise import cosine_similarity

sys.path.append(str(Path(__file__).parent.parent))
from similarity import CASES, garble, score, seeded_pairs

Pairs = list[tuple[str, str]]
Compare = Callable[[dict[str, Any], Any, Any], list[float]]


def rows(path: Path, delimiter: str = ",") -> list[list[str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter, skipinitialspace=True))[1:]


@pytest.fixture
def compare(run_job: Callable[..., Any], tmp_path: Path) -> Compare:
    def run(options: dict[str, Any], left: Any, right: Any) -> list[float]:
        pq.write_table(pa.table({"a": left, "b": right}), tmp_path / "in.parquet")
        stage = {"compare": {"left": "a", "right": "b"} | options}
        run_job({"stages": [{"read": {"path": "in.parquet"}}, stage, {"write": {"path": "out.parquet"}}]})
        return list(pq.read_table(tmp_path / "out.parquet")["score"].to_pylist())

    return run


@pytest.fixture(scope="module")
def people(data: Path) -> Pairs:
    """The names and streets of Febrl's duplicates, beside those of their originals."""
    originals = {row[0].split("-")[1]: row for row in rows(data / "febrl/dataset4a.csv")}
    duplicates = rows(data / "febrl/dataset4b.csv")
    pairs = [(originals[row[0].split("-")[1]][field], row[field]) for row in duplicates for field in (1, 2, 4)]
    return [(a, b) for a, b in pairs if a != b]


@pytest.fixture(scope="module")
def pairs(data: Path, people: Pairs) -> Pairs:
    rng = random.Random(5)
    acm, dblp = ([row[1] for row in rows(data / f"dblp-acm/{name}.csv", "%")] for name in ("acm", "dblp"))
    found = [(dblp[int(a)], acm[int(b)]) for a, b in rows(data / "dblp-acm/gt.csv", "%")[::3]]
    found += [(rng.choice(acm), rng.choice(dblp)) for _ in range(700)]
    for path in sorted(data.glob("udhr/*.xml")):
        texts = [text for text in ElementTree.parse(path).getroot().itertext() if text.strip()]
        for text in rng.sample(texts, 5):
            found += [(text, rng.choice(texts)), (garble(rng, text), text)]
    return found + people[::5] + seeded_pairs(1000, seed=2)


@pytest.mark.parametrize("options", CASES, ids=lambda options: "-".join(map(str, options.values())))
def test_scorer(compare: Compare, pairs: Pairs, options: dict[str, Any]) -> None:
    # textdistance takes its square root with the C library's pow, which may round the other way.
    tolerance = 3e-16 if options["scorer"] == "qgram_cosine" else 0
    results = zip(pairs, compare(options, *zip(*pairs, strict=True)), strict=True)
    assert [(pair, got) for pair, got in results if not abs(got - score(options, *pair)) <= tolerance][:3] == []


@pytest.mark.parametrize(
    ("options", "reference"),
    [
        ({"scorer": "jaro"}, jellyfish.jaro_similarity),
        ({"scorer": "jaro_winkler"}, jellyfish.jaro_winkler_similarity),
        ({"scorer": "hamming", "distance": True}, jellyfish.hamming_distance),
    ],
)
def test_jellyfish(
    compare: Compare, people: Pairs, options: dict[str, Any], reference: Callable[[str, str], float]
) -> None:
    assert compare(options, *zip(*people, strict=True)) == [reference(a, b) for a, b in people]


def test_vectors(compare: Compare) -> None:
    left, right = np.random.default_rng(1).normal(size=(2, 200, 48)).astype(np.float32)
    left[0] = 0
    columns = pa.FixedSizeListArray.from_arrays(left.ravel(), 48), right.tolist()
    left, right = left.astype(np.float64), right.astype(np.float64)
    assert compare({}, *columns) == pytest.approx(cosine_similarity(left, right).diagonal(), abs=1e-12)
    assert compare({"scorer": "dot"}, *columns) == pytest.approx((left * right).sum(axis=1), abs=1e-12)


@pytest.mark.parametrize("middle", ["both.parquet", "both.jsonl"])
@pytest.mark.parametrize(("method", "reference"), [("tfidf", TfidfVectorizer), ("hashing", HashingVectorizer)])
def test_sparse_vectors(
    run_job: Callable[..., Any], tmp_path: Path, pairs: Pairs, middle: str, method: str, reference: Any
) -> None:
    left, right = zip(*pairs[:1500], ("", "no terms"), strict=True)
    pq.write_table(pa.table({"a": left, "b": right}), tmp_path / "in.parquet")
    vectorize = [
        {"read": {"path": "in.parquet"}},
        {"name": "fit", "vectorize": {"column": "a", "output": "x", "method": method, "norm": "none"}},
        {"vectorize": {"column": "b", "output": "y", "load": {"stage": "fit"}}},
        {"write": {"path": middle}},
    ]
    run_job({"stages": vectorize})
    scorers = [{"compare": {"left": "x", "right": "y", "scorer": name, "output": name}} for name in ("cosine", "dot")]
    run_job({"stages": [{"read": {"path": middle}}, *scorers, {"write": {"path": "out.parquet"}}]})
    model = reference(norm=None).fit(left)
    x, y = model.transform(left), model.transform(right)
    found = pq.read_table(tmp_path / "out.parquet")
    assert found["cosine"].to_pylist() == pytest.approx(cosine_similarity(x, y).diagonal(), abs=1e-12)
    assert found["dot"].to_pylist() == pytest.approx((x @ y.T).diagonal(), rel=1e-12)
