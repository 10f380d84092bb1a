"""Byte-level BPE against `tokenizers`, `transformers` and `tiktoken`, on the shared texts."""

import base64
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
import tiktoken
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, models, normalizers
from transformers import AutoTokenizer
from transformers.convert_slow_tokenizer import bytes_to_unicode

sys.path.append(str(Path(__file__).parent.parent))
from bpe import END, LLAMA3, QWEN2, split_then_bytes, tiktoken_pattern

Check = Callable[..., None]
GPT2, ROBERTA, SMOL = "openai-community/gpt2", "FacebookAI/roberta-base", "HuggingFaceTB/SmolLM2-135M-Instruct"
RANKS = "tokenizers/qwen/qwen.tiktoken"


@pytest.fixture(scope="module")
def samples(texts: list[str]) -> list[str]:
    """The shared texts, less the longest word, on which tiktoken's regex engine gives up."""
    written = [
        f"a {END} <s>b  <mask> c",
        "I'LL say it's 12345!\r\n\r\n  x'ſ \n ",
        "fooBar/\n/HTTPServer's",
        "!" * 10**4,
    ]
    return [text for text in texts if text != "a" * 10**6] + written


@pytest.fixture(scope="module")
def ranks(data: Path) -> dict[bytes, int]:
    lines = (line.split() for line in (data / RANKS).read_bytes().splitlines())
    return {base64.b64decode(token): int(rank) for token, rank in lines}


def ids_of(tokenizer: Any, texts: list[str]) -> list[list[int]]:
    return [encoding.ids for encoding in tokenizer.encode_batch_fast(texts)]


@pytest.mark.parametrize("model", [GPT2, ROBERTA, SMOL])
def test_tokenizer_json(check: Check, samples: list[str], model: str) -> None:
    texts = [*samples, "a" * 10**6, "=" * 10**6]
    reference = Tokenizer.from_file(hf_hub_download(model, "tokenizer.json"))
    check("tokenize", {"tokenizer": model}, texts, ids_of(reference, texts))


@pytest.mark.parametrize("model", [GPT2, ROBERTA])
def test_vocab_and_merges(check: Check, samples: list[str], tmp_path: Path, model: str) -> None:
    folder = tmp_path / "model"
    folder.mkdir()
    for name in ("vocab.json", "merges.txt", "config.json"):
        shutil.copy(hf_hub_download(model, name), folder)
    reference: Any = AutoTokenizer.from_pretrained(folder)
    check("tokenize", {"tokenizer": folder}, samples, ids_of(reference.backend_tokenizer, samples))


@pytest.mark.parametrize("pattern", ["qwen2", "cl100k", "o200k", r" ?\p{L}+|\d{2}|[^\s\p{N}]"])
def test_tiktoken(check: Check, samples: list[str], data: Path, ranks: dict[bytes, int], pattern: str) -> None:
    regex, special = tiktoken_pattern(pattern) if pattern.isalnum() else pattern, {END: len(ranks)}
    reference = tiktoken.Encoding("qwen", pat_str=regex, mergeable_ranks=ranks, special_tokens=special)
    options = {"tokenizer": data / RANKS, "pattern": pattern, "added_tokens": special}
    check("tokenize", options, samples, [reference.encode(text, allowed_special="all") for text in samples])


@pytest.mark.parametrize("shape", ["llama3", "qwen2"])
def test_shape(check: Check, samples: list[str], ranks: dict[bytes, int], tmp_path: Path, shape: str) -> None:
    alphabet = bytes_to_unicode()
    vocab = {token.decode("latin-1").translate(alphabet): rank for token, rank in ranks.items()}
    cuts = ((piece[:i], piece[i:]) for piece in vocab for i in range(1, len(piece)))
    merges = [(left, right) for left, right in cuts if left in vocab and right in vocab]
    reference = Tokenizer(models.BPE(vocab, merges, ignore_merges=shape == "llama3"))
    reference.pre_tokenizer = split_then_bytes(LLAMA3 if shape == "llama3" else QWEN2)
    if shape == "qwen2":
        reference.normalizer = normalizers.NFC()
    reference.add_special_tokens([END])
    reference.save(str(tmp_path / "tokenizer.json"))
    check("tokenize", {"tokenizer": tmp_path / "tokenizer.json"}, samples, ids_of(reference, samples))
