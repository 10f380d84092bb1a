"""Near-duplicate removal on 10 million rows, and on a tenth of that, in 1 GiB: `make bench ONLY=scale`.

A text is 28 phrases of three words, drawn from the corpus. A fifth of the rows are a row of another file with one
phrase replaced, at a similarity of about 0.84. Some others open with the same 16 phrases, at about 0.38.
The exit status is 1 if the removals are wrong. A missed target only shows in the table.
The check in scale_evaluate.py follows.
"""

import re
import shutil
import sys
from functools import partial
from pathlib import Path
from typing import Any

from bench import corpus, harness, scale_evaluate
from bench.__main__ import memory_target, print_row, verdict

FILES, FILE_ROWS = 100, 100_000
COPIES = FILE_ROWS // 5
ORIGINALS = FILE_ROWS - COPIES
PHRASES, OPENING, OPENINGS, OPENING_SHARE = 28, 16, 10, 0.04
MAX_RATIO, MIN_RECALL = 12, 0.99


def phrases() -> Path:
    def find() -> list[str]:
        text = "\n".join(corpus.texts(corpus.sentences())[:300_000])
        return re.findall(r"\b[A-Za-z]{2,},? [A-Za-z]{2,},? [A-Za-z]{2,}\b", text)

    return corpus.distinct("phrases", find)


def originals(file: int, choices: int) -> Any:
    """The phrase numbers of a file's own texts, one text a row."""
    import numpy as np

    draw = np.random.default_rng([0, file])
    picks = draw.integers(choices, size=(ORIGINALS, PHRASES), dtype=np.int32)
    shared = np.flatnonzero(draw.random(ORIGINALS) < OPENING_SHARE)
    picks[shared, :OPENING] = draw.integers(OPENINGS, size=(len(shared), 1)) * OPENING + np.arange(OPENING)
    return picks


def part(pieces: Any, file: int, files: int) -> Any:
    """One file's table. A copy has the `family` of its original."""
    import numpy as np
    import pyarrow as pa

    draw, other = np.random.default_rng([1, file]), (file + files // 3) % files
    copies = originals(other, len(pieces))[:COPIES]
    copies[np.arange(COPIES), draw.integers(PHRASES, size=COPIES)] = draw.integers(len(pieces), size=COPIES)
    family = np.concatenate([file * ORIGINALS + np.arange(ORIGINALS), other * ORIGINALS + np.arange(COPIES)])
    order = draw.permutation(FILE_ROWS)
    picks = np.concatenate([originals(file, len(pieces)), copies])[order]
    _, offsets, characters = pieces.take(picks.ravel()).buffers()
    starts = np.frombuffer(offsets, np.int32, picks.size + 1)[::PHRASES].copy()
    text = pa.StringArray.from_buffers(FILE_ROWS, pa.py_buffer(starts), characters)
    return pa.table({"id": file * FILE_ROWS + np.arange(FILE_ROWS), "family": family[order], "text": text})


def source(files: int) -> Path:
    def build() -> Any:
        import pyarrow as pa

        pieces = pa.array([phrase + " " for phrase in corpus.texts(phrases())])
        return (part(pieces, file, files) for file in range(files))

    return corpus.cached_parts(f"scale-{files}", build)


def grade(source: Path, folder: Path) -> tuple[str, bool]:
    import numpy as np
    import pyarrow.parquet as pq

    family = pq.read_table(source, columns=["family"])["family"].to_numpy()
    removed = pq.read_table(folder / "removed.parquet")
    gone, match = removed["id"].to_numpy(), removed["duplicate_of"].to_numpy()
    kept = pq.read_table(folder / "kept", columns=["id"])["id"].to_numpy()
    if not np.array_equal(np.sort(np.concatenate([kept, gone])), np.arange(len(family))):
        return "the kept and the removed rows are not the input's rows", False
    false = np.count_nonzero((family[gone] != family[match]) | (match >= gone))
    planted = len(family) // FILE_ROWS * COPIES
    recall = (len(gone) - false) / planted
    return f"{false} false removals, recall {recall:.2%} of {planted:,}", false == 0 and recall >= MIN_RECALL


def run(files: int) -> tuple[harness.Timing, bool]:
    folder = harness.emptied(harness.WORK / "run-scale")
    path, _ = harness.call_apart(partial(source, files), folder)
    stages: list[dict[str, Any]] = [
        {"read": {"path": path}},
        {"name": "unique", "dedup": {"column": "text", "id": "id", "method": "minhash", "threshold": 0.8}},
        {"write": {"path": "kept", "compression": "snappy"}},
        {"from": "unique.removed", "select": {"columns": ["id", "duplicate_of"]}},
        {"write": {"path": "removed.parquet"}},
    ]
    timing = harness.run_job(stages, folder, flags=["--memory", "1GiB"])
    (result, passed), _ = harness.call_apart(partial(grade, path, folder), folder)
    shutil.rmtree(folder)
    peak = timing.peak_bytes / 2**30
    print_row(f"{files * FILE_ROWS:,}", f"{timing.seconds:.1f}", f"{peak:.2f}", memory_target(1, timing), result)
    return timing, passed


def main() -> int:
    print_row("rows", "seconds", "peak GiB", "target", "result")
    print_row(*["---:"] * 3, "---", "---")
    (tenth, tenth_passed), (whole, whole_passed) = run(FILES // 10), run(FILES)
    ratio = whole.seconds / tenth.seconds
    print(f"\nTen times the rows take {ratio:.1f} times as long. Target {MAX_RATIO}: {verdict(ratio <= MAX_RATIO)}.")
    print()
    return scale_evaluate.main() | (0 if tenth_passed and whole_passed else 1)


if __name__ == "__main__":
    # Functions are pickled by their module's name, which __main__ is not in a child.
    from bench import scale

    sys.exit(scale.main())
