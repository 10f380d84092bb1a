"""`normalize`'s word options against nltk, jellyfish and scikit-learn, on the Snowball vocabularies and Febrl names."""

import csv
import re
import unicodedata
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import jellyfish
import pytest
from nltk.stem import PorterStemmer, SnowballStemmer
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

Check = Callable[[str, dict[str, Any], list[str], list[Any]], None]
ODD = [
    "",
    " ",
    "😀",
    "Running😀dogs ❤️",
    "Mu\u0303noz Muñoz",
    "q\u0301uickly",
    "STRAẞE ǅ İs",
    "O’Brien's",
    "naciones" * 30,
]


def by_word(apply: Callable[[str], str], texts: list[str], elides: bool = False) -> list[str]:
    run = r"[^\W_](?:[^\W_]|[\u0300-\u036f])*"
    word = re.compile(run if elides else f"{run}(?:['’]{run})*")
    once = cache(lambda found: apply(unicodedata.normalize("NFC", found.replace("’", "'"))))
    return [word.sub(lambda match: once(match[0]), text) for text in texts]


def vocabulary(data: Path, name: str) -> list[str]:
    return (data / f"snowball/{name}.txt").read_text("utf-8").splitlines()


@pytest.mark.parametrize("name", ["porter", "english", "french", "german", "italian", "portuguese", "spanish"])
def test_stem(check: Check, data: Path, name: str) -> None:
    reference = PorterStemmer(PorterStemmer.ORIGINAL_ALGORITHM) if name == "porter" else SnowballStemmer(name)
    words = vocabulary(data, name) + ODD
    check("normalize", {"stem": name}, words, by_word(reference.stem, words, name in ("french", "italian")))


@pytest.mark.parametrize("name", ["soundex", "metaphone", "nysiis"])
def test_phonetic(check: Check, data: Path, name: str) -> None:
    texts = set(ODD + vocabulary(data, "english") + vocabulary(data, "german") + vocabulary(data, "french"))
    for path in data.glob("febrl/*.csv"):
        with path.open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file, skipinitialspace=True):
                texts |= {row["given_name"], row["surname"], row["suburb"]}
    check("normalize", {"phonetic": name}, sorted(texts), by_word(getattr(jellyfish, name), sorted(texts)))


def test_stop_words(check: Check, data: Path) -> None:
    words = [word.title() for word in vocabulary(data, "english")]
    expected = by_word(lambda word: "" if word.lower() in ENGLISH_STOP_WORDS else word, words)
    check("normalize", {"stop_words": "english"}, words, expected)


def test_replace(check: Check, data: Path) -> None:
    texts = [line for path in sorted(data.glob("udhr/*.xml")) for line in path.read_text("utf-8").split("\n")] + ODD
    pattern, new = r"\b(\w)(?P<rest>\w{,3})\b\s?|\d+$", r"\g<rest>-\1"
    expected = [re.sub(pattern, new, text) for text in texts]
    check("normalize", {"replace": [{"pattern": pattern, "with": new}]}, texts, expected)
