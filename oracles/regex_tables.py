"""Generates the character classes of Oniguruma that the tokenizer embeds, by asking `tokenizers`."""

from tokenizers import Regex, normalizers, pre_tokenizers
from unicode_tables import BLOCKS, INTERNAL, ranges, set_apart, write

CATEGORIES = "Lu Ll Lt Lm Lo Mn Mc Me Nd Nl No Pc Pd Ps Pe Pi Pf Po Sm Sc Sk So Zs Zl Zp Cc Cf Co Cn"
SCRIPTS = "Han Hiragana Katakana Hangul Latin Greek Cyrillic Arabic Hebrew Thai Devanagari"


def matching(pattern: str) -> list[list[int]]:
    only = normalizers.Replace(Regex(f"(?m:(?!{pattern}).)+"), "")
    return ranges(c for block in BLOCKS for c in only.normalize_str("".join(block)))


if __name__ == "__main__":
    tables = {name: matching(rf"\p{{{name}}}") for name in f"{CATEGORIES} {SCRIPTS}".split()}
    tables |= {name: matching(pattern) for name, pattern in {"s": r"\s", "w": r"\w", "[w]": r"[\w]"}.items()}
    tables["numeric"] = ranges(set_apart(pre_tokenizers.Digits(individual_digits=True), "a"))
    write(INTERNAL / "tokenizer" / "regex_tables.json", tables)
