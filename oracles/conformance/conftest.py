"""Fixtures for the checks that drive the built binary. `make conformance` sets LODEPIPE and DATA."""

import csv
import json
import os
import random
import subprocess
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def path_from(variable: str) -> Path:
    value = os.environ.get(variable)
    if not value or not Path(value).exists():
        pytest.exit(f"{variable} must name a path that exists, not {value!r}: use `make conformance DATA=FOLDER`", 2)
    return Path(value).resolve()


@pytest.fixture(scope="session")
def lodepipe() -> Path:
    """The binary."""
    return path_from("LODEPIPE")


@pytest.fixture(scope="session")
def data() -> Path:
    """The folder of public data."""
    return path_from("DATA")


@pytest.fixture
def run_job(lodepipe: Path, tmp_path: Path) -> Callable[..., subprocess.CompletedProcess[str]]:
    """run_job(spec, *flags, status=0) runs a job in tmp_path and checks its exit status. Paths may be Path objects."""

    def run(spec: dict[str, Any], *flags: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        job = tmp_path / "job.yaml"
        job.write_text(json.dumps(spec, default=os.fspath, ensure_ascii=False), encoding="utf-8")
        done = subprocess.run([lodepipe, "run", job, *flags], cwd=tmp_path, capture_output=True, encoding="utf-8")
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def check(run_job: Callable[..., Any], tmp_path: Path) -> Callable[..., None]:
    """check(kind, options, texts, expected) runs one stage and compares its result, row by row."""

    def run(kind: str, options: dict[str, Any], texts: list[str], expected: list[Any]) -> None:
        pq.write_table(pa.table({"text": [*texts, None]}), tmp_path / "in.parquet")
        stage = {kind: options | {"output": "result"}}
        run_job({"stages": [{"read": {"path": "in.parquet"}}, stage, {"write": {"path": "out.parquet"}}]})
        *results, null = pq.read_table(tmp_path / "out.parquet")["result"].to_pylist()
        assert null is None
        assert [row for row in zip(texts, results, expected, strict=True) if row[1] != row[2]][:3] == []

    return run


@pytest.fixture(scope="session")
def texts(data: Path) -> list[str]:
    """The public texts, every assigned code point, seeded random text and one very long word."""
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
