"""Freezes what `tokenizers` gives under seeded random pipelines, and what its regular expressions match."""

import base64
import io
import json
import os
import random
import tempfile
from pathlib import Path
from typing import Any

import sentencepiece
from freezing import freeze
from sentencepiece import sentencepiece_model_pb2
from tokenizers import Regex, Tokenizer, pre_tokenizers
from unicode_text import TRICKY, random_text

Spec = dict[str, Any]

RULES = {
    "\r": " ",
    "\n": " ",
    "\x1c": "",
    "\ufeff": "",
    "ﬁ": "fi",
    "e\u0301": "é",
    "ｶﾞ": "ガ",
    "½": "1/2",
    "Z": "z",
    "z9": "x",
}
BEHAVIORS = ["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]
REGEXES = [
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
    r"[\p{Lu}\p{Lt}\p{M}]*[\p{Ll}\p{Lo}]+(?i:'[sdmt])?| ?[^(\s|[.,!?…])]+",
    r"[\p{Han}]+|[\p{L}&&[^\p{Han}a-e]]++|\P{^P}",
    r"\d{1,2}+|a{2}?b|e{,2}z|\w*+a|\s+?",
    r"[一-龥\x{3040}-\u309f]+|[!\"#$%&'()*+,\-./\[\\\]^_`{|}~][A-Za-z]+|[a-]",
    r" {2,}",
    r"^.|.$",
    r"\A\s+|\s\Z|a\z",
    r"\b",
    r"a*",
    r"(?<=a)b|(?<!\w)[\W\D]|(?>e|ez)z",
    r"b(?i)a|z",
]
LITERALS = [" ", "a", "ab", ".", r"\d", "▁", ""]
ADDED = ["<s>", "<m>", "<m>>", "ab", "Zé", "a b", "\n", "中"]
WRITTEN = [
    "",
    "a\r\nb\r\n\r\n",
    "\ufeffa\0b ",
    "a—b ¿a? “a” a’s",
    "Māori MĀORI ab☃",
    "a<s>b <m> <m>><s>",
    "  a  ab e\u0301\u0323 z9 ",
    "a'S b'ſ I'LL 12345 ezz",
]
PIECES = [*TRICKY, *ADDED * 3, *" ab" * 20, "▁", "\r\n", "e\u0301", "ｶﾞ", "'s", "12"]


def charsmap() -> str:
    model = io.BytesIO()
    with tempfile.TemporaryDirectory() as folder:
        rules = Path(folder) / "rules.tsv"
        lines = ("\t".join(" ".join(f"{ord(c):X}" for c in side) for side in rule) for rule in RULES.items())
        rules.write_text("\n".join(lines) + "\n")
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(["ab"]),
            model_writer=model,
            model_type="char",
            normalization_rule_tsv=str(rules),
            minloglevel=2,
        )
    proto = sentencepiece_model_pb2.ModelProto.FromString(model.getvalue())
    return base64.b64encode(proto.normalizer_spec.precompiled_charsmap).decode()


def flags(rng: random.Random, names: str) -> Spec:
    return {name: rng.random() < 0.5 for name in names.split()}


def pattern(rng: random.Random) -> Spec:
    return {"Regex": rng.choice(REGEXES)} if rng.random() < 0.6 else {"String": rng.choice(LITERALS)}


def some(rng: random.Random, key: str, choices: list[Spec]) -> Spec | None:
    chosen = rng.sample(choices, rng.choice([0, 1, 1, 2, 2, 3]))
    return {"type": "Sequence", key: chosen} if len(chosen) > 1 else next(iter(chosen), None)


def normalizer(rng: random.Random, precompiled: str) -> Spec | None:
    plain = ["NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt", "ByteLevel"]
    choices: list[Spec] = [
        {"type": "BertNormalizer"} | flags(rng, "clean_text handle_chinese_chars strip_accents lowercase"),
        {"type": "Prepend", "prepend": rng.choice(["▁", "a "])},
        {"type": "Strip"} | flags(rng, "strip_left strip_right"),
        *({"type": "Replace", "pattern": pattern(rng), "content": rng.choice(["", "▁", "b a"])} for _ in range(2)),
        *[{"type": "Precompiled", "precompiled_charsmap": precompiled}] * 2,
    ]
    return some(rng, "normalizers", choices + [{"type": name} for name in plain])


def pre_tokenizer(rng: random.Random) -> Spec | None:
    split = {"type": "Split", "pattern": pattern(rng), "behavior": rng.choice(BEHAVIORS)} | flags(rng, "invert")
    metaspace = {"type": "Metaspace", "replacement": "▁"}
    choices: list[Spec] = [
        *[split] * 4,
        *(metaspace | {"prepend_scheme": s} | flags(rng, "split") for s in ["first", "first", "always", "never"]),
        metaspace | {"add_prefix_space": True},
        *[{"type": "ByteLevel"} | flags(rng, "add_prefix_space trim_offsets use_regex")] * 3,
        {"type": "Digits"} | flags(rng, "individual_digits"),
        {"type": "Punctuation", "behavior": rng.choice(BEHAVIORS)},
        {"type": "CharDelimiterSplit", "delimiter": "a"},
        {"type": "FixedLength", "length": 3},
        *({"type": name} for name in ["BertPreTokenizer", "Whitespace", "WhitespaceSplit"]),
    ]
    return some(rng, "pretokenizers", choices)


def post_processor(rng: random.Random) -> Spec | None:
    def slots(written: str) -> list[Spec]:
        return [
            {"Sequence" if s[0] in "AB" else "SpecialToken": {"id": s[0], "type_id": int(s[1])}}
            for s in written.split()
        ]

    ends, trimming = {"cls": ["<s>", 1], "sep": ["</s>", 2]}, flags(rng, "trim_offsets add_prefix_space")
    byte_level = {"type": "ByteLevel"} | trimming
    template = {
        "type": "TemplateProcessing",
        "single": slots(rng.choice(["x0 A0", "A1 x2"])),
        "pair": slots(rng.choice(["x0 A0 x1 B1", "B0 x0 A2"])),
        "special_tokens": {"x": {"id": "x", "ids": [1, 2], "tokens": ["<s>", "</s>"]}},
    }
    both = {"type": "Sequence", "processors": rng.sample([byte_level, template], 2)}
    bert, roberta = {"type": "BertProcessing"} | ends, {"type": "RobertaProcessing"} | ends | trimming
    return rng.choice([None, bert, roberta, byte_level, template, both])


def models() -> dict[str, Spec]:
    """Without types, as in old files."""
    letters = sorted({*TRICKY.lower(), *pre_tokenizers.ByteLevel.alphabet(), "▁"})
    merges = [
        ("a", "b"),
        ("▁", "a"),
        ("Ġ", "a"),
        ("Ġ", "Ġ"),
        ("b", "Ġ"),
        ("Ã", "©"),
        ("1", "2"),
        ("a", "a"),
        ("b", " "),
    ]
    pieces = ["<unk>", "<s>", "</s>", *letters, *map("".join, merges)]

    def numbered(listed: list[str]) -> Spec:
        return {"vocab": {piece: i for i, piece in enumerate(listed)}, "unk_token": "<unk>"}

    continuing = {"continuing_subword_prefix": "##", "max_input_chars_per_word": 30}
    return {
        "WordLevel": numbered(pieces),
        "WordPiece": numbered(pieces + ["##" + piece for piece in pieces]) | continuing,
        "BPE": numbered(pieces) | {"merges": [list(merge) for merge in merges]},
        "Unigram": {"vocab": [[piece, -1 - i / 1024] for i, piece in enumerate(pieces)], "unk_id": 0},
    }


def answer(tokenizer: Any, rng: random.Random, text: str) -> Spec:
    case: Spec = {"text": text, "special": rng.random() < 0.7, "maxLength": rng.choice([0, 0, rng.randrange(5, 20)])}
    strategies = ["longest_first", "only_first", "only_second"]
    if rng.random() < 0.3:
        case |= {"second": random_text(rng, PIECES, 10), "strategy": rng.choice([0, 0, 1, 2])}
    tokenizer.no_truncation()
    if case["maxLength"]:
        tokenizer.enable_truncation(case["maxLength"], strategy=strategies[case.get("strategy", 0)])
    try:
        found = tokenizer.encode(text, case.get("second"), add_special_tokens=case["special"])
    except Exception as error:
        if "too short" not in str(error):
            raise
        return case | {"tooShort": True}
    return case | {"ids": found.ids, "pieces": found.tokens, "offsets": found.offsets, "typeIDs": found.type_ids}


def pipeline(rng: random.Random, known: dict[str, Spec], precompiled: str) -> Spec | None:
    """None if the reference panics, as it does on some empty matches, or if an added token normalizes to nothing."""
    model = rng.choice(list(known))
    file: Spec = {
        "added_tokens": [
            {"id": 0, "content": content} | flags(rng, "single_word lstrip rstrip normalized special")
            for content in rng.sample(ADDED, rng.randrange(4))
        ],
        "normalizer": normalizer(rng, precompiled),
        "pre_tokenizer": pre_tokenizer(rng),
        "post_processor": post_processor(rng),
    }
    texts = rng.sample(WRITTEN, 3) + [random_text(rng, PIECES, 14) for _ in range(5)]
    try:
        tokenizer = Tokenizer.from_str(json.dumps(file | {"model": known[model]}))
        normalize = tokenizer.normalizer.normalize_str if tokenizer.normalizer else str
        contents = [normalize(token["content"]) for token in file["added_tokens"] if token["normalized"]]
        if "" in contents or len(set(contents)) < len(contents):
            return None
        cases = [answer(tokenizer, rng, text) | {"normalized": normalize(text)} for text in texts]
    except BaseException as error:
        if type(error).__name__ != "PanicException":
            raise
        return None
    return {"file": file, "model": model, "cases": cases}


def splits(rng: random.Random, regex: str) -> Spec:
    split = pre_tokenizers.Split(Regex(regex), "isolated")
    texts = WRITTEN + [random_text(rng, PIECES, 30) for _ in range(40)]
    return {text: [word for word, _ in split.pre_tokenize_str(text)] for text in texts}


def main(seed: int = 4, count: int = 400) -> None:
    rng, known, precompiled = random.Random(seed), models(), charsmap()
    frozen = {
        "models": known,
        "pipelines": [found for _ in range(count) if (found := pipeline(rng, known, precompiled))],
        "splits": {regex: splits(rng, regex) for regex in REGEXES},
    }
    freeze("pipeline", "encodings.json.gz", frozen)


if __name__ == "__main__":
    os.environ["RUST_BACKTRACE"] = "0"
    main()
