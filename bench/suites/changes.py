"""Writes three million rows and their changes since the previous output: 1% each added, changed and deleted."""

import os
import shutil
from pathlib import Path
from typing import Any

from bench import corpus, harness, tables
from bench.harness import Case, Peer

ROWS = 3_000_000
PREVIOUS = harness.WORK / "inputs" / "changes-previous"
TABLE = "table.parquet"
DIFF = """
SELECT coalesce(new.id, old.id) AS id, new.text, new.source, new.score, new.seen,
    CASE WHEN new.id IS NULL THEN 'deleted' WHEN old.id IS NULL THEN 'added' ELSE 'changed' END AS change
FROM new FULL JOIN old ON new.id = old.id
WHERE new.id IS NULL OR old.id IS NULL OR {differs}
ORDER BY new.id IS NOT NULL, 1
"""
VALUES = ["text", "source", "score", "seen"]


def night(second: bool) -> Any:
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    sentences, ids = pq.read_table(corpus.sentences())["text"].combine_chunks(), np.arange(ROWS)
    endings = pa.array(ids + (second & (ids % 100 == 2))).cast(pa.string())
    table = corpus.with_columns(pc.binary_join_element_wise(sentences.take(ids % len(sentences)), endings, " "))
    return table.filter(ids % 100 != second)


def job(source: Path, output: Path) -> list[dict[str, Any]]:
    return [{"read": {"path": source}}, {"write": {"path": output.with_name(TABLE), "key": "id", "changes": output}}]


def source() -> Path:
    if not (PREVIOUS / TABLE).exists():
        first = corpus.cached("changes-first", lambda: night(False))
        harness.run_job(job(first, PREVIOUS / "first.parquet"), harness.emptied(PREVIOUS))
        (PREVIOUS / "first.parquet").unlink()
        first.unlink()
    return corpus.cached("changes-second", lambda: night(True))


def stages(source: Path, output: Path) -> list[dict[str, Any]]:
    """Lays out the previous night's files too, before the clock starts."""
    ignore = shutil.ignore_patterns("job.yaml", "log.txt")
    shutil.copytree(PREVIOUS, output.parent, copy_function=os.link, ignore=ignore, dirs_exist_ok=True)
    return job(source, output)


def duckdb_diff(source: Path, output: Path, hashed: bool = False) -> None:
    import duckdb

    connection = duckdb.connect()
    new, old = connection.read_parquet(str(source)), connection.read_parquet(str(PREVIOUS / TABLE))
    differs = " OR ".join(f"new.{name} IS DISTINCT FROM old.{name}" for name in VALUES)
    if hashed:
        old, differs = old.project(f"id, hash({', '.join(VALUES)}) AS sum"), f"sum != hash(new.{', new.'.join(VALUES)})"
    new.create_view("new")
    old.create_view("old")
    assert connection.sql("SELECT count(DISTINCT id) = count(*) FROM new").fetchall() == [(True,)]
    connection.sql(DIFF.format(differs=differs)).write_parquet(str(output), compression="snappy")
    new.write_parquet(str(output.with_name(TABLE)), compression="snappy")


def duckdb_hashed_diff(source: Path, output: Path) -> None:
    duckdb_diff(source, output, hashed=True)


CASES = [
    Case(
        "changes",
        source,
        stages,
        [Peer("DuckDB", [duckdb_diff, duckdb_hashed_diff], ["duckdb"])],
        tables.table_difference,
    )
]
