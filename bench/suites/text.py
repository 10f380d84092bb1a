"""JSONL and CSV to Parquet, with Snappy and in order. CSV cells stay text on every side."""

import json
from functools import partial
from pathlib import Path
from typing import Any

from bench import corpus, tables
from bench.harness import WORK, Case, Peer
from bench.suites.parquet import PYARROW_OPTIONS, stages

TEXTS = {**tables.LENGTHS, "non-latin": corpus.non_latin}
INPUT_BYTES = 150_000_000
COLUMNS = ["id", "text", "source", "score"]
BLOCK_BYTES = [1 << 20, 8 << 20]


def source(texts: str, extension: str) -> Path:
    import pyarrow.csv

    path = WORK / "inputs" / f"text-{texts}.{extension}"
    if not path.exists():
        one = tables.enlarged(TEXTS[texts], 1)
        # The other columns, with their names, take about this much of a row.
        row_bytes = one.nbytes // len(one) + (70 if extension == "jsonl" else 35)
        rows = INPUT_BYTES // row_bytes
        table = corpus.with_columns(tables.enlarged(TEXTS[texts], rows // len(one) + 1)[:rows]).select(COLUMNS)
        unfinished = path.with_suffix(".partial")
        if extension == "csv":
            pyarrow.csv.write_csv(table, unfinished)
        else:
            with unfinished.open("w", encoding="utf-8") as file:
                for batch in table.to_batches(10_000):
                    file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in batch.to_pylist())
        unfinished.rename(path)
    return path


def pyarrow_format(source: Path, block: int) -> Any:
    import pyarrow as pa
    import pyarrow.dataset as ds

    if source.suffix == ".jsonl":
        return ds.JsonFileFormat(read_options=pa.json.ReadOptions(block_size=block))
    return ds.CsvFileFormat(
        pa.csv.ParseOptions(newlines_in_values=True),
        convert_options=pa.csv.ConvertOptions(
            column_types=dict.fromkeys(COLUMNS, pa.string()), strings_can_be_null=True, null_values=[""]
        ),
        read_options=pa.csv.ReadOptions(block_size=block),
    )


def pyarrow_dataset(block: int, source: Path, output: Path) -> None:
    import pyarrow.dataset as ds

    options = ds.ParquetFileFormat().make_write_options(**PYARROW_OPTIONS)
    rows = ds.dataset(source, format=pyarrow_format(source, block))
    ds.write_dataset(rows, output, format="parquet", file_options=options, preserve_order=True)


def pyarrow_table(source: Path, output: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    if source.suffix == ".jsonl":
        table = pa.json.read_json(source)
    else:
        form = pyarrow_format(source, BLOCK_BYTES[0])
        table = pa.csv.read_csv(source, None, form.parse_options, form.default_fragment_scan_options.convert_options)
    pq.write_table(table, output, **PYARROW_OPTIONS)


def duckdb_copy(group_rows: int, source: Path, output: Path) -> None:
    """Naming the columns spares DuckDB its sampling."""
    import duckdb

    if source.suffix == ".jsonl":
        types = dict(zip(COLUMNS, ["BIGINT", "VARCHAR", "VARCHAR", "DOUBLE"], strict=True))
        rows = f"read_ndjson('{source}', columns={types})"
    else:
        rows = f"read_csv('{source}', auto_detect=false, header=true, columns={dict.fromkeys(COLUMNS, 'VARCHAR')})"
    duckdb.sql(f"COPY (FROM {rows}) TO '{output}' (COMPRESSION snappy, ROW_GROUP_SIZE {group_rows})")


PEERS = [
    Peer(
        "pyarrow",
        [*(partial(pyarrow_dataset, block) for block in BLOCK_BYTES), pyarrow_table],
        ["pyarrow.csv", "pyarrow.dataset", "pyarrow.json", "pyarrow.parquet"],
        target=1,
    ),
    Peer("DuckDB", [partial(duckdb_copy, rows) for rows in (8192, 122_880)], ["duckdb"], target=1),
]
CASES = [
    Case(f"{extension}-{texts}", partial(source, texts, extension), stages, PEERS, tables.table_difference)
    for extension in ("jsonl", "csv")
    for texts in TEXTS
]
