"""States `vectorize` in scikit-learn's terms, and freezes its matrices for seeded texts."""

import random
from collections.abc import Sequence
from typing import Any

import numpy as np
from freezing import freeze
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfTransformer, TfidfVectorizer

Options = dict[str, Any]

CONFIGURATIONS: list[Options] = [
    {},
    {"ngram_range": [1, 2], "sublinear_tf": True, "min_df": 2},
    {"norm": "l1", "smooth_idf": False, "stop_words": "english", "strip_accents": "unicode", "max_df": 0.1},
    {"use_idf": False, "binary": True, "max_features": 25, "lowercase": False},
    {"norm": "none", "analyzer": "char_wb", "ngram_range": [4, 5], "min_df": 0.01},
    {"method": "count", "max_df": 1, "strip_accents": "ascii"},
    {"method": "count", "max_df": 1.0, "ngram_range": [2, 3], "stop_words": ["the", "of"], "max_features": 40},
    {"method": "count", "analyzer": "char", "ngram_range": [1, 2]},
    {"method": "count", "token_pattern": r"(?u)\b\w+\b"},
    {"method": "count", "token_pattern": r"(?u)\b[^\d\W][\w'[-]{1,}\b|\S(?=\s)", "ngram_range": [1, 2]},
    {"method": "count", "token_pattern": r"\B(\w)\w{,2}|!"},
    {"method": "count", "token_pattern": r"(?i)(?<!\d)(?P<word>[A-Z]++)(?!\W\1)", "strip_accents": "ascii"},
    {"method": "hashing"},
    {"method": "hashing", "n_features": 7, "ngram_range": [1, 3], "norm": "l1"},
    {"method": "hashing", "n_features": 2**31 - 2, "alternate_sign": False, "analyzer": "char_wb", "norm": "none"},
    {"method": "hashing", "n_features": 16, "binary": True},
]


def fitted(options: Options, texts: Sequence[str]) -> Any:
    """scikit-learn's vectorizer. Its sort leaves ties at max_features open, so they are settled alphabetically."""
    options = {name: None if value == "none" else value for name, value in options.items()}
    options["ngram_range"] = tuple(options.get("ngram_range", (1, 1)))
    kinds = {"count": CountVectorizer, "tfidf": TfidfVectorizer, "hashing": HashingVectorizer}
    kind = kinds[options.pop("method", "tfidf")]
    if limit := options.pop("max_features", None):
        counter = CountVectorizer(**{name: options[name] for name in options.keys() & CountVectorizer().get_params()})
        totals = np.asarray(counter.fit_transform(texts).sum(axis=0)).ravel()
        options["vocabulary"] = sorted(counter.get_feature_names_out()[np.argsort(-totals, kind="stable")[:limit]])
    return kind(**options).fit(texts)


def rows(matrix: Any) -> Options:
    matrix.sort_indices()
    return {"offsets": matrix.indptr.tolist(), "indices": matrix.indices.tolist(), "values": matrix.data.tolist()}


def main() -> None:
    rng = random.Random(7)
    pieces = [
        *["The ", "the ", "of ", "cat ", "CAT", "dogs, ", "a ", "x_1 ", "3.14 ", "don't ", "well-known ", "!", "["] * 2,
        *("ñu ", "n\u0303u ", "ΟΔΟΣ ", "İs ", "ﬁn ", "é ", "今天", "好 ", "नमस्ते ", "𝒜𝒜 ", "😀", "½² ", "한국 ", "\0"),
        *("\t", "\n\n", " \u00a0", "\x1c", "internationalization ", "internationalizations ", "z" * 70 + " "),
    ]
    texts = ["", " ", "a", "b" * 64, "c" * 63 + "éé"]
    texts += ["".join(rng.choices(pieces, k=rng.randrange(16))) for _ in range(45)]
    train, cases = texts[:35], []
    for options in CONFIGURATIONS:
        vectorizer = fitted(options, train)
        terms = vectorizer.get_feature_names_out().tolist() if hasattr(vectorizer, "vocabulary_") else []
        spelled: Options = {name: str(options[name]) for name in ("min_df", "max_df") if name in options}
        if options.get("stop_words") == "english":
            spelled["stop_words"] = ["english"]
        cases.append({"options": options | spelled, "terms": terms, **rows(vectorizer.transform(texts))})
    counts = HashingVectorizer(n_features=512, norm=None, alternate_sign=False).transform(texts)
    reweighed = TfidfTransformer(sublinear_tf=True).fit(counts[: len(train)]).transform(counts)
    answers = {"texts": texts, "train": len(train), "cases": cases, "reweighed": rows(reweighed)}
    freeze("vectorize", "matrices.json", answers)


if __name__ == "__main__":
    main()
