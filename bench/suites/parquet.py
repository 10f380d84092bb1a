"""Parquet to Parquet, with Snappy and in order."""

from functools import partial
from pathlib import Path
from typing import Any

from bench import corpus, tables
from bench.harness import Case, Peer

# pyarrow is faster when it need not find out that the other columns do not repeat.
PYARROW_OPTIONS = {"compression": "snappy", "use_dictionary": ["source"]}


def source(length: str) -> Path:
    return corpus.cached(f"parquet-{length}", lambda: corpus.with_columns(tables.enlarged(tables.LENGTHS[length], 5)))


def stages(source: Path, output: Path) -> list[dict[str, Any]]:
    return [{"read": {"path": source}}, {"write": {"path": output, "compression": "snappy"}}]


def pyarrow_dataset(source: Path, output: Path) -> None:
    import pyarrow.dataset as ds

    options = ds.ParquetFileFormat().make_write_options(**PYARROW_OPTIONS)
    ds.write_dataset(ds.dataset(source), output, format="parquet", file_options=options, preserve_order=True)


def pyarrow_table(source: Path, output: Path) -> None:
    import pyarrow.parquet as pq

    pq.write_table(pq.read_table(source), output, **PYARROW_OPTIONS)


def polars_streaming(source: Path, output: Path) -> None:
    import polars as pl

    pl.scan_parquet(source).sink_parquet(output, compression="snappy")


def polars_eager(source: Path, output: Path) -> None:
    import polars as pl

    pl.read_parquet(source).write_parquet(output, compression="snappy")


PEERS = [
    Peer("pyarrow", [pyarrow_dataset, pyarrow_table], ["pyarrow.dataset", "pyarrow.parquet"], target=1),
    Peer("DuckDB", [partial(tables.copy_with_duckdb, "FROM source")], ["duckdb"], target=1),
    Peer("Polars", [polars_streaming, polars_eager], ["polars"]),
]
CASES = [
    Case(f"parquet-{length}", partial(source, length), stages, PEERS, tables.table_difference)
    for length in tables.LENGTHS
]
