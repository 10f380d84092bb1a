"""States what shingles are, in plain Python, and freezes their counts and similarities for seeded texts."""

import functools
import itertools
import random
import re
import unicodedata

import unicodedata2

# The blocks of the scripts that are written without spaces.
UNSPACED = (
    "\u0e00-\u109f\u1780-\u17ff\u1950-\u19df\u1a20-\u1aaf\u1b00-\u1b7f\u3000-\u312f\u31a0-\u31ff\u3400-\ua48f"
    "\ua980-\ua9ff\uaa60-\uaadf\uf900-\ufaff\U00016fe0-\U0001b2ff\U00020000-\U000323af"
)
# A run of words, a run of characters, or a whole short text after None.
Shingle = tuple[str | None, ...] | str


def category_class(categories: str) -> str:
    runs = itertools.groupby(map(chr, range(0x110000)), lambda c: unicodedata2.category(c)[0] in categories)
    spans = (list(run) for inside, run in runs if inside)
    return "[" + "".join(f"{span[0]}-{span[-1]}" for span in spans) + "]"


@functools.cache
def word_pattern() -> re.Pattern[str]:
    letter, mark = category_class("LN"), category_class("M")
    return re.compile(f"(?=[{UNSPACED}]){letter}{mark}*|{letter}(?:(?![{UNSPACED}]){letter}|{mark})*")


def shingles(text: str, size: int = 5, characters: bool = False) -> frozenset[Shingle]:
    text = " ".join(unicodedata2.normalize("NFKC", text).lower().split())
    units = text if characters else tuple(word_pattern().findall(text))
    found = frozenset(units[start : start + size] for start in range(len(units) - size + 1))
    return found if len(found) >= 3 else frozenset([(None, text)] if text else [])


def jaccard(a: frozenset[Shingle], b: frozenset[Shingle]) -> float:
    shared = len(a & b)
    return shared / (len(a) + len(b) - shared) if shared else 0.0


def containment(row: frozenset[Shingle], item: frozenset[Shingle]) -> float:
    return len(row & item) / len(item) if item else 0.0


def main() -> None:
    from freezing import freeze
    from unicode_text import TRICKY, random_text  # Slow to load, and only freezing needs it.

    rng = random.Random(1)
    phrases = [
        *("The quick brown fox ", "don't STOP_now, 3.14 ", "Donaudampfschifffahrtsgesellschaft ", "ΟΔΟΣ οδος "),
        *("Съешь ещё этих булок ", "مَرْحَبًا بالعالم ", "नमस्ते दुनिया ", "বাংলা ভাষা ", "น้ำที่ไหน", "བོད་སྐད་", "ភាសាខ្មែរ"),
        *("今天天气很好\uff0c", "コーヒーをのむ。", "한국어 문장 ", "\uff21\uff22\uff23 "),
        *("Tiếng Việt ", "a b a b a b "),
    ]
    pairs = [("C++ developer", "C# developer"), ("C++  Developer\n", "c++ developer"), ("", " \n"), ("?!", "?!")]
    pairs += [("a b " * 9, "a b " * 10), ("a b c " * 9, "a b c " * 10), ("a b c d e f g", "g f e d c b a")]
    for _ in range(250):
        text = random_text(rng, [*TRICKY, *phrases * 4], 30)
        cut = rng.randrange(len(text) + 1)
        edited = text[:cut] + random_text(rng, [*TRICKY, *phrases], 3) + text[cut + rng.randrange(3) :]
        pairs.append((text, rng.choice([edited, edited.upper(), unicodedata.normalize("NFD", edited)])))
    # This Python may not know the case of the newest characters.
    pairs = [(a, b) for a, b in pairs if all(unicodedata.category(c) == unicodedata2.category(c) for c in a + b)]
    cases = []
    for size, characters in [(5, False), (1, False), (2, False), (4, True)]:
        sets = [(shingles(a, size, characters), shingles(b, size, characters)) for a, b in pairs]
        counts, similarities = [[len(a), len(b)] for a, b in sets], [jaccard(a, b) for a, b in sets]
        cases.append({"size": size, "characters": characters, "counts": counts, "jaccard": similarities})
    freeze("shingle", "pairs.json", {"pairs": pairs, "cases": cases})


if __name__ == "__main__":
    main()
