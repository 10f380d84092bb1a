"""The rows of docs/equivalence.md that take more than one stage, or that no other check reaches."""

import sys
from collections.abc import Callable
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from rapidfuzz.distance import LCSseq, Levenshtein
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from tokenizers import BertWordPieceTokenizer

sys.path.append(str(Path(__file__).parent.parent))
from similarity import seeded_pairs

Apply = Callable[..., dict[str, list[Any]]]


@pytest.fixture
def apply(run_job: Callable[..., Any], tmp_path: Path) -> Apply:
    """apply(columns, *stages) gives the last stage's columns."""

    def run(columns: dict[str, Any], *stages: dict[str, Any]) -> dict[str, list[Any]]:
        pq.write_table(pa.table(columns), tmp_path / "in.parquet")
        run_job({"stages": [{"read": {"path": "in.parquet"}}, *stages, {"write": {"path": "out.parquet"}}]})
        return dict(pq.read_table(tmp_path / "out.parquet").to_pydict())

    return run


@pytest.mark.parametrize(
    ("scorer", "expression", "reference"),
    [
        ("levenshtein", "score / max(len(a), len(b), 1)", Levenshtein.normalized_distance),
        ("lcs_subsequence", "max(len(a), len(b)) - score", LCSseq.similarity),
        (
            "lcs_substring",
            "max(len(a), len(b)) - score",
            lambda a, b: SequenceMatcher(None, a, b).find_longest_match()[2],
        ),
    ],
)
def test_from_a_distance(apply: Apply, scorer: str, expression: str, reference: Callable[[str, str], float]) -> None:
    pairs = seeded_pairs(200, seed=3)
    left, right = zip(*pairs, strict=True)
    compare = {"compare": {"left": "a", "right": "b", "scorer": scorer, "distance": True}}
    found = apply({"a": left, "b": right}, compare, {"select": {"columns": [{"value": expression}]}})
    assert found["value"] == [reference(a, b) for a, b in pairs]


@pytest.mark.parametrize(
    ("language", "text", "words"),
    [
        ("french", "le chat et la souris", ["le", "et", "la"]),
        ("german", "die Katze und die Maus", ["die", "und"]),
        ("italian", "il gatto con il topo", ["il", "con"]),
        ("portuguese", "um gato com um rato", ["um", "com"]),
        ("spanish", "el gato con un ratón", ["el", "con", "un"]),
    ],
)
def test_stop_word_languages(apply: Apply, language: str, text: str, words: list[str]) -> None:
    fit = {"name": "fit", "vectorize": {"method": "count", "stop_words": language}}
    found = apply({"text": [text]}, fit, {"from": "fit.vocabulary", "select": {"columns": ["term"]}})
    assert found["term"] == CountVectorizer(stop_words=words).fit([text]).get_feature_names_out().tolist()


def test_dense(apply: Apply) -> None:
    texts = ["the ore and the mill", "", "mill race", "ore ore ore"]
    found = apply({"text": texts}, {"vectorize": {"norm": "l1", "dense": True}})
    np.testing.assert_allclose(found["vector"], TfidfVectorizer(norm="l1").fit_transform(texts).toarray(), rtol=1e-14)


def test_blank_and_repeated_lines_of_vocab_txt(apply: Apply, tmp_path: Path) -> None:
    path, texts = tmp_path / "vocab.txt", ["a b ab", "b c"]
    path.write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na\n\nb\na\n##b\n\nc\n")
    found = apply({"text": texts}, {"tokenize": {"tokenizer": path}})
    assert found["input_ids"] == [e.ids for e in BertWordPieceTokenizer(str(path)).encode_batch(texts)]


@pytest.mark.parametrize("name", ["vectors.parquet", "vectors.arrow", "vectors.jsonl.gz"])
def test_saved_vectors_rank_as_before(apply: Apply, name: str) -> None:
    vectors = np.random.default_rng(5).normal(size=(60, 24)).astype(np.float32)
    ids = [f"doc-{i}" for i in range(len(vectors))]
    columns = {"id": ids, "embedding": pa.FixedSizeListArray.from_arrays(vectors.ravel(), 24)}
    saved = [{"name": "docs", "select": {"columns": ["id", "embedding"]}}, {"write": {"path": name}}]
    search = {"against": "docs", "scorer": "dot", "k": 3, "id": "id"}
    before = apply(columns, *saved, {"from": "docs", "search": search})
    after = apply(
        columns, {"name": "docs", "read": {"path": name}}, {"read": {"path": "in.parquet"}}, {"search": search}
    )
    scores = vectors.astype(np.float64) @ vectors.T
    assert after["doc_id"] == before["doc_id"] == [ids[i] for i in np.argsort(-scores)[:, :3].ravel()]
    # JSON has no float32, so its shortest digits are read back as float64.
    assert after["score"] == (pytest.approx(before["score"], rel=1e-6) if "jsonl" in name else before["score"])
