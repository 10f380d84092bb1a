"""embed against sentence-transformers, live, on short and long public texts."""

import csv
import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from huggingface_hub import hf_hub_download
from sentence_transformers import SentenceTransformer

EXPORT = "Xenova/all-MiniLM-L6-v2"
OPTIONS = {"model": EXPORT, "pooling": "mean", "max_length": 256, "normalize": True}


@pytest.fixture(scope="module")
def reference() -> SentenceTransformer:
    return SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")


def banking77(data: Path) -> list[str]:
    texts = []
    for path in sorted((data / "banking77").glob("*.csv")):
        with path.open(encoding="utf-8", newline="") as file:
            texts += [row["text"] for row in csv.DictReader(file)]
    return texts


def long_texts(data: Path) -> list[str]:
    """Abstracts, on both sides of the length limit, and declarations in many scripts, far past it."""
    lines = max((data / "cranfield").glob("*.jsonl"), key=lambda path: path.stat().st_size).read_text().splitlines()
    declarations = [path.read_text(encoding="utf-8") for path in sorted((data / "udhr").glob("udhr*"))]
    return [json.loads(line)["text"] for line in lines[:120]] + declarations


def embed(run_job: Callable[..., Any], folder: Path, texts: list[str], *stages: dict[str, Any]) -> np.ndarray:
    pq.write_table(pa.table({"text": [*texts, None]}), folder / "in.parquet")
    run_job({"stages": [{"read": {"path": "in.parquet"}}, *stages, {"write": {"path": "out.parquet"}}]})
    table = pq.read_table(folder / "out.parquet")
    assert table["text"].to_pylist() == [*texts, None]
    assert table["embedding"].type.value_type == pa.float32()
    assert table.schema.field("embedding").metadata[b"lodepipe.dimension"] == b"384"
    assert table["embedding"][-1].as_py() is None
    return np.array(table["embedding"][:-1].to_pylist())


def assert_same(ours: np.ndarray, theirs: np.ndarray) -> None:
    assert np.allclose(np.linalg.norm(ours, axis=1), 1, atol=1e-6)
    assert (ours * theirs).sum(axis=1).min() >= 0.99999


@pytest.mark.parametrize("load", [banking77, long_texts])
def test_vectors(
    load: Callable[[Path], list[str]],
    data: Path,
    run_job: Callable[..., Any],
    tmp_path: Path,
    reference: SentenceTransformer,
) -> None:
    texts = load(data)
    assert len(texts) > 150
    assert_same(embed(run_job, tmp_path, texts, {"embed": OPTIONS}), reference.encode(texts))


def test_saved_model_needs_no_options_and_takes_token_ids(
    data: Path, run_job: Callable[..., Any], tmp_path: Path, reference: SentenceTransformer
) -> None:
    reference.save(str(tmp_path / "model"), create_model_card=False)
    shutil.copy(hf_hub_download(EXPORT, "onnx/model.onnx"), tmp_path / "model")
    texts = long_texts(data)[::10]
    stages = [{"tokenize": {"tokenizer": "model"}}, {"embed": {"model": "model", "column": "input_ids"}}]
    assert_same(embed(run_job, tmp_path, texts, *stages), reference.encode(texts))
