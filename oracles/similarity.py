"""Names each string scorer's Python reference, and freezes its scores for seeded pairs."""

import random
from collections.abc import Callable
from difflib import SequenceMatcher
from typing import Any

import textdistance
from freezing import freeze
from rapidfuzz import fuzz
from rapidfuzz.distance import OSA, DamerauLevenshtein, Hamming, Indel, Jaro, JaroWinkler, LCSseq, Levenshtein

EDITS: dict[str, Any] = {
    "levenshtein": Levenshtein,
    "osa": OSA,
    "damerau_levenshtein": DamerauLevenshtein,
    "hamming": Hamming,
    "indel": Indel,
    "lcs_subsequence": LCSseq,
}
SIMILARITIES: dict[str, Callable[[str, str], float]] = {
    # As in jellyfish, an empty string is like nothing, not even itself.
    "jaro": lambda a, b: Jaro.similarity(a, b) if a else 0.0,
    "jaro_winkler": lambda a, b: JaroWinkler.similarity(a, b) if a else 0.0,
    "ratcliff_obershelp": lambda a, b: SequenceMatcher(None, a, b).ratio(),
}
RATIOS: dict[str, Callable[[str, str], float]] = {
    "ratio": fuzz.ratio,
    "partial_ratio": fuzz.partial_ratio,
    "token_sort_ratio": fuzz.token_sort_ratio,
    "token_set_ratio": fuzz.token_set_ratio,
    "wratio": fuzz.WRatio,
}
BAGS: dict[str, Any] = {
    "jaccard": textdistance.Jaccard,
    "sorensen_dice": textdistance.Sorensen,
    "overlap": textdistance.Overlap,
    "tversky": textdistance.Tversky,
    "qgram_cosine": textdistance.Cosine,
}
# Each case is the options of a `compare` stage.
CASES: list[dict[str, Any]] = [
    *({"scorer": name} for name in (*EDITS, "lcs_substring", *SIMILARITIES, *RATIOS)),
    *({"scorer": name, "distance": True} for name in (*EDITS, "lcs_substring", "jaro_winkler", "wratio")),
    *({"scorer": name, "qval": 1} for name in ("jaccard", "overlap")),
    *({"scorer": name, "qval": 2} for name in ("sorensen_dice", "qgram_cosine")),
    {"scorer": "jaccard", "qval": 5, "distance": True},
    {"scorer": "overlap", "qval": 0},
    {"scorer": "tversky", "qval": 3, "alpha": 0.3, "beta": 1.7},
    {"scorer": "tversky", "qval": 1, "alpha": 0, "beta": 0},
]


def bag_similarity(options: dict[str, Any], a: str, b: str) -> float:
    weights = {"ks": (options["alpha"], options["beta"])} if "alpha" in options else {}
    try:
        return float(BAGS[options["scorer"]](qval=options["qval"], **weights).normalized_similarity(a, b))
    except ZeroDivisionError:
        return 0.0


def score(options: dict[str, Any], a: str, b: str) -> float:
    name, distance = options["scorer"], options.get("distance", False)
    if name in EDITS:
        return float(EDITS[name].distance(a, b) if distance else EDITS[name].normalized_similarity(a, b))
    if name == "lcs_substring":
        longer = max(len(a), len(b))
        outside = longer - SequenceMatcher(None, a, b).find_longest_match().size
        return outside if distance else 1 - outside / max(1, longer)
    similarity = bag_similarity(options, a, b) if name in BAGS else (SIMILARITIES | RATIOS)[name](a, b)
    return (100 if name in RATIOS else 1) - similarity if distance else similarity


def garble(rng: random.Random, text: str) -> str:
    """Makes typing slips in text, and may reorder its words or keep only a part."""
    chars = list(text)
    for _ in range(rng.choice([0, 1, 2, 5, len(text) // 4]) if text else 0):
        at = rng.randrange(len(chars) + 1)
        two, other = chars[at : at + 2], [rng.choice(text)]
        chars[at : at + 2] = rng.choice([two[1:], other + two, other + two[1:], two[::-1], two[1:] + other + two[:1]])
    words = "".join(chars).split(" ")
    if rng.random() < 0.25:
        rng.shuffle(words)
    text = " ".join(words)
    if rng.random() < 0.35:
        start = rng.randrange(len(text) + 1)
        text = text[start : start + rng.randrange(len(text) + 1)]
    return text


def seeded_pairs(count: int, seed: int) -> list[tuple[str, str]]:
    rng = random.Random(seed)
    alphabets = [
        "ab",
        "abc ",
        "etaoinshrdlucmfwyp    ",
        "an\u0303\u0301ñé\0😀👩\u200d💻 \t\x1f\x85\xa0\u3000\u200b",
        "".join(map(chr, range(0x4E00, 0x4E90))) + "e" * 20 + " " * 9,
    ]

    def text(alphabet: str) -> str:
        length = rng.choice([rng.randrange(9), rng.randrange(64), rng.randrange(64), rng.randrange(300)])
        return "".join(rng.choices(alphabet, k=rng.choice([63, 64, 65, 128, 129, 199, 200, *[length] * 50])))

    edges = ["", " ", "\t \n", "a", "ab", "CA", "ABC", "a a b", "b a", "martha", "marhta", "ñ", "n\u0303", "a" * 16]
    pairs = [(a, b) for a in edges for b in edges]
    for _ in range(count):
        alphabet = rng.choice(alphabets)
        a = text(alphabet)
        b = text(alphabet) if rng.random() < 0.3 else garble(rng, a)
        pairs.append((a, b) if rng.random() < 0.5 else (b, a))
    return pairs


def main() -> None:
    pairs = seeded_pairs(700, seed=1)
    cases = [{"options": options, "scores": [score(options, a, b) for a, b in pairs]} for options in CASES]
    freeze("similarity", "scores.json.gz", {"pairs": pairs, "cases": cases})


if __name__ == "__main__":
    main()
