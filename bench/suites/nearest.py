"""The ten nearest of a million unit vectors, for each of a thousand queries."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench import corpus
from bench.harness import Case, Peer

QUERIES, PARTS, PART_ROWS, LENGTH, K = 1000, 10, 100_000, 384, 10
# NumPy scores this many rows at a time, so that their scores stay in cache.
CHUNK = 2048


def source() -> Path:
    """The first file holds the queries. Vectors lie loosely around topics, as embeddings do."""

    def build() -> Iterator[Any]:
        import numpy as np
        import pyarrow as pa

        rng = np.random.default_rng(0)
        topics = rng.standard_normal((1000, LENGTH), dtype=np.float32) / 2
        for rows in [QUERIES] + [PART_ROWS] * PARTS:
            vectors = rng.standard_normal((rows, LENGTH), dtype=np.float32)
            vectors += topics[rng.integers(len(topics), size=rows)]
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
            yield pa.table({"embedding": pa.FixedSizeListArray.from_arrays(pa.array(vectors.ravel()), LENGTH)})

    return corpus.cached_parts("nearest", build)


def stages(source: Path, output: Path) -> list[dict[str, Any]]:
    queries, *docs = sorted(source.iterdir())
    return [
        {"name": "docs", "read": {"path": docs}},
        {"read": {"path": queries}},
        {"search": {"against": "docs", "scorer": "cosine", "k": K}},
        {"write": {"path": output, "compression": "snappy"}},
    ]


def matrices(source: Path) -> Iterator[Any]:
    """The queries, and then the rest in pieces."""
    import pyarrow.parquet as pq

    for path in sorted(source.iterdir()):
        for batch in pq.ParquetFile(path).iter_batches(8 * CHUNK):
            yield batch["embedding"].flatten().to_numpy().reshape(-1, LENGTH)


def write(scores: Any, docs: Any, output: Path) -> None:
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    columns = {"query_id": np.repeat(np.arange(QUERIES), K), "doc_id": docs.ravel(), "score": scores.ravel()}
    pq.write_table(pa.table(columns), output)


def with_faiss(source: Path, output: Path) -> None:
    """An index for each piece spares the memory of one for all."""
    import faiss

    pieces = matrices(source)
    queries, index, best, start = next(pieces), faiss.IndexFlatIP(LENGTH), faiss.ResultHeap(QUERIES, K, True), 0
    for piece in pieces:
        index.reset()
        index.add(piece)
        scores, docs = index.search(queries, K)
        best.add_result(scores, docs + start)
        start += len(piece)
    best.finalize()
    write(best.D, best.I, output)


def with_numpy(source: Path, output: Path) -> None:
    """Only the queries whose tenth score is beaten in a chunk are ranked again."""
    import numpy as np

    pieces = matrices(source)
    queries, start = next(pieces), 0
    best, docs = np.full((QUERIES, K), -np.inf, np.float32), np.zeros((QUERIES, K), np.int64)
    for chunk in (piece[at : at + CHUNK] for piece in pieces for at in range(0, len(piece), CHUNK)):
        scores = queries @ chunk.T
        beaten = np.flatnonzero(scores.max(axis=1) > best[:, -1])
        top = np.argpartition(scores[beaten], -K, axis=1)[:, -K:]
        merged = np.hstack([best[beaten], scores[beaten[:, None], top]])
        order = np.argsort(-merged, axis=1, kind="stable")[:, :K]
        best[beaten] = np.take_along_axis(merged, order, axis=1)
        docs[beaten] = np.take_along_axis(np.hstack([docs[beaten], top + start]), order, axis=1)
        start += len(chunk)
    write(best, docs, output)


def difference(ours: Path, theirs: Path) -> str | None:
    """The peers score in float32, which may swap near ties, so the scores are compared rank by rank."""
    import numpy as np
    import pyarrow.parquet as pq

    left, right = (pq.read_table(path)["score"].to_numpy() for path in (ours, theirs))
    return None if left.shape == right.shape and np.allclose(left, right, rtol=0, atol=1e-6) else "differs in score"


PEERS = [
    Peer("faiss", [with_faiss], ["faiss", "pyarrow.parquet"], target=2),
    Peer("numpy", [with_numpy], ["numpy", "pyarrow.parquet"], target=2),
]
CASES = [Case("nearest", source, stages, PEERS, difference)]
