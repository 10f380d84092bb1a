"""The best match for each of many short texts, about half of which have no close one."""

import csv
import multiprocessing
import random
from functools import partial
from pathlib import Path
from typing import Any

from bench import corpus, tables
from bench.harness import CORES, Case, Peer

# How many queries and choices.
SIZES = {
    "ratio": (3000, 30_000),
    "levenshtein": (2000, 20_000),
    "jaro_winkler": (1000, 12_000),
    "wratio": (200, 8000),
}
# cdist fills a matrix of this many queries at a time, which is small enough for its memory to be reused.
CHUNK = 128
# These scores are simple fractions, which float32 keeps apart.
NARROW = {"ratio", "levenshtein"}


def titles(name: str) -> list[str]:
    with (corpus.data() / "dblp-acm" / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return [row["title"] for row in csv.DictReader(file, delimiter="%")]


def source(scorer: str) -> Path:
    """DBLP's titles are half of the queries and ACM's are among the choices. The rest are sentences as long."""

    def build() -> list[Any]:
        import pyarrow as pa

        draw, (query_count, choice_count) = random.Random(0), SIZES[scorer]
        others = [text for text in corpus.texts(corpus.sentences()) if len(text) <= 100 and text.isascii()]
        draw.shuffle(others)
        sides = []
        for own, count in (titles("dblp")[: query_count // 2], query_count), (titles("acm"), choice_count):
            texts = own + [others.pop() for _ in range(count - len(own))]
            draw.shuffle(texts)
            sides.append(pa.table({"id": range(count), "text": texts}))
        return sides

    return corpus.cached_parts(f"search-{scorer}", build)


def sides(source: Path) -> list[Path]:
    return sorted(source.iterdir())


def stages(scorer: str, source: Path, output: Path) -> list[dict[str, Any]]:
    queries, choices = sides(source)
    search = {"column": "text", "against": "choices", "scorer": scorer, "k": 1, "id": "id", "against_id": "id"}
    return [
        {"name": "choices", "read": {"path": choices}},
        {"read": {"path": queries}},
        {"search": search},
        {"select": {"columns": ["query_id", "doc_id", "score"]}},
        {"write": {"path": output, "compression": "snappy"}},
    ]


def function(scorer: str) -> Any:
    from rapidfuzz import distance, fuzz

    return {
        "ratio": fuzz.ratio,
        "levenshtein": distance.Levenshtein.normalized_similarity,
        "jaro_winkler": distance.JaroWinkler.normalized_similarity,
        "wratio": fuzz.WRatio,
    }[scorer]


def write(best: list[tuple[int, float]], output: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    choices, scores = zip(*best, strict=True)
    pq.write_table(pa.table({"query_id": range(len(best)), "doc_id": choices, "score": scores}), output)


def with_cdist(scorer: str, source: Path, output: Path) -> None:
    import numpy as np
    from rapidfuzz import process

    queries, choices = map(corpus.texts, sides(source))
    score, dtype = function(scorer), np.float32 if scorer in NARROW else np.float64
    best: list[int] = []
    for start in range(0, len(queries), CHUNK):
        chunk = queries[start : start + CHUNK]
        best += process.cdist(chunk, choices, scorer=score, dtype=dtype, workers=CORES).argmax(axis=1).tolist()
    write([(choice, score(query, choices[choice])) for query, choice in zip(queries, best, strict=True)], output)


def extract_part(scorer: str, choices: list[str], queries: list[str]) -> list[tuple[int, float]]:
    from rapidfuzz import process

    found = (process.extractOne(query, choices, scorer=function(scorer)) for query in queries)
    return [(choice, score) for _, score, choice in found]


def with_extract_one(scorer: str, source: Path, output: Path) -> None:
    queries, choices = map(corpus.texts, sides(source))
    size = -(-len(queries) // CORES)
    parts = [queries[start : start + size] for start in range(0, len(queries), size)]
    with multiprocessing.get_context("fork").Pool(CORES) as pool:
        write([hit for part in pool.map(partial(extract_part, scorer, choices), parts) for hit in part], output)


def peers(scorer: str) -> list[Peer]:
    ways = [partial(with_cdist, scorer), partial(with_extract_one, scorer)]
    return [Peer("rapidfuzz", ways, ["rapidfuzz", "numpy", "pyarrow.parquet"], target=2)]


CASES = [
    Case(f"search-{scorer}", partial(source, scorer), partial(stages, scorer), peers(scorer), tables.table_difference)
    for scorer in SIZES
]
