"""`normalize` and `tokenize` against Python, on the public texts, every code point and seeded random text."""

import shutil
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
from huggingface_hub import hf_hub_download
from sklearn.feature_extraction.text import strip_accents_unicode
from tokenizers import Tokenizer

Check = Callable[[str, dict[str, Any], list[str], list[Any]], None]


@pytest.mark.parametrize("form", ["nfc", "nfd", "nfkc", "nfkd"])
def test_unicode_normalization_test(check: Check, data: Path, form: str) -> None:
    lines = (data / "unicode/NormalizationTest.txt").read_text("utf-8").split("\n")
    rows = [line.split(";")[:5] for line in lines if line and line[0] not in "#@"]
    cases = [["".join(chr(int(code, 16)) for code in field.split()) for field in row] for row in rows]
    # The column that each of the five must become, from the file's header.
    targets = {"nfc": [1, 1, 1, 3, 3], "nfd": [2, 2, 2, 4, 4], "nfkc": [3] * 5, "nfkd": [4] * 5}[form]
    expected = [case[target] for case in cases for target in targets]
    check("normalize", {"form": form}, [text for case in cases for text in case], expected)


@pytest.mark.parametrize(
    ("options", "reference"),
    [
        ({"form": "nfkc"}, lambda text: unicodedata.normalize("NFKC", text)),
        ({"lowercase": True}, str.lower),
        ({"strip_accents": True}, strip_accents_unicode),
        ({"collapse_whitespace": True}, lambda text: " ".join(text.split())),
    ],
)
def test_normalize(check: Check, texts: list[str], options: dict[str, Any], reference: Callable[[str], str]) -> None:
    check("normalize", options, texts, [reference(text) for text in texts])


def reference_ids(model: str, texts: list[str], max_length: int | None = None) -> list[list[int]]:
    tokenizer = Tokenizer.from_file(hf_hub_download(model, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    if max_length:
        tokenizer.enable_truncation(max_length)
    return [encoding.ids for encoding in tokenizer.encode_batch_fast(texts)]


@pytest.mark.parametrize(
    "model",
    [
        "google-bert/bert-base-uncased",
        "google-bert/bert-base-multilingual-cased",
        "sentence-transformers/all-mpnet-base-v2",
    ],
)
def test_tokenize(check: Check, texts: list[str], model: str) -> None:
    check("tokenize", {"tokenizer": model}, texts, reference_ids(model, texts))


def test_vocab_txt_with_max_length(check: Check, texts: list[str], tmp_path: Path) -> None:
    model, folder = "google-bert/bert-base-cased", tmp_path / "model"
    folder.mkdir()
    for name in ("vocab.txt", "tokenizer_config.json"):
        shutil.copy(hf_hub_download(model, name), folder)
    check("tokenize", {"tokenizer": folder, "max_length": 128}, texts, reference_ids(model, texts, 128))
