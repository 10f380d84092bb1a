"""Freezes small Parquet files from common writers, each beside the table that pyarrow reads from it."""

import base64
import datetime
import decimal
import random
import shutil
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

FROZEN = Path(__file__).parent / "frozen" / "parquet_read"
ROWS = 60
WORDS = ["", "ore", "lode", "a vein of silver " * 6, "naïve", "鉱脈", "⛏️"]


def plain_type(t: Any) -> Any:
    """Returns the layout that the engine uses for a type."""
    if isinstance(t, pa.BaseExtensionType):
        return plain_type(t.storage_type)
    if pa.types.is_dictionary(t):
        return plain_type(t.value_type)
    if t in (pa.large_string(), pa.string_view()):
        return pa.string()
    if t in (pa.large_binary(), pa.binary_view()):
        return pa.binary()
    if pa.types.is_map(t):
        return pa.map_(plain_field(t.key_field), plain_field(t.item_field))
    if pa.types.is_fixed_size_list(t):
        return pa.list_(plain_field(t.value_field), t.list_size)
    if pa.types.is_list(t) or pa.types.is_large_list(t):
        return pa.list_(plain_field(t.value_field))
    if pa.types.is_struct(t):
        return pa.struct([plain_field(field) for field in t])
    return t


def plain_field(field: Any) -> Any:
    return field.with_type(plain_type(field.type))


def freeze(table: Any, path: Path) -> None:
    """Writes the table with plain types, and its own schema in the metadata."""
    declared = base64.b64encode(table.schema.remove_metadata().serialize())
    schema = pa.schema([plain_field(field) for field in table.schema], {"declared": declared})
    with pa.ipc.new_stream(path, schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write_table(table.cast(schema).combine_chunks())


def sample() -> Any:
    """Returns columns that every writer takes, with nulls at every depth."""
    rng = random.Random(2)

    def maybe(make: Callable[[], Any]) -> Any:
        return None if rng.random() < 0.2 else make()

    def several(make: Callable[[], Any]) -> list[Any]:
        return [maybe(make) for _ in range(rng.randrange(4))]

    def word() -> str:
        return rng.choice(WORDS)

    def number() -> int:
        return rng.randrange(-100, 100)

    def record() -> dict[str, Any]:
        return {"n": maybe(number), "tags": maybe(lambda: several(word))}

    makers: dict[str, tuple[Any, Callable[[], Any]]] = {
        "text": (pa.string(), word),
        "large": (pa.large_string(), word),
        "category": (pa.dictionary(pa.int32(), pa.string()), word),
        "blob": (pa.binary(), lambda: rng.randbytes(rng.randrange(5))),
        "flag": (pa.bool_(), lambda: rng.random() < 0.5),
        "i8": (pa.int8(), number),
        "u16": (pa.uint16(), lambda: rng.randrange(2**16)),
        "i32": (pa.int32(), number),
        "u64": (pa.uint64(), lambda: rng.randrange(2**64)),
        "f32": (pa.float32(), rng.random),
        "f64": (pa.float64(), rng.random),
        "price": (pa.decimal128(7, 2), lambda: decimal.Decimal(number()) / 4),
        "total": (pa.decimal128(28, 2), lambda: decimal.Decimal(number() * 10**22)),
        "day": (pa.date32(), number),
        "time": (pa.time64("us"), lambda: datetime.time(rng.randrange(24), 30)),
        "local": (pa.timestamp("ns"), lambda: number() * 10**16),
        "zoned": (pa.timestamp("us", "Europe/Oslo"), lambda: number() * 10**13),
        "took": (pa.duration("ms"), lambda: rng.randrange(10**6)),
        "grid": (pa.list_(pa.list_(pa.int32())), lambda: several(lambda: several(number))),
        "record": (pa.struct({"n": pa.int64(), "tags": pa.list_(pa.string())}), record),
        "records": (
            pa.large_list(pa.struct({"n": pa.int64(), "tags": pa.list_(pa.string())})),
            lambda: several(record),
        ),
        "counts": (pa.map_(pa.string(), pa.int64()), lambda: {word(): maybe(number) for _ in range(rng.randrange(3))}),
    }
    columns = {name: pa.array([maybe(make) for _ in range(ROWS)], t) for name, (t, make) in makers.items()}
    columns["vector"] = pa.array([[rng.random() for _ in range(3)] for _ in range(ROWS)], pa.list_(pa.float32(), 3))
    columns["ids"] = pa.array([[[row] * (1 + row % 3)] * (1 + row % 2) for row in range(ROWS)])
    return pa.table(columns)


def rare() -> Any:
    """Returns types that only pyarrow writes."""
    columns = {
        "half": pa.array(np.array([0.5, -2, np.inf], np.float16)),
        "wide": pa.array([decimal.Decimal(-(10**50)), None, decimal.Decimal(7)], pa.decimal256(60, 3)),
        "narrow": pa.array([decimal.Decimal(-1), None, decimal.Decimal(7)], pa.decimal256(5, 1)),
        "nothing": pa.nulls(3),
        "empties": pa.array([[], None, [None]], pa.list_(pa.null())),
        "code": pa.array([b"abc", None, b"xyz"], pa.binary(3)),
        "view": pa.array(["a", None, WORDS[3]], pa.string_view()),
        "seconds": pa.array([1, None, -1], pa.timestamp("s", "+05:30")),
        "clock": pa.array([1, None, 2], pa.time32("s")),
        "date": pa.array([0, None, 86_400_000], pa.date64()),
        "uuid": pa.array([uuid.UUID(int=n).bytes for n in range(3)], pa.uuid()),
        "json": pa.array(["{}", None, "[1]"], pa.json_()),
        "point": pa.array([{"x": 1}, None, {"x": 2}], pa.struct([pa.field("x", pa.int32(), nullable=False)])),
    }
    described = pa.field("id", pa.int64(), nullable=False, metadata={"unit": "row"})
    return pa.table(columns).append_column(described, pa.array([1, 2, 3]))


def main() -> None:
    shutil.rmtree(FROZEN, ignore_errors=True)
    FROZEN.mkdir(parents=True)
    table = sample()
    pq.write_table(table, FROZEN / "pyarrow.parquet")
    pq.write_table(rare(), FROZEN / "rare.parquet")
    pq.write_table(table.slice(0, 0).select(["text", "grid"]), FROZEN / "empty.parquet")
    table.drop_columns(["counts"]).to_pandas().to_parquet(FROZEN / "pandas.parquet")
    pl.DataFrame(table).write_parquet(FROZEN / "polars.parquet")
    duckdb.from_arrow(table).write_parquet(str(FROZEN / "duckdb.parquet"))

    few = table.select(["text", "large", "flag", "i32", "u64", "f32", "price", "total", "local", "records", "ids"])
    paged = {"data_page_size": 1, "write_batch_size": 7, "row_group_size": 40, "write_statistics": False}
    encodings = {
        "text": "DELTA_BYTE_ARRAY",
        "large": "DELTA_LENGTH_BYTE_ARRAY",
        "flag": "RLE",
        "i32": "DELTA_BINARY_PACKED",
        "u64": "DELTA_BINARY_PACKED",
        "f32": "BYTE_STREAM_SPLIT",
        "total": "DELTA_BYTE_ARRAY",
    }
    variants: dict[str, dict[str, Any]] = {
        "checksums": {"compression": "zstd", "write_page_checksum": True, "dictionary_pagesize_limit": 16},
        "encodings": {"compression": "none", "use_dictionary": False, "column_encoding": encodings},
        "v2": {"compression": "lz4", "data_page_version": "2.0", "store_decimal_as_integer": True},
        "int96": {"compression": "gzip", "use_deprecated_int96_timestamps": True, "store_schema": False},
        "lists": {"compression": "brotli", "use_compliant_nested_type": False, "use_dictionary": False},
    }
    for name, options in variants.items():
        pq.write_table(few, FROZEN / f"{name}.parquet", **paged, **options)
    for path in sorted(FROZEN.glob("*.parquet")):
        freeze(pq.read_table(path), path.with_suffix(".arrows"))

    # pyarrow writes a fixed-size list with nulls, but cannot read it back.
    holes = pa.table({"vector": pa.array([None, [1, 2], None, [None, 4], [5, 6]], pa.list_(pa.float32(), 2))})
    pq.write_table(holes, FROZEN / "holes.parquet")
    freeze(holes, FROZEN / "holes.arrows")


if __name__ == "__main__":
    main()
