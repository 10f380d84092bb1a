"""Regression and similarity figures against the Python libraries, live."""

import csv
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import stats
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.evaluation import EmbeddingSimilarityEvaluator
from sklearn import metrics

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def figures(run_job: Callable[..., Any], folder: Path, columns: dict[str, Any], *stages: Any) -> dict[str, float]:
    pq.write_table(pa.table(columns), folder / "in.parquet", row_group_size=50_000)
    run_job({"stages": [{"read": {"path": "in.parquet"}}, *stages, {"write": {"path": "out.parquet"}}]})
    return {row["metric"]: row["value"] for row in pq.read_table(folder / "out.parquet").to_pylist()}


def test_sts_b_equals_sentence_transformers(data: Path, run_job: Callable[..., Any], tmp_path: Path) -> None:
    with (data / "stsb" / "stsb-en-test.csv").open(encoding="utf-8", newline="") as file:
        first, second, grades = map(list, zip(*csv.reader(file), strict=True))
    gold = [float(grade) for grade in grades]
    ours = figures(
        run_job,
        tmp_path,
        {"first": first, "second": second, "gold": gold},
        {"name": "left", "embed": {"model": MINILM, "column": "first", "output": "a"}},
        {"name": "right", "embed": {"model": MINILM, "column": "second", "output": "b"}},
        {"compare": {"left": "a", "right": "b"}},
        {"evaluate": {"task": "similarity", "truth": "gold"}},
    )
    theirs = EmbeddingSimilarityEvaluator(first, second, gold, batch_size=64)(SentenceTransformer(MINILM, device="cpu"))
    print(ours, theirs)
    assert ours == pytest.approx({name: theirs[f"{name}_cosine"] for name in ("pearson", "spearman")}, abs=1e-4)
    assert round(ours["spearman"], 2) == 0.82


@pytest.mark.parametrize("weighted", [False, True])
def test_order_statistics_of_many_rows(weighted: bool, run_job: Callable[..., Any], tmp_path: Path) -> None:
    draw = np.random.default_rng(5)
    truth = 1e9 + draw.standard_t(3, 300_000)
    columns = {"y": truth, "p": truth + draw.normal(size=len(truth)), "w": draw.random(len(truth))}
    asked: dict[str, dict[str, float]] = {
        "median_absolute_error": {},
        "d2_absolute_error_score": {},
        "d2_pinball_score": {"alpha": 0.9},
        "r2_score": {},
        "explained_variance_score": {},
    }
    options = {"task": "regression", "truth": "y", "prediction": "p"} | ({"weight": "w"} if weighted else {})
    listed = [{"name": name, **arguments} for name, arguments in asked.items()]
    ours = figures(run_job, tmp_path, columns, {"evaluate": {**options, "metrics": listed}})
    weights = columns["w"] if weighted else None
    for name, arguments in asked.items():
        theirs = getattr(metrics, name)(truth, columns["p"], sample_weight=weights, **arguments)
        assert ours[name] == pytest.approx(theirs, rel=1e-9), name


def test_median_of_crowded_errors(run_job: Callable[..., Any], tmp_path: Path) -> None:
    draw = np.random.default_rng(7)
    errors = np.concatenate([draw.normal(100, 0.01, 300_000), draw.exponential(100, 50_000)])
    options = {"task": "regression", "truth": "y", "prediction": "p", "metrics": ["median_absolute_error"]}
    ours = figures(run_job, tmp_path, {"y": errors, "p": 0 * errors}, {"evaluate": options})
    assert ours["median_absolute_error"] == metrics.median_absolute_error(errors, 0 * errors)


def test_correlations_of_many_tied_rows(run_job: Callable[..., Any], tmp_path: Path) -> None:
    draw = np.random.default_rng(6)
    truth = draw.normal(size=300_000).round(5)
    score = draw.normal(truth).round(5)
    stage = {"evaluate": {"task": "similarity", "truth": "y"}}
    theirs = {"pearson": stats.pearsonr(truth, score).statistic, "spearman": stats.spearmanr(truth, score).statistic}
    assert figures(run_job, tmp_path, {"y": truth, "score": score}, stage) == pytest.approx(theirs, rel=1e-9)
