"""ROC AUC of 10 million rows, with scores that are all distinct and with scores that crowd towards 0 and 1."""

from functools import partial
from pathlib import Path
from typing import Any

from bench import corpus
from bench.harness import Case, Peer

ROWS = 10_000_000


def source(spread: str) -> Path:
    def build() -> Any:
        import numpy as np
        import pyarrow as pa

        draw = np.random.default_rng(0)
        truth = (draw.random(ROWS) < 0.3).astype(np.int64)
        logits = draw.normal(1.5 * truth - 1)
        if spread == "crowded":
            logits = (8 * logits).astype(np.float32)
        return pa.table({"label": truth, "score": 1 / (1 + np.exp(-logits))})

    return corpus.cached(f"evaluate-scores-{spread}", build)


def stages(source: Path, output: Path) -> list[dict[str, Any]]:
    return [
        {"read": {"path": source}},
        {"evaluate": {"task": "classification", "truth": "label", "score": "score", "metrics": ["roc_auc_score"]}},
        {"write": {"path": output}},
    ]


def scikit_learn(source: Path, output: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq
    from sklearn.metrics import roc_auc_score

    table = pq.read_table(source)
    pq.write_table(pa.table({"value": [roc_auc_score(table["label"].to_numpy(), table["score"].to_numpy())]}), output)


def difference(ours: Path, theirs: Path) -> str | None:
    import pyarrow.parquet as pq

    found, wanted = (pq.read_table(path)["value"][0].as_py() for path in (ours, theirs))
    return None if abs(found - wanted) <= 1e-9 else f"the area is {found}, not {wanted}"


PEERS = [Peer("scikit-learn", [scikit_learn], ["sklearn.metrics", "pyarrow.parquet"], target=5)]
CASES = [
    Case(f"evaluate-roc-auc-{spread}", partial(source, spread), stages, PEERS, difference)
    for spread in ("distinct", "crowded")
]
