"""The default retrieval metrics of 5 million search results."""

from pathlib import Path
from typing import Any

from bench import corpus
from bench.harness import Case, Peer
from bench.suites.evaluate_regression import difference

QUERIES, DEPTH, JUDGED = 50_000, 100, 10
MEASURES = {
    "ndcg@10": "ndcg_cut_10",
    "map": "map",
    "mrr": "recip_rank",
    "recall@100": "recall_100",
    "precision@5": "P_5",
}


def source() -> Path:
    def build() -> list[Any]:
        import numpy as np
        import pyarrow as pa

        draw = np.random.default_rng(0)
        docs = draw.permuted(draw.integers(1, 10_000, (QUERIES, 2 * DEPTH)).cumsum(axis=1), axis=1)

        def pairs(ids: Any, **values: Any) -> Any:
            queries = np.arange(QUERIES).repeat(ids.shape[1])
            texts = {"query_id": pa.array(queries).cast("string"), "doc_id": pa.array(ids.ravel()).cast("string")}
            return pa.table(texts | values)

        return [
            pairs(draw.permuted(docs, axis=1)[:, :JUDGED], relevance=draw.integers(0, 4, QUERIES * JUDGED)),
            pairs(docs[:, :DEPTH], score=np.sort(draw.random((QUERIES, DEPTH)))[:, ::-1].ravel()),
        ]

    return corpus.cached_parts("evaluate-retrieval", build)


def stages(source: Path, output: Path) -> list[dict[str, Any]]:
    qrels, results = sorted(source.iterdir())
    return [
        {"name": "qrels", "read": {"path": qrels}},
        {"read": {"path": results}},
        {"evaluate": {"task": "retrieval", "judgements": "qrels", "metrics": list(MEASURES)}},
        {"write": {"path": output}},
    ]


def nested(path: Path) -> dict[str, dict[str, Any]]:
    """Relies on each query's rows being together, which is quicker than a loop over the rows."""
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    queries, *others = pq.read_table(path).columns
    runs = pc.run_end_encode(queries.combine_chunks())
    docs, values = (column.to_numpy().tolist() for column in others)
    ends = runs.run_ends.to_pylist()
    spans = zip(runs.values.to_pylist(), [0, *ends], ends, strict=False)
    return {query: dict(zip(docs[start:end], values[start:end], strict=True)) for query, start, end in spans}


def with_pytrec_eval(source: Path, output: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq
    import pytrec_eval

    qrels, results = map(nested, sorted(source.iterdir()))
    found = pytrec_eval.RelevanceEvaluator(qrels, set(MEASURES.values())).evaluate(results).values()
    means = [sum(query[name] for query in found) / len(qrels) for name in MEASURES.values()]
    pq.write_table(pa.table({"metric": list(MEASURES), "value": means}), output)


IMPORTS = ["pytrec_eval", "pyarrow.compute", "pyarrow.parquet", "pyarrow.dataset", "pandas"]
CASES = [Case("evaluate-retrieval", source, stages, [Peer("pytrec_eval", [with_pytrec_eval], IMPORTS, 2)], difference)]
