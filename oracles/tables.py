"""Freezes DuckDB's joins, groups and ranks of seeded tables, with the row order that lodepipe promises."""

import math
import random
from typing import Any

import duckdb
import pyarrow as pa
from freezing import freeze

# Text columns that an ordering or a sum reads as numbers or dates.
AMOUNT = "cast(nullif(amount, '') as double)"
DAY = "strptime(nullif(day, ''), '%d/%m/%Y')"
NAMED = "l.name = r.name and trim(l.name) <> ''"
PAIRS = "select l.*, r.label from l {} join r on {} order by l.id, r.label"
RANKED = "select *, row_number() over (partition by {} order by {}, id) as rank from l"
BEST = RANKED.format("name", "score desc nulls last")
QUERIES = {
    "inner": PAIRS.format("inner", "l.key = r.ref"),
    "inner.removed": "select l.* from l anti join r on l.key = r.ref order by id",
    "left": PAIRS.format("left", f"{NAMED} and l.key = r.ref"),
    "anti": f"select l.* from l anti join r on {NAMED} order by id",
    "anti.removed": f"select l.* from l semi join r on {NAMED} order by id",
    "text_to_integer": PAIRS.format("inner", "l.name = cast(r.ref as varchar)"),
    "group": f"""select name, key, count(*) as n, count(score) as scored, count(distinct score) as kinds,
        cast(sum(id) as bigint) as ids, list(score) filter (score is not null) as total, avg({AMOUNT}) as mean,
        arg_min(amount, ({AMOUNT}, id)) filter (amount <> '') as least,
        first(day order by {DAY} desc, id) filter (day <> '') as latest, max(score) as best,
        first(score order by id) filter (score is not null) as first,
        last(score order by id) filter (score is not null) as last, list(score order by id) as scores,
        string_agg(nullif(amount, ''), ' ' order by id) as amounts from l group by name, l.key order by min(id)""",
    "whole": "select count(*) n, count(distinct key) as keys, list(score) filter (score is not null) as total from l",
    "top": f"from ({BEST}) where rank <= 3 order by id",
    "top.removed": f"select * exclude rank from ({BEST}) where rank > 3 order by id",
    "sorted": f"from ({BEST}) where rank <= 3 order by first(id) over (partition by name order by rank), rank",
    "text_order": RANKED.format("true", f"{DAY} desc nulls last, {AMOUNT} nulls last") + " order by id",
}


def tables() -> dict[str, list[dict[str, Any]]]:
    rng = random.Random(3)
    names = [None, "", " ", "7", "007", "1", "ä", "a", "A", "b"]
    scores = [None, 0.1, 0.2, 0.3, -1e16, 1e16, 2.5, -7.0]
    left = [
        {
            "id": row,
            "key": rng.choice([None, 1, 1, 1, 2, 3, 7]),
            "name": rng.choice(names),
            "score": rng.choice(scores),
            "amount": rng.choice([None, "", "9", "10", "-3", "2.5", "1e2"]),
            "day": rng.choice([None, "", "01/02/2024", "02/01/2024", "13/01/2024", "5/6/2023"]),
        }
        for row in range(90)
    ]
    right = [
        {"ref": rng.choice([None, 1, 1, 2, 7, 9]), "name": rng.choice(names[:-2]), "label": f"r{row:02}"}
        for row in range(20)
    ]
    return {"l": left, "r": right}


def main() -> None:
    frozen = tables()
    database = duckdb.connect()
    for name, rows in frozen.items():
        database.register(name, pa.Table.from_pylist(rows))
    for name, query in QUERIES.items():
        result = database.execute(query)
        columns = [column[0] for column in result.description]
        frozen[name] = [dict(zip(columns, row, strict=True)) for row in result.fetchall()]
    # DuckDB's float sums depend on the order of their terms.
    for row in frozen["group"] + frozen["whole"]:
        row["total"] = math.fsum(row["total"]) if row["total"] else None
    freeze("tables", "answers.json", frozen)


if __name__ == "__main__":
    main()
