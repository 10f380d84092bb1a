"""Exact dedup that keeps each text's first row, in input order. A fifth of the rows are repeats."""

from functools import partial
from pathlib import Path
from typing import Any

from bench import corpus, tables
from bench.harness import Case, Peer

# Ids rise with the row number, which spares DuckDB from numbering the rows.
QUERIES = [
    "FROM source WHERE id IN (SELECT min(id) FROM source GROUP BY text) ORDER BY id",
    """SELECT min(id) AS id, text, arg_min_null(COLUMNS(* EXCLUDE (id, text)), id)
       FROM source GROUP BY text ORDER BY 1""",
]


def source(length: str) -> Path:
    def build() -> Any:
        import numpy as np

        text, draw = tables.enlarged(tables.LENGTHS[length], 3), np.random.default_rng(0)
        rows = np.concatenate([np.arange(len(text)), draw.integers(len(text), size=len(text) // 4)])
        return corpus.with_columns(text.take(draw.permutation(rows)))

    return corpus.cached(f"dedup-{length}", build)


def stages(source: Path, output: Path) -> list[dict[str, Any]]:
    return [
        {"read": {"path": source}},
        {"dedup": {"column": "text", "id": "id"}},
        {"write": {"path": output, "compression": "snappy"}},
    ]


def polars_unique(source: Path, output: Path) -> None:
    import polars as pl

    pl.scan_parquet(source).unique("text", keep="first", maintain_order=True).sink_parquet(output, compression="snappy")


def polars_first_distinct(source: Path, output: Path) -> None:
    import polars as pl

    pl.read_parquet(source).filter(pl.col("text").is_first_distinct()).write_parquet(output, compression="snappy")


PEERS = [
    Peer("DuckDB", [partial(tables.copy_with_duckdb, query) for query in QUERIES], ["duckdb"], target=1),
    Peer("Polars", [polars_unique, polars_first_distinct], ["polars"]),
]
CASES = [
    Case(f"dedup-exact-{length}", partial(source, length), stages, PEERS, tables.table_difference)
    for length in tables.LENGTHS
]
