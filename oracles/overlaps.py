"""The exact similarity of every pair of texts, from the product of their sparse shingle matrices."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from shingle import shingles

Pairs = dict[tuple[int, int], float]
BLOCK_ROWS = 2000


def matrix(texts: Sequence[str]) -> Any:
    """A row for each text and a column for each shingle, told apart by a 64-bit hash."""
    rows = [np.fromiter(map(hash, shingles(text)), np.int64) for text in texts]
    columns = np.unique(np.concatenate(rows), return_inverse=True)[1]
    return sparse.csr_array((np.ones(len(columns), np.int32), columns, np.cumsum([0, *map(len, rows)])))


def reaching(left: Any, right: Any, threshold: float, score: Callable[[Any, Any, Any], Any]) -> Pairs:
    """score is given the number of shared shingles and each side's count."""
    left_sizes, right_sizes, postings = np.diff(left.indptr), np.diff(right.indptr), right.T.tocsr()
    pairs: Pairs = {}
    for start in range(0, left.shape[0], BLOCK_ROWS):
        shared = (left[start : start + BLOCK_ROWS] @ postings).tocoo()
        rows, others = shared.row + start, shared.col
        scores = score(shared.data, left_sizes[rows], right_sizes[others])
        found = scores >= threshold
        pairs.update(zip(zip(rows[found].tolist(), others[found].tolist(), strict=True), scores[found], strict=True))
    return pairs


def jaccard_index(shared: Any, left: Any, right: Any) -> Any:
    return shared / (left + right - shared)


def jaccard(texts: Sequence[str], threshold: float) -> Pairs:
    """The pairs of a text and an earlier one that reach the threshold."""
    sets = matrix(texts)
    return {pair: score for pair, score in reaching(sets, sets, threshold, jaccard_index).items() if pair[0] > pair[1]}


def greedy(pairs: Iterable[tuple[int, int]]) -> set[int]:
    """The rows that match an earlier row that stays."""
    removed: set[int] = set()
    for row, earlier in sorted(pairs):
        if earlier not in removed:
            removed.add(row)
    return removed
