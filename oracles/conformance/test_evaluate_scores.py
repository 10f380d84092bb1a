"""Scores of enough rows to be sorted in many ranges, and the report's curves and mistakes."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn import calibration, metrics

ROWS = 300_000


def evaluate(folder: Path, columns: dict[str, Any], outputs: list[str], **options: Any) -> dict[str, pa.Table]:
    pq.write_table(pa.table(columns), folder / "rows.parquet", row_group_size=70_000)
    stages: list[dict[str, Any]] = [
        {"read": {"path": "rows.parquet"}},
        {"name": "judge", "evaluate": {"task": "classification", "truth": "y", "score": "s"} | options},
        {"write": {"path": "figures.parquet"}},
        *({"from": f"judge.{name}", "write": {"path": f"{name}.parquet"}} for name in outputs),
    ]
    (folder / "job.yaml").write_text(json.dumps({"report": "report.json", "stages": stages}))
    subprocess.run([os.environ["LODEPIPE"], "run", "job.yaml"], cwd=folder, check=True)
    return {name: pq.read_table(folder / f"{name}.parquet") for name in ["figures", *outputs]}


def agree(found: Any, wanted: Any) -> None:
    np.testing.assert_allclose(found.drop_null().to_numpy(), wanted, rtol=0, atol=1e-9)


def check_binary(tmp_path: Path, weighted: bool) -> None:
    draw = np.random.default_rng(1)
    y = draw.integers(2, size=ROWS)
    s = (1 / (1 + np.exp(-draw.normal(4 * y - 2, 2)))).round(6)
    w = draw.random(ROWS) if weighted else None
    names = ["precision_recall_curve", "det_curve", "roc_curve"]
    asked: list[Any] = ["roc_auc_score", {"name": "roc_auc_score", "max_fpr": 0.1, "as": "part"}]
    asked += ["average_precision_score", "log_loss", *({"name": n, "drop_intermediate": not weighted} for n in names)]
    columns = {"y": y, "s": s, "text": [f"row {i} of the test" for i in range(ROWS)]}
    if weighted:
        found = evaluate(tmp_path, columns | {"w": w}, names, metrics=asked, weight="w", bootstrap=20)
    else:
        asked.append({"name": "calibration_curve", "strategy": "quantile", "n_bins": 15})
        found = evaluate(tmp_path, columns, [*names, "calibration_curve"], metrics=asked)
        true, mean = calibration.calibration_curve(y, s, n_bins=15, strategy="quantile")
        agree(found["calibration_curve"]["prob_true"], true)
        agree(found["calibration_curve"]["prob_pred"], mean)
    figures = [
        metrics.roc_auc_score(y, s, sample_weight=w),
        metrics.roc_auc_score(y, s, sample_weight=w, max_fpr=0.1),
        metrics.average_precision_score(y, s, sample_weight=w),
        metrics.log_loss(y, s, sample_weight=w),
    ]
    agree(found["figures"]["value"], figures)
    if weighted:
        assert all(row["ci_low"] < row["value"] < row["ci_high"] for row in found["figures"].to_pylist())
    for name, axes in zip(names, [("precision", "recall"), ("fpr", "fnr"), ("fpr", "tpr")], strict=True):
        curve = getattr(metrics, name)(y, s, sample_weight=w, drop_intermediate=not weighted)
        for column, wanted in zip([*axes, "threshold"], curve, strict=True):
            agree(found[name][column], wanted)
    report = (tmp_path / "report.json").read_text()
    assert f"row {np.argmax(abs(y - s))} of the test" in report
    assert all(title in report for title in ["ROC", "Precision-recall", "DET", "Calibration"])


def test_binary(tmp_path: Path) -> None:
    check_binary(tmp_path, weighted=False)


def test_weighted(tmp_path: Path) -> None:
    check_binary(tmp_path, weighted=True)


def test_multiclass(tmp_path: Path) -> None:
    draw = np.random.default_rng(2)
    y = draw.integers(3, size=ROWS)
    s = np.exp(draw.normal(np.eye(3)[y]))
    s /= s.sum(1, keepdims=True)
    ways = [("ovr", "macro"), ("ovr", "micro"), ("ovo", "weighted")]
    asked = [{"name": "roc_auc_score", "multi_class": way, "average": mean, "as": way + mean} for way, mean in ways]
    columns = {"y": y, "s": pa.FixedSizeListArray.from_arrays(s.ravel(), 3)}
    found = evaluate(tmp_path, columns, [], metrics=asked, labels=[0, 1, 2])
    agree(found["figures"]["value"], [metrics.roc_auc_score(y, s, multi_class=w, average=a) for w, a in ways])
