"""Freezes nltk's stems, jellyfish's codes, scikit-learn's stop words and re.sub's results, on made-up words."""

import random
import re
from collections.abc import Callable

import jellyfish
from freezing import freeze
from nltk.stem import PorterStemmer, SnowballStemmer
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

# Each language's roots, and the endings that are joined to them.
PARTS = {
    "english": (
        "relat hop condition gener sens happ form nation sk agr real",
        "s es ies ed ing ly y e ion ional ive ness ful ement izer ization ibility 's",
    ),
    "french": (
        "continu nation fin jou mang heur polit essay premi chev aigu",
        "e s er ez ait aient ement ion ions ique ité euse eux aux issant ière ée ë ës",
    ),
    "german": (
        "freund häus kind schön bedeut straß ergeb bau",
        "e en er ern es s st lich ung keit heit isch nis nisse ig",
    ),
    "italian": (
        "differ conosc parl nazion pot abit qualit giud ess",
        "a e i o enza enze ando arlo endogli amente azione ità ivo logia erà ché",
    ),
    "portuguese": (
        "freqü agü nacion fal cora import esper lingü pass",
        "a e os ar ão ões ção ência ente amente idade ável avelmente eira íamos ç ança",
    ),
    "spanish": (
        "inform nacion constit habl lleg distrib comunic hu constru",
        "a e os ar acion ación ucion ución uciones amente idad ándole yendo yo uen ías",
    ),
}
SOUNDS = [*"abcdefghijklmnopqrstuvwxyz", *"aeiouh" * 2, *"ñßÉ'7ﬁя😀\u0301"]
SOUNDS += re.findall(r"\w+", "Mac Kn Ph Pf Sch Wr Gn ae gh dge tch tio sia cia mb ee ie nd rt ev ay wh")
REPLACEMENTS = [
    (r"\bSt\b\.?", "Street"),
    (r"(\w+), (\w+)", r"\2 \1"),
    (r"(?P<a>\d)(x)?(?P<b>\d)", r"\g<b>\2\g<1>0\g<0>"),
    (r"(?P<c>\w)(?P=c)+", r"\g<c>"),
    (r"(?i)é|st", r"\\\n"),
    (r"[^\w\s]", ""),
    (r"[\W\d]+", "-"),
    (r"[a-c\[\]-]", "_"),
    (r"(?<=\d)\B(?!x)", ","),
    (r"\s*$", "."),
    (r"(?m)^.{,2}", ">"),
    (r"x*", "-"),
    (r"^|\w*?", r"<\g<0>>"),
    (r"(?iu)\b|(s)t", r"|\1"),
    (r"\S\Z", "$"),
]
TEXTS = ["", "12 St. Stéphane, Éa St\n", "Müller, Zoë ٣٤ 1x2 😀😀 aab", "e\u0301St [a-z]\u00a0\x1c²_\nxxb 1000"]


def stemmer(name: str) -> Callable[[str], str]:
    reference = PorterStemmer(PorterStemmer.ORIGINAL_ALGORITHM) if name == "porter" else SnowballStemmer(name)
    return lambda word: str(reference.stem(word))


def made_up_names(count: int) -> list[str]:
    rng = random.Random(1)
    return sorted({"".join(rng.choices(SOUNDS, k=rng.randrange(7))) for _ in range(count)})


def main() -> None:
    stems = {}
    for name, (roots, endings) in (PARTS | {"porter": PARTS["english"]}).items():
        words = ["", "a", "is", "日本", *(root + ending for root in roots.split() for ending in ["", *endings.split()])]
        stem = stemmer(name)
        stems[name] = {word: stem(word) for word in words}
    freeze("words", "stems.json", stems)
    names = made_up_names(1500)
    codes = {
        code: {name: getattr(jellyfish, code)(name) for name in names} for code in ("soundex", "metaphone", "nysiis")
    }
    freeze("words", "codes.json", codes)
    freeze("words", "stop_words.json", sorted(ENGLISH_STOP_WORDS))
    cases = [[pattern, new, text, re.sub(pattern, new, text)] for pattern, new in REPLACEMENTS for text in TEXTS]
    freeze("words", "replacements.json", cases)


if __name__ == "__main__":
    main()
