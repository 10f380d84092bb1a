"""Parquet and Arrow files pass through with the values and types that pyarrow reads."""

import datetime as dt
import json
import subprocess
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

Copy = Callable[..., Path]


@pytest.fixture
def copy(run_job: Callable[..., object], tmp_path: Path) -> Copy:
    def run(path: Path, **options: object) -> Path:
        output = tmp_path / f"{path.name}.out.parquet"
        run_job({"stages": [{"read": {"path": path, **options}}, {"write": {"path": output}}]})
        return output

    return run


def same(got: pa.Table, want: pa.Table) -> bool:
    """Whether types and values are equal. Table.equals takes a NaN as unequal to itself."""
    return bool(
        got.schema.equals(want.schema) and (got.equals(want) or repr(got.to_pylist()) == repr(want.to_pylist()))
    )


def test_parquet_testing(lodepipe: Path, data: Path, tmp_path: Path) -> None:
    paths = sorted((data / "parquet-testing").rglob("*.parquet"))
    assert len(paths) == 70
    refused, misread = {}, []
    for path in paths:
        job, output = tmp_path / "job.yaml", tmp_path / path.name
        job.write_text(json.dumps({"stages": [{"read": {"path": str(path)}}, {"write": {"path": str(output)}}]}))
        done = subprocess.run([lodepipe, "run", job], capture_output=True, encoding="utf-8")
        assert "panic" not in done.stderr, done.stderr
        if done.returncode:
            refused[path.name] = done.stderr
        elif not same(pq.read_table(output), pq.read_table(path)):
            misread.append(path.name)
    print(f"{len(paths) - len(refused) - len(misread)} equal; refused: {refused}")
    assert not misread
    assert len(refused) <= 5, refused


def test_encrypted(run_job: Callable[..., subprocess.CompletedProcess[str]], data: Path) -> None:
    paths = list((data / "parquet-testing").glob("*.encrypted"))
    assert paths
    for path in paths:
        done = run_job({"stages": [{"read": {"path": path, "format": "parquet"}}, {"write": {"path": "o"}}]}, status=1)
        assert "encrypt" in done.stderr.replace(path.name, "")


TABLE = pa.table(
    {
        "category": pa.array(["a", None, "a"]).dictionary_encode(),
        "large": pa.array(["x", "", None], pa.large_string()),
        "zoned": pa.array([0, None, 1_700_000_000_000_001], pa.timestamp("us", "Europe/Paris")),
        "day": [dt.date(2024, 2, 29), None, dt.date(1900, 1, 1)],
        "price": pa.array([Decimal("1.50"), None, Decimal("-0.01")], pa.decimal128(12, 2)),
        "map": pa.array([[("k", 1)], None, []], pa.map_(pa.string(), pa.int64())),
        "struct": [{"n": 1, "tags": ["a"]}, None, {"n": None, "tags": []}],
        "bytes": [b"\xff", None, b""],
    }
)
WRITERS: dict[str, Callable[[Path], object]] = {
    "pyarrow": lambda path: pq.write_table(TABLE, path),
    "pandas": lambda path: TABLE.drop_columns("map").to_pandas().to_parquet(path),
    "polars": lambda path: pl.DataFrame(TABLE).write_parquet(path),
    "duckdb": lambda path: duckdb.from_arrow(TABLE).write_parquet(str(path)),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_default_writers(copy: Copy, tmp_path: Path, writer: str) -> None:
    path = tmp_path / "in.parquet"
    WRITERS[writer](path)
    got, want = pq.read_table(copy(path)), pq.read_table(path)
    assert got.schema.types == want.schema.types
    assert got.to_pylist() == want.to_pylist()


def test_partitions_and_drift(copy: Copy, tmp_path: Path) -> None:
    table = pa.table({"n": pa.array([1, 2, 3], pa.int32()), "key": ["a/b c", None, "é=%"]})
    pq.write_to_dataset(table, tmp_path / "set", partition_cols=["key"])
    pq.write_table(pa.table({"N": [2**40]}), tmp_path / "set/late.parquet")
    got = pq.read_table(copy(tmp_path / "set"))
    assert got.sort_by("n").to_pylist() == [*table.to_pylist(), {"n": 2**40, "key": None}]


def test_saved_dataset(copy: Copy, tmp_path: Path) -> None:
    folder, table = tmp_path / "saved", pa.table({"text": ["a", "b"]})
    folder.mkdir()
    for name in ["data-00000-of-00001.arrow", "cache-0f3a.arrow"]:
        with pa.ipc.new_stream(folder / name, table.schema) as stream:
            stream.write_table(table)
    for name in ["dataset_info.json", "state.json"]:
        (folder / name).write_text("{\n}")
    assert pq.read_table(copy(folder)).to_pylist() == table.to_pylist()


def test_rejected_row_number(run_job: Callable[..., object], tmp_path: Path) -> None:
    cells = ["1"] * 3_000_000
    cells[2_900_000] = "x"
    pq.write_table(
        pa.table({"n": cells, "pad": pa.repeat("p" * 9, len(cells))}), tmp_path / "in.parquet", use_dictionary=False
    )
    read = {"path": "in.parquet", "types": {"n": "int64"}, "on_error": "reject"}
    run_job({"stages": [{"read": read}, {"from": "read.rejected", "write": {"path": "bad.parquet"}}]})
    (row,) = pq.read_table(tmp_path / "bad.parquet").to_pylist()
    assert (row["line"], json.loads(row["text"])) == (2_900_001, {"n": "x", "pad": "p" * 9})


def test_column_over_2_gib(copy: Copy, tmp_path: Path) -> None:
    path, rows, size = tmp_path / "large.parquet", 2200, 1 << 20
    chunk = pa.array(["x" * size] * 10)
    pq.write_table(pa.table({"text": pa.chunked_array([chunk] * (rows // 10))}), path, compression="zstd")
    assert pq.read_metadata(path).num_row_groups == 1
    batches = pq.ParquetFile(copy(path)).iter_batches(16)
    assert sum(pc.sum(pc.binary_length(batch["text"])).as_py() for batch in batches) == rows * size
