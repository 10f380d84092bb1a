"""Joins, groups and ranks 1.5 million rows. Peers keep the order of rows that lodepipe does."""

from functools import partial
from pathlib import Path
from typing import Any

from bench import corpus, harness, tables
from bench.harness import Case, Peer

ROWS = 1_500_000
# Each key column, and how many values it has. The right side of a join has nine in ten of them.
KEYS = {"shop": 1_000, "customer": 500_000}


def right_path(key: str) -> Path:
    return harness.WORK / "inputs" / f"tables-{key}.parquet"


def named(prefix: str, numbers: Any) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "-")


def keyed(key: str, numbers: Any) -> Any:
    return named(key, numbers) if key == "shop" else numbers


def right_table(key: str) -> Any:
    import numpy as np
    import pyarrow as pa

    numbers = np.random.default_rng(1).permutation(KEYS[key])[: KEYS[key] * 9 // 10]
    return pa.table({key: keyed(key, numbers), "name": named("name", numbers), "since": numbers % 7_000})


def left_table() -> Any:
    import numpy as np
    import pyarrow as pa

    random = np.random.default_rng(0)
    keys = {key: keyed(key, random.integers(count, size=ROWS)) for key, count in KEYS.items()}
    # Quarters add up exactly in any order, so the peers' plain sums equal lodepipe's exact ones.
    amounts = {"amount": random.integers(400_000, size=ROWS) / 4, "items": random.integers(1, 20, size=ROWS)}
    return pa.table({"id": np.arange(ROWS), **keys, **amounts})


def source() -> Path:
    for key in KEYS:
        corpus.cached(right_path(key).stem, partial(right_table, key))
    return corpus.cached("tables", left_table)


def job(stage: dict[str, Any], source: Path, output: Path) -> list[dict[str, Any]]:
    right = [{"read": {"path": right_path(stage["join"]["on"])}, "name": "right"}] if "join" in stage else []
    return [*right, {"read": {"path": source}}, stage, {"write": {"path": output, "compression": "snappy"}}]


def with_polars(kind: str, key: str, source: Path, output: Path) -> None:
    import polars as pl

    rows, amount = pl.scan_parquet(source), pl.col("amount")
    if kind == "join":
        rows = rows.join(pl.scan_parquet(right_path(key)), on=key, maintain_order="left")
    elif kind == "group":
        rows = rows.group_by(key, maintain_order=True).agg(
            n=pl.len(), total=amount.sum(), items=pl.col("items").sum(), largest=amount.max()
        )
    else:
        rows = rows.with_columns(rank=amount.rank("ordinal", descending=True).over(key)).filter(pl.col("rank") <= 2)
    rows.sink_parquet(output, compression="snappy")


def case(name: str, kind: str, key: str) -> Case:
    aggregate = {"n": "count", "total": {"sum": "amount"}, "items": {"sum": "items"}, "largest": {"max": "amount"}}
    choices: dict[str, tuple[dict[str, Any], str]] = {
        "join": ({"with": "right", "on": key}, f"FROM source JOIN '{right_path(key)}' USING ({key}) ORDER BY id"),
        "group": (
            {"by": key, "aggregate": aggregate},
            f"SELECT {key}, count(*) n, sum(amount) total, sum(items)::BIGINT items, max(amount) largest "
            f"FROM source GROUP BY {key} ORDER BY min(id)",
        ),
        "rank": (
            {"by": key, "order": [{"column": "amount", "order": "desc"}], "k": 2},
            f"SELECT *, row_number() OVER (PARTITION BY {key} ORDER BY amount DESC, id) rank "
            "FROM source QUALIFY rank <= 2 ORDER BY id",
        ),
    }
    options, query = choices[kind]
    peers = [
        Peer("DuckDB", [partial(tables.copy_with_duckdb, query)], ["duckdb"], forks=True),
        Peer("Polars", [partial(with_polars, kind, key)], ["polars"]),
    ]
    return Case(name, source, partial(job, {kind: options}), peers, tables.table_difference)


CASES = [
    case("join-small", "join", "shop"),
    case("join-large", "join", "customer"),
    case("group-few", "group", "shop"),
    case("group-many", "group", "customer"),
    case("rank", "rank", "customer"),
]
