"""`normalize` and `tokenize` against Python, on the public texts, every code point and seeded random text."""

import csv
import random
import shutil
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from huggingface_hub import hf_hub_download
from sklearn.feature_extraction.text import strip_accents_unicode
from tokenizers import Tokenizer

Check = Callable[[str, dict[str, Any], list[str], list[Any]], None]


@pytest.fixture
def check(run_job: Callable[..., Any], tmp_path: Path) -> Check:
    """check(kind, options, texts, expected) runs one stage and compares its result, row by row."""

    def run(kind: str, options: dict[str, Any], texts: list[str], expected: list[Any]) -> None:
        pq.write_table(pa.table({"text": [*texts, None]}), tmp_path / "in.parquet")
        stage = {kind: options | {"output": "result"}}
        run_job({"stages": [{"read": {"path": "in.parquet"}}, stage, {"write": {"path": "out.parquet"}}]})
        *results, null = pq.read_table(tmp_path / "out.parquet")["result"].to_pylist()
        assert null is None
        assert [row for row in zip(texts, results, expected, strict=True) if row[1] != row[2]][:3] == []

    return run


@pytest.fixture(scope="module")
def texts(data: Path) -> list[str]:
    found = [text for path in sorted(data.glob("udhr/*.xml")) for text in ElementTree.parse(path).getroot().itertext()]
    for name in ("wikitext-2/test.txt", "unicode/emoji-test.txt"):
        found += (data / name).read_text("utf-8").split("\n")
    with (data / "banking77/test.csv").open(encoding="utf-8", newline="") as file:
        found += [row["text"] for row in csv.DictReader(file)]
    found.append((data / "books/pride-and-prejudice.txt").read_bytes().decode())
    chars = [chr(code) for code in range(0x110000) if unicodedata.category(chr(code)) not in ("Cs", "Co", "Cn")]
    found += [" ".join(f"a{c}b" for c in chars[start : start + 64]) for start in range(0, len(chars), 64)]
    rng = random.Random(3)
    pieces = [
        *rng.sample(chars[:12000], 300),
        *" \t\r\n\0.-Σİ\u0301\u0323" * 20,
        *["The", "ing", "[SEP]", "<mask>"] * 20,
    ]
    return found + ["".join(rng.choices(pieces, k=rng.randrange(30))) for _ in range(5000)] + ["a" * 10**6]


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
