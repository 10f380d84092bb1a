"""dedup with MinHash against the exact similarity of every pair, on real text. `pytest -s` prints the figures."""

import csv
import random
import shutil
import sys
from collections.abc import Callable, Collection
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components

sys.path += [str(Path(__file__).parent.parent), str(Path(__file__).parent.parent.parent)]
import overlaps
from overlaps import Pairs

from bench import corpus

Removals = dict[int, tuple[int, float]]


def pages() -> list[str]:
    """Manuals in many scripts. Their untranslated and repeated pages are near-duplicates by nature."""
    if not shutil.which("apt-get"):
        pytest.skip("the manuals are Debian packages")
    languages = ("ar-MA", "el-GR", "en-US", "fa-IR", "ja-JP", "ko-KR", "ru-RU", "sv-SE", "vi-VN", "zh-CN", "zh-TW")
    found = [page for language in languages for page in corpus.handbook(language) if len(page) < 8000]
    # Sorting brings a language's pages on one subject together.
    help_pages = sorted(page for page in corpus.texts(corpus.translations()) if len(page) < 1000)
    return found + [page for row, page in enumerate(help_pages) if row // 100 % 3 == 0]


def windows() -> list[str]:
    """Overlapping passages of a novel and of one text in 31 translations, which form long chains."""
    draw = random.Random(0)
    sources = [" ".join(ElementTree.parse(path).getroot().itertext()) for path in sorted(corpus.data().glob("udhr/*"))]
    found = []
    for source, count in [(novel("moby-dick")[:200_000], 1500), *((source, 50) for source in sources)]:
        text = " ".join(source.split())
        starts = draw.sample(range(len(text) - 500), count)
        found += [text[start : start + draw.randrange(500, 700)] for start in starts]
    return found


def records() -> list[str]:
    """Two bibliographies of mostly the same papers: short texts, some too short for three shingles."""
    found = []
    for name in ("dblp", "acm"):
        with (corpus.data() / f"dblp-acm/{name}.csv").open(encoding="utf-8", newline="") as file:
            found += [f"{row['title']} {row['authors']}" for row in csv.DictReader(file, delimiter="%")]
    return found


def novel(name: str) -> str:
    return (corpus.data() / f"books/{name}.txt").read_text(encoding="utf-8-sig")


@cache
def shuffled(find: Callable[[], list[str]]) -> tuple[list[str], Pairs]:
    texts = find()
    random.Random(1).shuffle(texts)
    return texts, overlaps.jaccard(texts, 0.5)


@pytest.fixture(params=[0.8, 0.5])
def threshold(request: pytest.FixtureRequest) -> float:
    return request.param


@pytest.fixture(params=[pages, windows, records])
def sample(request: pytest.FixtureRequest, threshold: float, data: Path) -> tuple[list[str], Pairs]:
    """Texts, and each one's similarity to the earlier ones that reach the threshold."""
    texts, pairs = shuffled(request.param)
    return texts, {pair: score for pair, score in pairs.items() if score >= threshold}


@pytest.fixture
def dedup(run_job: Callable[..., Any], tmp_path: Path, threshold: float) -> Callable[..., Removals]:
    """dedup(texts, others, **options) gives each removed row's match and similarity. Ids are row numbers."""

    def run(texts: list[str], others: list[str] | None = None, **options: str) -> Removals:
        def read(name: str, rows: list[str]) -> dict[str, Any]:
            pq.write_table(pa.table({"id": range(len(rows)), "text": rows}), tmp_path / f"{name}.parquet")
            return {"name": name, "read": {"path": f"{name}.parquet"}}

        stages = [read("others", others)] if others else []
        options |= {"against": "others", "against_id": "id"} if others else {}
        stages += [
            read("texts", texts),
            {"name": "unique", "dedup": {"id": "id", "method": "minhash", "threshold": threshold} | options},
            {"write": {"path": "kept.parquet"}},
            {"from": "unique.removed", "write": {"path": "removed.parquet"}},
        ]
        run_job({"stages": stages})
        found = pq.read_table(tmp_path / "removed.parquet").to_pylist()
        removed = {row["id"]: (row["duplicate_of"], row["similarity"]) for row in found}
        kept = [{"id": row, "text": text} for row, text in enumerate(texts) if row not in removed]
        assert pq.read_table(tmp_path / "kept.parquet").to_pylist() == kept
        return removed

    return run


def assert_true_matches(removed: Removals, pairs: Pairs) -> None:
    reported = {(row, match): similarity for row, (match, similarity) in removed.items()}
    assert reported == pytest.approx({pair: pairs.get(pair) for pair in reported}, abs=1e-9)


def assert_recall(removed: Removals, expected: Collection[int], least: float = 0.99) -> None:
    found = len(removed.keys() & expected)
    print(f"removes {len(removed)}, with {found} of the exact result's {len(expected)}: {found / len(expected):.2%}")
    assert len(expected) >= 100
    assert found >= least * len(expected)


def test_rows_go_only_for_a_kept_row(dedup: Callable[..., Removals], sample: tuple[list[str], Pairs]) -> None:
    texts, pairs = sample
    removed = dedup(texts)
    assert_true_matches(removed, pairs)
    assert not removed.keys() & {match for match, _ in removed.values()}
    assert_recall(removed, overlaps.greedy(pairs))


def test_transitive(dedup: Callable[..., Removals], sample: tuple[list[str], Pairs]) -> None:
    texts, pairs = sample
    graph = sparse.coo_array((np.ones(len(pairs)), np.array(list(pairs)).T), shape=(len(texts), len(texts)))
    component = connected_components(graph, directed=False)[1]
    removed = dedup(texts, linkage="transitive")
    for row, (match, _) in removed.items():
        assert component[row] == component[match] and match < row and match not in removed
    assert_recall(removed, set(range(len(texts))) - set(np.unique(component, return_index=True)[1].tolist()))


def test_against(dedup: Callable[..., Removals], sample: tuple[list[str], Pairs]) -> None:
    texts, pairs = sample
    half = len(texts) // 2
    across = {(row - half, other): score for (row, other), score in pairs.items() if other < half <= row}
    removed = dedup(texts[half:], texts[:half])
    assert_true_matches(removed, across)
    assert_recall(removed, {row for row, _ in across})


def test_containment_misses_nothing(dedup: Callable[..., Removals], threshold: float, data: Path) -> None:
    """The test items are passages of a novel with up to three words changed. Some span two documents."""
    draw, book = random.Random(2), novel("pride-and-prejudice")
    documents, words, items = list(corpus.sections(book, 1000)), book.split(), []
    for start in draw.sample(range(len(words) - 80), 600):
        item = words[start : start + draw.randrange(15, 80)]
        for _ in range(draw.randrange(4)):
            item[draw.randrange(len(item))] = draw.choice(words)
        items.append(" ".join(item))
    sets = overlaps.matrix(documents + items)
    held = overlaps.reaching(
        sets[: len(documents)], sets[len(documents) :], threshold, lambda shared, _, item_size: shared / item_size
    )
    removed = dedup(documents, items, scorer="containment")
    assert_true_matches(removed, held)
    assert_recall(removed, {row for row, _ in held}, least=1)
