"""What checkpointing costs a job that normalizes and tokenizes.

The peer is this source, built with checkpointing patched out: its tasks store no bytes, checksums or manifests, and
its output is written once, from a buffer of zeros, to the same size. No engine that writes the rows can do less.
"""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from bench import corpus, harness
from bench.harness import Case, Peer
from bench.suites import tokenize

MODEL = tokenize.MODELS["wordpiece"]
BUILD = harness.WORK / "overlays" / "checkpoint"
# The cost is at most 5% when the peer takes at least this share of the time.
TARGET = 0.953
WRITE_ZEROS = """for left := p.Bytes; left > 0; left -= int64(len(zeros)) {
    if _, err := j.writer.Write(zeros[:min(left, int64(len(zeros)))]); err != nil { return err }
}
if err := j.writer.Append(from, 0, 0);"""
PATCHES = {
    "runner/manifest.go": {
        "_, _ = w.hash.Write(data)\n\treturn w.buffer.Write(data)": "return len(data), nil",
        "store.PutNew(ctx, m.own, data)": "func([]byte) error { return nil }(data)",
    },
    "runner/join.go": {
        "if err := j.writer.Append(from, p.Offset, p.Bytes);": WRITE_ZEROS,
        "type storedPiece struct": "var zeros [1 << 20]byte\n\ntype storedPiece struct",
    },
}


def source() -> Path:
    folder, replaced = harness.emptied(BUILD), {}
    for name, patches in PATCHES.items():
        text = (harness.ROOT / name).read_text()
        for old, new in patches.items():
            if text.count(old) != 1:
                raise RuntimeError(f"{name} no longer holds {old!r} once")
            text = text.replace(old, new)
        patched = folder / f"{Path(name).stem}.txt"
        patched.write_text(text)
        replaced[str(harness.ROOT / name)] = str(patched)
    (folder / "overlay.json").write_text(json.dumps({"Replace": replaced}))
    build = ["go", "build", "-overlay", str(folder / "overlay.json"), "-o", str(folder / "lodepipe"), "./cmd/lodepipe"]
    subprocess.run(build, cwd=harness.ROOT, check=True)
    return tokenize.source(MODEL, corpus.documents)


def stages(source: Path, output: Path) -> list[dict[str, Any]]:
    return [
        {"read": {"path": source}},
        {"normalize": {"form": "nfkc", "collapse_whitespace": True}},
        {"tokenize": {"tokenizer": tokenize.model_file(MODEL)}},
        {"write": {"path": output}},
    ]


def without_checkpoints(source: Path, output: Path) -> None:
    os.environ["LODEPIPE"] = str(BUILD / "lodepipe")
    harness.run_job(stages(source, output), output.parent)


def size_difference(ours: Path, theirs: Path) -> str | None:
    left, right = ours.stat().st_size, theirs.stat().st_size
    return None if left == right else f"{right:,} bytes, against {left:,}"


PEER = Peer("lodepipe without checkpoints", [without_checkpoints], ["huggingface_hub.file_download"], TARGET)
CASES = [Case("checkpoint", source, stages, [PEER], size_difference)]
