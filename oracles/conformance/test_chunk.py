"""chunk's promises, checked with Python's slicing and `tokenizers` on a book, many scripts and texts with no gaps."""

from collections.abc import Callable
from itertools import groupby
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer


@pytest.mark.parametrize(
    ("model", "limit", "options"),
    [
        ("sentence-transformers/all-MiniLM-L6-v2", 256, {}),
        ("intfloat/e5-small-v2", 512, {"prompt": "passage: ", "prefix_column": "title", "overlap": 50}),
        ("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", 128, {"overlap": 16}),
        ("FacebookAI/roberta-base", 40, {"max_tokens": 40, "prefix_column": "title", "overlap": 8}),
    ],
)
def test_chunks_fit_and_lose_nothing(
    model: str, limit: int, options: dict[str, Any], data: Path, run_job: Callable[..., Any], tmp_path: Path
) -> None:
    paths = [*sorted((data / "udhr").glob("udhr*")), min((data / "books").glob("*.txt"))]
    texts = [path.read_bytes().decode()[:60_000] for path in paths] + ["a" * 20_000, "👩‍👩‍👧" * 500, "語" * 3000, ""]
    titles = [f"Title {i}" for i in range(len(texts))]
    pq.write_table(pa.table({"title": titles, "text": texts}), tmp_path / "in.parquet")
    stage = {"chunk": {"model": model, **options}}
    run_job({"stages": [{"read": {"path": "in.parquet"}}, stage, {"write": {"path": "out.parquet"}}]})
    rows = pq.read_table(tmp_path / "out.parquet").to_pylist()

    tokenizer = Tokenizer.from_file(hf_hub_download(model, "tokenizer.json"))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    lengths = [len(e.ids) for e in tokenizer.encode_batch([options.get("prompt", "") + row["text"] for row in rows])]
    assert max(lengths) == limit
    assert sum(lengths) > len(lengths) * limit / 2

    documents = groupby(rows, lambda row: row["title"])
    for text, (title, chunks) in zip(texts, documents, strict=True):
        end = 0
        for index, row in enumerate(chunks):
            prefix = title + "\n" if "prefix_column" in options else ""
            assert (row["chunk_index"], row["text"]) == (index, prefix + text[row["start"] : row["end"]])
            assert not text[end : row["start"]].strip()
            assert len(tokenizer.encode(text[row["start"] : end], add_special_tokens=False)) <= options.get(
                "overlap", 0
            )
            end = row["end"]
        assert not text[end:].strip()
