"""Writes a reference's answers where the Go tests read them, with the same bytes on every run."""

import gzip
import json
from pathlib import Path


def freeze(topic: str, name: str, value: object) -> None:
    """Writes JSON, which is gzipped if the name ends in .gz."""
    path = Path(__file__).parent / "frozen" / topic / name
    path.parent.mkdir(parents=True, exist_ok=True)
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()
    path.write_bytes(gzip.compress(text, mtime=0) if path.suffix == ".gz" else text + b"\n")
