"""`tokenize` against `tokenizers` and `sentencepiece`, for the published models of the SentencePiece family."""

from collections.abc import Callable
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download
from sentencepiece import SentencePieceProcessor
from tokenizers import Tokenizer


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("FacebookAI/xlm-roberta-base", "tokenizer.json"),
        ("FacebookAI/xlm-roberta-base", "sentencepiece.bpe.model"),
        ("google-t5/t5-small", "tokenizer.json"),
        ("google/flan-t5-small", "tokenizer.json"),
        ("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "tokenizer.json"),
        ("t5-spiece", "spiece.model"),
        ("mistral-v1", "tokenizer.model"),
        ("phi-3-mini", "tokenizer.json"),
    ],
)
def test_ids(check: Callable[..., None], texts: list[str], data: Path, source: str, name: str) -> None:
    path = hf_hub_download(source, name) if "/" in source else str(data / "tokenizers" / source / name)
    texts = [*texts, "-" * 10**6, "☃" * 10**5, " " * 10**5, "a\r\nb\0c <s> </s> \u2581\u2581d\xa0\u0301 e"]
    if name.endswith(".model"):
        expected = SentencePieceProcessor(model_file=path).encode(texts)
    else:
        tokenizer = Tokenizer.from_file(path)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        expected = [encoding.ids for encoding in tokenizer.encode_batch_fast(texts)]
    check("tokenize", {"tokenizer": path}, texts, expected)
