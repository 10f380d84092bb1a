"""Reranking Cranfield abstracts with ms-marco-MiniLM-L6-v2. Every time includes loading the model."""

import json
from pathlib import Path
from typing import Any

from bench import corpus
from bench.harness import CORES, WORK, Case, Peer

MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
# Everyone loads from a folder, so that nobody waits for the hub.
FOLDER = WORK / "models" / Path(MODEL).name
ROWS = 100
# The scores are logits, from about -12 to 12.
TOLERANCE = 0.01


def source() -> Path:
    import pyarrow as pa
    from huggingface_hub import snapshot_download

    def texts(name: str) -> list[str]:
        lines = (corpus.data() / "cranfield" / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
        return [json.loads(line)["text"] for line in lines[:ROWS]]

    snapshot_download(MODEL, allow_patterns=["*.json", "vocab.txt", "model.safetensors"], local_dir=FOLDER)
    return corpus.cached(f"predict-{ROWS}", lambda: pa.table({"query": texts("queries"), "text": texts("corpus")}))


def stages(source: Path, output: Path) -> list[dict[str, Any]]:
    return [
        {"read": {"path": source}},
        {"predict": {"model": FOLDER, "column": "query", "pair": "text"}},
        {"write": {"path": output}},
    ]


def cross_encoder(source: Path, output: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq
    import torch
    from sentence_transformers import CrossEncoder

    torch.set_num_threads(CORES)
    table = pq.read_table(source)
    pairs = list(zip(table["query"].to_pylist(), table["text"].to_pylist(), strict=True))
    # Small batches have little padding.
    scores = CrossEncoder(str(FOLDER), device="cpu").predict(pairs, batch_size=4)
    pq.write_table(table.append_column("score", pa.array(scores)), output)


def score_difference(ours: Path, theirs: Path) -> str | None:
    import pyarrow.parquet as pq

    left, right = (pq.read_table(path)["score"].to_numpy() for path in (ours, theirs))
    worst = abs(left - right).max()
    return None if worst <= TOLERANCE else f"scores differ by up to {worst:.4f}"


IMPORTS = ["pyarrow.dataset", "pyarrow.parquet", "pandas", "huggingface_hub._snapshot_download", "torch"]
IMPORTS += ["sentence_transformers", "transformers.models.bert.modeling_bert"]
PEERS = [Peer("sentence-transformers", [cross_encoder], IMPORTS)]
CASES = [Case("predict-rerank", source, stages, PEERS, score_difference)]
