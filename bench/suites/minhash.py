"""Near-duplicate removal at 0.8. About a fifth of the rows should go: edited copies, and the corpus's own.

Outputs are graded against every pair's exact similarity. A removal is false if no kept row reaches the threshold
with it. Some peers do not keep a group's first row, so recall counts what is left: 1 less the rows that an exact pass
would remove from the output, over those it removes from the input. The slow peers run on the small inputs only.
"""

import random
import sys
from functools import partial
from pathlib import Path
from typing import Any

from bench import corpus, minhash_peers, tables
from bench.harness import ROOT, Case, Peer
from bench.minhash_peers import THRESHOLD

OVERLAY = ROOT / "bench" / "requirements-minhash.txt"
MIN_RECALL = 0.99
# datatrove gives a file to each task.
FILES = 8
# The share of texts that get an edited copy. More of the short copies fall below the threshold.
COPIED = {"long": 0.2, "short": 0.36}


def edited(text: str, draw: random.Random) -> str:
    """Adds a word at the end, and replaces up to one word in 50. Some copies fall just short of the threshold."""
    words = text.split(" ")
    for _ in range(int(len(words) * draw.random() / 50)):
        words[draw.randrange(len(words))] = draw.choice(words)
    return " ".join([*words, draw.choice(words)])


def source(length: str, megabytes: int) -> Path:
    def build() -> list[Any]:
        import pyarrow as pa

        draw, found, room = random.Random(0), [], megabytes * 10**6
        for text in corpus.texts(tables.LENGTHS[length]()):
            if room <= 0:
                break
            rows = [text, edited(text, draw)] if draw.random() < COPIED[length] else [text]
            room -= sum(len(row.encode()) for row in rows)
            found += rows
        draw.shuffle(found)
        table = pa.table({"id": range(len(found)), "text": found})
        return list(map(pa.table, table.to_batches(-(-len(found) // FILES))))

    return corpus.cached_parts(f"minhash-{length}-{megabytes}", build)


def reference() -> Any:
    sys.path.append(str(ROOT / "oracles"))
    import overlaps

    return overlaps


def exact_pairs(source: Path) -> list[tuple[int, int]]:
    """Every pair of a row and an earlier one that reaches the threshold."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    def build() -> Any:
        rows, earlier = zip(*reference().jaccard(corpus.texts(source), THRESHOLD), strict=True)
        return pa.table({"row": rows, "earlier": earlier})

    return list(zip(*pq.read_table(corpus.cached(f"{source.name}-pairs", build)).to_pydict().values(), strict=True))


def grade(source: Path, output: Path) -> tuple[str, bool]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    streams = [pa.ipc.open_stream(file).read_all() for file in output.glob("*.arrow")]
    table = pa.concat_tables(streams) if streams else pq.read_table(output, columns=["id"])
    kept = set(table["id"].cast(pa.int64()).to_pylist())
    rows = len(pq.read_table(source, columns=["id"]))
    removed, pairs, greedy = set(range(rows)) - kept, exact_pairs(source), reference().greedy
    false = removed - {row for pair in pairs for row, other in (pair, pair[::-1]) if other in kept}
    recall = 1 - len(greedy(filter(kept.issuperset, pairs))) / len(greedy(pairs))
    result = f"removes {len(removed):,} of {rows:,}, {len(false):,} falsely; recall {recall:.1%}"
    return result, not false and recall >= MIN_RECALL


def stages(source: Path, output: Path) -> list[dict[str, Any]]:
    return [
        {"read": {"path": source}},
        {"dedup": {"column": "text", "id": "id", "method": "minhash", "threshold": THRESHOLD}},
        {"write": {"path": output, "compression": "snappy"}},
    ]


def peer(name: str, way: Any, imports: list[str], target: float) -> Peer:
    return Peer(name, [way], [*imports, "pyarrow.parquet", "pyarrow.dataset"], target, OVERLAY, exact=False)


RENSA = [
    peer(name, partial(minhash_peers.with_rensa, words), ["rensa", "polars", "numpy.random", "pandas"], 2)
    for name, words in [("rensa", minhash_peers.regex_words), ("rensa split at spaces", minhash_peers.spaced_words)]
]
DATATROVE = ["datatrove.executor", *(f"datatrove.pipeline.{part}" for part in ("dedup", "readers", "writers"))]
SLOW = [
    peer("datasketch", minhash_peers.with_datasketch, ["datasketch", "xxhash"], 10),
    peer("datatrove", minhash_peers.with_datatrove, DATATROVE, 10),
    peer("text-dedup", minhash_peers.with_text_dedup, ["text_dedup.minhash"], 10),
]
CASES = [
    Case(f"minhash-{length}-{megabytes}MB", partial(source, length, megabytes), stages, peers, grade=grade)
    for length, megabytes, peers in [
        ("long", 25, RENSA + SLOW),
        ("short", 6, RENSA + SLOW),
        ("long", 100, RENSA),
        ("short", 50, RENSA),
    ]
]
