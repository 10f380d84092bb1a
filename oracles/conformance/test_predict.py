"""predict against transformers and sentence-transformers' CrossEncoder, live, on short and long public texts."""

import csv
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import transformers
from sentence_transformers import CrossEncoder

SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
LABELS = ["NEGATIVE", "POSITIVE"]
# The largest absolute error allowed at each precision, and the largest mean.
PROBABILITY_ERRORS = [("fp32", 5e-5, 2e-6), ("int16", 0.005, 5e-4), ("int8", 0.25, 0.015)]
LOGIT_ERRORS = [("fp32", 5e-5, 5e-6), ("int16", 0.01, 0.001), ("int8", 0.3, 0.05)]

Reference = tuple[dict[str, list[str]], np.ndarray]


def cranfield(data: Path, name: str) -> list[str]:
    return [json.loads(line)["text"] for line in (data / "cranfield" / f"{name}.jsonl").read_text().splitlines()]


def sentence_pairs(data: Path) -> list[list[str]]:
    with (data / "stsb" / "stsb-en-test.csv").open(encoding="utf-8", newline="") as file:
        return [row[:2] for row in csv.reader(file)]


@pytest.fixture(scope="module")
def sentiments(data: Path) -> Reference:
    texts = [first for first, _ in sentence_pairs(data)[::7]] + ["", max(cranfield(data, "corpus"), key=len)]
    pipeline = transformers.pipeline("text-classification", SENTIMENT, device="cpu")
    results = pipeline(texts, top_k=None, truncation=True)
    return {"text": texts}, np.array([[{r["label"]: r["score"] for r in row}[x] for x in LABELS] for row in results])


@pytest.fixture(scope="module")
def rankings(data: Path) -> Reference:
    """Sentences, queries with abstracts, and pairs that are cut on one side or both."""
    queries, abstracts = cranfield(data, "queries"), cranfield(data, "corpus")
    a, b = sorted(abstracts, key=len)[-2:]
    pairs = [*sentence_pairs(data)[::7], *zip(queries[:40], abstracts, strict=False), ("", ""), (queries[0], a), (a, b)]
    columns = {"text": [first for first, _ in pairs], "second": [second for _, second in pairs]}
    return columns, CrossEncoder(RERANKER, device="cpu").predict(pairs, batch_size=4)


def predict(run_job: Callable[..., Any], folder: Path, columns: dict[str, list[str]], **options: str) -> pa.Table:
    pq.write_table(pa.table({name: [*texts, None] for name, texts in columns.items()}), folder / "in.parquet")
    run_job({"stages": [{"read": {"path": "in.parquet"}}, {"predict": options}, {"write": {"path": "out.parquet"}}]})
    table = pq.read_table(folder / "out.parquet")
    assert set(table.to_pylist()[-1].values()) == {None}
    return table[:-1]


def assert_near(ours: np.ndarray, theirs: np.ndarray, worst: float, mean: float) -> None:
    errors = np.abs(ours - theirs)
    print(f"{len(ours)} rows: worst error {errors.max():.2g}, mean {errors.mean():.2g}")
    assert errors.max() <= worst
    assert errors.mean() <= mean


@pytest.mark.parametrize(("precision", "worst", "mean"), PROBABILITY_ERRORS)
def test_classifier(
    precision: str, worst: float, mean: float, sentiments: Reference, run_job: Callable[..., Any], tmp_path: Path
) -> None:
    columns, expected = sentiments
    table = predict(run_job, tmp_path, columns, model=SENTIMENT, precision=precision)
    assert json.loads(table.schema.field("probabilities").metadata[b"lodepipe.labels"]) == LABELS
    assert_near(np.array(table["probabilities"].to_pylist()), expected, worst, mean)
    differs = np.array(table["prediction"].to_pylist()) != np.array(LABELS)[expected.argmax(axis=1)]
    print(f"{differs.sum()} labels differ")
    assert not (differs & (expected.max(axis=1) > 0.5 + worst)).any()


@pytest.mark.parametrize(("precision", "worst", "mean"), LOGIT_ERRORS)
def test_reranker(
    precision: str, worst: float, mean: float, rankings: Reference, run_job: Callable[..., Any], tmp_path: Path
) -> None:
    columns, expected = rankings
    table = predict(run_job, tmp_path, columns, model=RERANKER, pair="second", precision=precision)
    assert_near(table["score"].to_numpy(), expected, worst, mean)
