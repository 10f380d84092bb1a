"""Silhouettes of long and of short vectors, and the agreement of dedup-sized clusters with true entities."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from bench import corpus
from bench.harness import Case, Peer

POINTS, CLUSTERS, RECORDS = 20_000, 50, 1_000_000
AGREEMENT = ["adjusted_rand_score", "normalized_mutual_info_score"]


def points(length: int) -> Path:
    def build() -> Iterator[Any]:
        import numpy as np
        import pyarrow as pa

        rng = np.random.default_rng(0)
        clusters = rng.integers(CLUSTERS, size=POINTS)
        vectors = rng.standard_normal((CLUSTERS, length))[clusters] + rng.standard_normal((POINTS, length))
        vector = pa.FixedSizeListArray.from_arrays(pa.array(vectors.ravel()), length)
        yield pa.table({"vector": vector, "cluster_id": clusters})

    return corpus.cached_parts(f"silhouette-{length}", build)


def records() -> Path:
    def build() -> Iterator[Any]:
        import numpy as np
        import pyarrow as pa

        rng = np.random.default_rng(0)
        entities = rng.integers(RECORDS // 2, size=RECORDS)
        clusters = np.where(rng.random(RECORDS) < 0.9, entities, rng.integers(RECORDS, size=RECORDS))
        yield pa.table({"entity": entities, "cluster_id": clusters})

    return corpus.cached_parts("agreement", build)


def stages(options: dict[str, Any], source: Path, output: Path) -> list[dict[str, Any]]:
    return [{"read": {"path": source}}, {"evaluate": {"task": "clustering"} | options}, {"write": {"path": output}}]


def write(values: list[float], output: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.table({"value": values}), output)


def silhouette(mebibytes: int, source: Path, output: Path) -> None:
    """Small chunks of distances stay in cache, and spare the faults of the default's 1 GiB. n_jobs only slows it."""
    import pyarrow.parquet as pq
    from sklearn.metrics import silhouette_score

    table = pq.read_table(source)
    vectors = table["vector"].combine_chunks().flatten().to_numpy().reshape(len(table), -1)
    write([silhouette_score(vectors, table["cluster_id"].to_numpy(), working_memory=mebibytes)], output)


def agreement(source: Path, output: Path) -> None:
    import pyarrow.parquet as pq
    from sklearn import metrics

    columns = [column.to_numpy() for column in pq.read_table(source).columns]
    write([getattr(metrics, name)(*columns) for name in AGREEMENT], output)


def difference(ours: Path, theirs: Path) -> str | None:
    import numpy as np
    import pyarrow.parquet as pq

    left, right = (pq.read_table(path)["value"].to_numpy() for path in (ours, theirs))
    return None if left.shape == right.shape and np.allclose(left, right, rtol=0, atol=1e-9) else "differs in value"


IMPORTS = ["sklearn.metrics", "pyarrow.parquet"]
CASES = [
    *(
        Case(
            f"silhouette-{length}",
            partial(points, length),
            partial(stages, {"features": "vector", "metrics": ["silhouette_score"]}),
            [Peer("scikit-learn", [partial(silhouette, mebibytes)], IMPORTS, target=2)],
            difference,
        )
        for length, mebibytes in ((384, 30), (8, 16))
    ),
    Case(
        "cluster-agreement",
        records,
        partial(stages, {"truth": "entity", "metrics": AGREEMENT}),
        [Peer("scikit-learn", [agreement], IMPORTS, target=2)],
        difference,
    ),
]
