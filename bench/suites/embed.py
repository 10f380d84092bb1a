"""all-MiniLM-L6-v2 at up to 256 tokens. Every time includes loading the model."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from bench import corpus
from bench.harness import CORES, ROOT, Case, Peer

REFERENCE = "sentence-transformers/all-MiniLM-L6-v2"
EXPORT = "Xenova/all-MiniLM-L6-v2"
ONNX_FILE = "onnx/model.onnx"
MAX_LENGTH = 256
MIN_COSINE = 0.99999


def model_folder(name: str, download: bool = False) -> str:
    """Peers load from a folder, so that they never wait for the hub."""
    from huggingface_hub import snapshot_download

    files = ["*.json", "vocab.txt", ONNX_FILE if name == EXPORT else "model.safetensors"]
    return str(snapshot_download(name, allow_patterns=files, local_files_only=not download))


def source(texts: Callable[[], Path], rows: int) -> Path:
    import pyarrow as pa

    for name in (REFERENCE, EXPORT):
        model_folder(name, download=True)
    return corpus.cached(f"embed-{texts.__name__}-{rows}", lambda: pa.table({"text": corpus.texts(texts())[:rows]}))


def stages(source: Path, output: Path) -> list[dict[str, Any]]:
    return [
        {"read": {"path": source}},
        {"embed": {"model": EXPORT, "pooling": "mean", "normalize": True, "max_length": MAX_LENGTH}},
        {"write": {"path": output}},
    ]


def embed_file(encode: Callable[[list[str]], Any], source: Path, output: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    table = pq.read_table(source)
    vectors = encode(table["text"].to_pylist())
    column = pa.FixedSizeListArray.from_arrays(vectors.astype("float32", copy=False).ravel(), vectors.shape[1])
    pq.write_table(table.append_column("embedding", column), output, use_dictionary=False)


def transformers_default(source: Path, output: Path) -> None:
    import torch
    from sentence_transformers import SentenceTransformer

    torch.set_num_threads(CORES)
    embed_file(SentenceTransformer(model_folder(REFERENCE), device="cpu").encode, source, output)


def transformers_onnx(source: Path, output: Path) -> None:
    import onnxruntime
    from sentence_transformers import SentenceTransformer

    session = onnxruntime.SessionOptions()
    session.intra_op_num_threads = CORES
    options = {"file_name": ONNX_FILE, "provider": "CPUExecutionProvider", "session_options": session}
    # The export names no pooling, so it gets the mean.
    model = SentenceTransformer(model_folder(EXPORT), device="cpu", backend="onnx", model_kwargs=options)
    model.max_seq_length = MAX_LENGTH
    embed_file(partial(model.encode, normalize_embeddings=True), source, output)


def fastembed(source: Path, output: Path) -> None:
    import numpy as np
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    TextEmbedding.add_custom_model(EXPORT, PoolingType.MEAN, True, ModelSource(hf=EXPORT), 384, ONNX_FILE)
    model = TextEmbedding(EXPORT, threads=CORES, specific_model_path=model_folder(EXPORT))
    # The export's tokenizer.json pads every text to 128 tokens.
    model.model.tokenizer.enable_padding()
    model.model.tokenizer.enable_truncation(MAX_LENGTH)

    def encode(texts: list[str]) -> Any:
        # fastembed does not sort by length, and is much faster on batches with little padding.
        order = np.argsort([len(text) for text in texts])
        return np.stack(list(model.embed([texts[i] for i in order], batch_size=32)))[np.argsort(order)]

    embed_file(encode, source, output)


def vector_difference(ours: Path, theirs: Path) -> str | None:
    import numpy as np
    import pyarrow.parquet as pq

    left, right = (np.array(pq.read_table(path)["embedding"].to_pylist()) for path in (ours, theirs))
    if left.shape != right.shape:
        return f"shape {right.shape}, against {left.shape}"
    cosine = ((left * right).sum(axis=1) / np.linalg.norm(left, axis=1) / np.linalg.norm(right, axis=1)).min()
    return None if cosine >= MIN_COSINE else f"lowest cosine {cosine:.6f}"


FILES = ["pyarrow.dataset", "pyarrow.parquet", "pandas", "huggingface_hub._snapshot_download"]
TRANSFORMERS = [*FILES, "torch", "sentence_transformers", "transformers.models.bert.modeling_bert"]
PEERS = [
    Peer("sentence-transformers", [transformers_default], TRANSFORMERS, target=1.7),
    Peer(
        "sentence-transformers (ONNX)",
        [transformers_onnx],
        [*TRANSFORMERS, "optimum.onnxruntime.modeling"],
        target=1,
        overlay=ROOT / "bench" / "requirements-optimum.txt",
    ),
    Peer("fastembed", [fastembed], [*FILES, "fastembed", "onnxruntime"], target=1),
]
CASES = [
    Case("embed-short", partial(source, corpus.banking77, 4000), stages, PEERS, vector_difference),
    Case("embed-long", partial(source, corpus.documents, 250), stages, PEERS, vector_difference),
]
