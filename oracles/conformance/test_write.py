"""Other tools read what `write` gives, and `read` takes the Arrow files that they write."""

import csv
import datetime
import decimal
import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.json
import pyarrow.parquet as pq
import pytest

Copy = Callable[..., Path]
TEXTS = ["plain", 'a "quote", a comma', "two\r\nlines\tand a tab", " é 字 😀 ", "", None, "007", "back\\slash"]
# Enough rows for several batches, and so for several gzip members.
ROWS = 80_000
FLAT = pa.table({"id": [2**62 + i for i in range(ROWS)], "text": TEXTS * (ROWS // 8), "x": [0.1, 2.0] * (ROWS // 2)})
VARIED = pa.table(
    {
        "coded": pa.array(["a", None, "a"]).dictionary_encode(),
        "large": pa.array([["é", None], None, []], pa.large_list(pa.large_string())),
        "view": pa.array(["longer than twelve bytes", None, "short"], pa.string_view()),
        "vector": pa.array([[1, 2], [3, 4], [5, 6]], pa.list_(pa.float32(), 2)),
        "struct": [{"a": 1, "b": [True]}, None, {"a": None, "b": []}],
        "when": pa.array([datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC), None, 0], pa.timestamp("us", "UTC")),
        "price": [decimal.Decimal("-0.05"), None, decimal.Decimal("12.00")],
    }
)


@pytest.fixture
def copy(run_job: Callable[..., Any], tmp_path: Path) -> Copy:
    def run(source: Any, name: str, status: int = 0, **options: Any) -> Path:
        if not isinstance(source, Path):
            pq.write_table(source, tmp_path / "in.parquet", row_group_size=20_000)
            source = tmp_path / "in.parquet"
        run_job({"stages": [{"read": {"path": source}}, {"write": {"path": name, **options}}]}, status=status)
        return tmp_path / name

    return run


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.csv.gz", "out.csv.zst"])
def test_delimited(copy: Copy, name: str) -> None:
    path, want, sep = copy(FLAT, name), FLAT.to_pydict(), "\t" if "tsv" in name else ","
    parse = pa.csv.ParseOptions(delimiter=sep, newlines_in_values=True)
    convert = pa.csv.ConvertOptions(strings_can_be_null=True, quoted_strings_can_be_null=False)
    assert pa.csv.read_csv(path, parse_options=parse, convert_options=convert).equals(FLAT)
    assert duckdb.read_csv(str(path), allow_quoted_nulls=False).fetchall() == list(zip(*want.values(), strict=True))
    assert pl.read_csv(path, separator=sep).to_dict(as_series=False) == want
    if name.count(".") == 1:
        texts = [text or "" for text in want["text"]]
        assert list(pd.read_csv(path, sep=sep, keep_default_na=False)["text"]) == texts
        with path.open(newline="", encoding="utf-8") as file:
            assert [row["text"] for row in csv.DictReader(file, delimiter=sep)] == texts


@pytest.mark.parametrize("name", ["out.jsonl", "out.jsonl.gz", "out.jsonl.zst"])
def test_jsonl(copy: Copy, name: str) -> None:
    path, want = copy(FLAT, name), FLAT.to_pydict()
    assert pa.json.read_json(path).equals(FLAT)
    assert duckdb.read_json(str(path)).fetchall() == list(zip(*want.values(), strict=True))
    assert pl.read_ndjson(path).to_dict(as_series=False) == want


def test_floats_are_spelled_as_python_does(copy: Copy) -> None:
    table = pa.table({"x": [math.nan, -math.inf, -0.0, 5e-324, *(1.1 * 10.0**e for e in range(-30, 30))]})
    want = [json.dumps(row, separators=(",", ":")) for row in table.to_pylist()]
    assert copy(table, "out.jsonl").read_text().splitlines() == want


@pytest.mark.parametrize("compression", ["none", "lz4", "zstd"])
def test_arrow(copy: Copy, tmp_path: Path, compression: str) -> None:
    source = tmp_path / "in.feather"
    pa.feather.write_feather(VARIED, source, compression.replace("none", "uncompressed"))
    path = copy(source, "out.arrow", compression=compression)
    table = pa.ipc.open_file(path).read_all()
    table.validate(full=True)
    assert table.to_pylist() == pl.read_ipc(path).to_dicts() == VARIED.to_pylist()
    assert table.schema.types == [pa.string(), *VARIED.schema.types[1:]]


@pytest.mark.parametrize("method", ["write_ipc", "write_ipc_stream"])
def test_arrow_from_polars(copy: Copy, tmp_path: Path, method: str) -> None:
    getattr(pl.DataFrame(VARIED), method)(tmp_path / "in.arrow")
    assert pl.read_ipc(copy(tmp_path / "in.arrow", "out.arrow")).to_dicts() == VARIED.to_pylist()


def test_partitions(copy: Copy) -> None:
    table = pa.table({"k": ["a", "b", "a"], "v": [1, 2, 3]})
    folder = copy(table, "out", format="jsonl", compression="gzip", partition_by=["k"])
    assert sorted(duckdb.sql(f"SELECT v, k FROM '{folder}/*/*.jsonl.gz'").fetchall()) == [(1, "a"), (2, "b"), (3, "a")]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("out.json", {}),
        ("out.parquet.gz", {}),
        ("out.csv", {"compression": "gzip"}),
        ("out.csv", {"format": "jsonl"}),
        ("out.csv", {"partition_by": ["id"]}),
        ("out", {"format": "arrow", "compression": "snappy"}),
        ("out", {"partition_by": ["x"]}),
        ("out", {"partition_by": ["id"], "columns": ["id"]}),
        ("out", {"part_size": 64}),
    ],
)
def test_refusals(copy: Copy, name: str, options: dict[str, Any]) -> None:
    assert not copy(FLAT[:8], name, status=2, **options).exists()
