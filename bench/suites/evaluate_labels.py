"""The classification report of 10 million rows, with labels that are integers or text."""

from functools import partial
from pathlib import Path
from typing import Any

from bench import corpus
from bench.harness import Case, Peer

ROWS, CLASSES = 10_000_000, 10
NAMES = [
    "card_arrival",
    "top_up",
    "refund",
    "lost_or_stolen_card",
    "pin",
    "exchange_rate",
    "transfer",
    "fee",
    "cash",
    "other",
]


def source(kind: str) -> Path:
    def build() -> Any:
        import numpy as np
        import pyarrow as pa

        random = np.random.default_rng(9)
        truth = random.integers(0, CLASSES, ROWS)
        prediction = np.where(random.random(ROWS) < 0.8, truth, random.integers(0, CLASSES, ROWS))
        labels = pa.array(NAMES if kind == "text" else range(CLASSES))
        return pa.table({"label": labels.take(truth), "predicted": labels.take(prediction)})

    return corpus.cached(f"labels-{kind}", build)


def stages(source: Path, output: Path) -> list[dict[str, Any]]:
    options = {"task": "classification", "truth": "label", "prediction": "predicted"}
    return [
        {"read": {"path": source}},
        {"evaluate": options | {"metrics": [{"name": "classification_report", "digits": 6}]}},
        {"from": "evaluate.report", "write": {"path": output}},
    ]


def scikit_learn(source: Path, output: Path) -> None:
    """Text is turned into integers first, which is many times faster than scikit-learn's own sorting of it."""
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq
    from sklearn.metrics import classification_report

    columns, names = pq.read_table(source).columns, None
    if columns[0].type == pa.string():
        names = sorted({name for column in columns for name in column.unique().to_pylist()})
        columns = [pc.index_in(column, pa.array(names)) for column in columns]
    text = classification_report(*(column.to_numpy() for column in columns), target_names=names, digits=6)
    pq.write_table(pa.table({"text": [text]}), output)


def difference(ours: Path, theirs: Path) -> str | None:
    return None if corpus.texts(ours) == corpus.texts(theirs) else "the reports differ"


CASES = [
    Case(
        f"classification-report-{kind}",
        partial(source, kind),
        stages,
        [Peer("scikit-learn", [scikit_learn], ["sklearn.metrics", "pyarrow.parquet", "pyarrow.compute"], 10)],
        difference,
    )
    for kind in ("integers", "text")
]
