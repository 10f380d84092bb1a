"""Filters on a text's length and on a regular expression."""

from functools import partial
from pathlib import Path
from typing import Any

from bench import corpus, tables
from bench.harness import Case, Peer

# The classes are spelled out, because DuckDB's \d and \w know only ASCII.
PATTERN = "[A-Z][a-z]+ [0-9]{2,4}"
CONDITIONS = {
    "length": ("len(text) > 120", "length(text) > 120"),
    "regex": (f"text matches `{PATTERN}`", f"regexp_matches(text, '{PATTERN}')"),
}


def source() -> Path:
    return corpus.cached("filter", lambda: corpus.with_columns(tables.enlarged(corpus.sentences, 3)))


def stages(where: str, source: Path, output: Path) -> list[dict[str, Any]]:
    return [
        {"read": {"path": source}},
        {"filter": {"where": where}},
        {"write": {"path": output, "compression": "snappy"}},
    ]


def polars_filter(name: str, source: Path, output: Path) -> None:
    import polars as pl

    text = pl.col("text").str
    where = text.len_chars() > 120 if name == "length" else text.contains(PATTERN)
    pl.scan_parquet(source).filter(where).sink_parquet(output, compression="snappy")


def peers(name: str, sql: str) -> list[Peer]:
    return [
        Peer("DuckDB", [partial(tables.copy_with_duckdb, f"FROM source WHERE {sql}")], ["duckdb"]),
        Peer("Polars", [partial(polars_filter, name)], ["polars"]),
    ]


CASES = [
    Case(f"filter-{name}", source, partial(stages, where), peers(name, sql), tables.table_difference)
    for name, (where, sql) in CONDITIONS.items()
]
