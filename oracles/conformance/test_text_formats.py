"""CSV and JSONL files read as Python's own modules read them."""

import csv
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
import pytest

Rows = list[dict[str, Any]]


@pytest.fixture
def read(run_job: Callable[..., object], tmp_path: Path) -> Callable[..., Rows]:
    def rows(path: Path, **options: object) -> Rows:
        output = tmp_path / f"{path.name}.parquet"
        run_job({"stages": [{"read": {"path": path, **options}}, {"write": {"path": output}}]})
        return list(pq.read_table(output).to_pylist())

    return rows


def test_csv_spectrum(read: Callable[..., Rows], data: Path, tmp_path: Path) -> None:
    # The answer for location_coordinates disagrees with its own input.
    paths = [path for path in (data / "csv-spectrum/csvs").glob("*.csv") if path.stem != "location_coordinates"]
    assert len(paths) == 11
    for path in paths:
        text = path.read_bytes()
        if path.stem.endswith("_crlf") and b"\r" not in text:  # Git may have normalized the line ends
            text = text.replace(b"\n", b"\r\n")
        copy = tmp_path / path.name
        copy.write_bytes(text)
        assert read(copy) == json.loads((data / f"csv-spectrum/json/{path.stem}.json").read_bytes()), path.name


@pytest.mark.parametrize(
    ("pattern", "options", "dialect"),
    [
        ("banking77/*.csv", {}, {}),
        ("csv-spectrum/csvs/location_coordinates.csv", {}, {}),
        ("dblp-acm/*.csv", {}, {"delimiter": "%"}),
        ("febrl/*.csv", {}, {"skipinitialspace": True}),
        ("stsb/*.csv", {"names": ["a", "b", "score"]}, {"fieldnames": ["a", "b", "score"]}),
    ],
)
def test_public_csv(
    read: Callable[..., Rows], data: Path, pattern: str, options: dict[str, Any], dialect: dict[str, Any]
) -> None:
    paths = list(data.glob(pattern))
    assert paths
    for path in paths:
        with path.open(encoding="utf-8", newline="") as file:
            expected = list(csv.DictReader(file, **dialect))
        if dialect.get("skipinitialspace"):  # trimming takes the spaces on both sides
            expected = [{name: cell.rstrip(" ") for name, cell in row.items()} for row in expected]
        found = [{name: cell or "" for name, cell in row.items()} for row in read(path, **options)]
        assert found == expected, path.name


def test_public_jsonl(read: Callable[..., Rows], data: Path) -> None:
    path = data / "cranfield/corpus.jsonl"
    assert read(path) == [json.loads(line) for line in path.read_bytes().splitlines()]
