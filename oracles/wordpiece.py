"""Freezes the ids that `tokenizers` gives under small WordPiece pipelines, and its view of every code point."""

import json
import random
from typing import Any

from freezing import freeze
from tokenizers import AddedToken, Tokenizer, models, normalizers, pre_tokenizers, processors
from unicode_text import TRICKY, plane_digests, random_text

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
WORDS = ["the", "The", "un", "able", "token", "izer", "maori", "Māori", "οδος", "οδοσ", "internationalization", "19"]
ADDED = [
    AddedToken("<l>", lstrip=True, normalized=False),
    AddedToken("<r>", rstrip=True, normalized=False),
    AddedToken("<r>>", normalized=False),
    AddedToken("ab", single_word=True, normalized=False),
    AddedToken("Zé", normalized=True),
    AddedToken("able", normalized=False),
]
ACROSS_WORDS = [AddedToken("a-b", normalized=True), AddedToken("The e", normalized=True, single_word=True, rstrip=True)]
MAX_LENGTH = 7
WRITTEN = [
    "",
    " \r\n",
    "the\0token a\0",
    "the—token ¿the? “the” the’s",
    "Māori MĀORI",
    "unable un☃ unable☃able",
    "the[SEP]the [sep] [MASK][MASK] [CLS",
    "ΟΔΟΣ İ",
    "a" * 100 + " " + "a" * 101 + " " + "é" * 100 + " " + "я" * 300,
    "the the the the the",
    "the the the the the   \0",
    "the the the the the the",
    "the the the the the[SEP]",
    "the the the the tokenizer",
]


def vocabulary() -> dict[str, int]:
    spellings = TRICKY + TRICKY.lower() + normalizers.NFKD().normalize_str(TRICKY)
    pieces = WORDS + sorted({c for c in spellings if not c.isspace()} - set("\0Z😀"))
    return {piece: i for i, piece in enumerate([*SPECIAL, *pieces, *("##" + piece for piece in pieces), " "])}


def pipeline(normalizer: Any, pre_tokenizer: Any, added: list[Any], processor: Any = None) -> Any:
    tokenizer = Tokenizer(models.WordPiece(vocabulary(), unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizer
    tokenizer.post_processor = processor or processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.add_special_tokens(SPECIAL)
    tokenizer.add_tokens(added)
    return tokenizer


def pipelines() -> dict[str, Any]:
    bert, split = normalizers.BertNormalizer, pre_tokenizers.BertPreTokenizer()
    template = processors.TemplateProcessing("[CLS] [MASK] $A [SEP]", None, [(s, i) for i, s in enumerate(SPECIAL)])
    roberta = processors.RobertaProcessing(("[SEP]", 3), ("[PAD]", 0))
    folding = normalizers.Sequence([normalizers.NFKD(), normalizers.StripAccents(), normalizers.Lowercase()])
    both = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), split])
    return {
        "uncased": pipeline(bert(), split, []),
        "cased": pipeline(bert(lowercase=False), split, []),
        "added": pipeline(bert(), split, ADDED, template),
        "added across words": pipeline(bert(), split, ADDED + ACROSS_WORDS, roberta),
        "unclean": pipeline(bert(clean_text=False, handle_chinese_chars=False, strip_accents=False), split, ADDED),
        "folding": pipeline(folding, pre_tokenizers.Whitespace(), ADDED + ACROSS_WORDS),
        "two splits": pipeline(normalizers.NFKC(), both, []),
        "unsplit": pipeline(None, None, ADDED),
    }


def answers(tokenizer: Any, texts: list[str]) -> dict[str, Any]:
    ids = [encoding.ids for encoding in tokenizer.encode_batch(texts, add_special_tokens=False)]
    tokenizer.enable_truncation(MAX_LENGTH)
    cut = [encoding.ids for encoding in tokenizer.encode_batch(texts)]
    tokenizer.enable_padding(length=32)  # Saved, with the truncation, for lodepipe to ignore.
    return {"file": json.loads(tokenizer.to_str()), "ids": ids, "cut": cut}


def sweep(normalizer: Any, pre_tokenizer: Any, context: str) -> dict[str, Any]:
    def words(text: str) -> str:
        text = normalizer.normalize_str(text) if normalizer else text
        return " ".join(word for word, _ in pre_tokenizer.pre_tokenize_str(text)) if pre_tokenizer else text

    file = json.loads(pipeline(normalizer, pre_tokenizer, []).to_str())
    file["model"]["vocab"] = {"[UNK]": 0}
    return {"file": file, "context": context, "planes": plane_digests(words, context)}


def main() -> None:
    rng = random.Random(2)
    names = [token.content for token in ADDED + ACROSS_WORDS] + SPECIAL
    texts = WRITTEN + [random_text(rng, [*TRICKY, *WORDS * 3, *names, *" " * 30], 24) for _ in range(250)]
    frozen = {name: answers(tokenizer, texts) for name, tokenizer in pipelines().items()}
    freeze("wordpiece", "ids.json", {"texts": texts, "maxLength": MAX_LENGTH, "pipelines": frozen})
    bert, split = normalizers.BertNormalizer, pre_tokenizers.BertPreTokenizer()
    sweeps = {
        "uncased": sweep(bert(), split, "a@"),
        "cased": sweep(bert(lowercase=False), None, "@"),
        "Whitespace": sweep(None, pre_tokenizers.Whitespace(), "@!"),
        "StripAccents": sweep(normalizers.StripAccents(), None, "@"),
    }
    for form in ("NFC", "NFD", "NFKC", "NFKD"):
        sweeps[form] = sweep(getattr(normalizers, form)(), None, "@ a\u0301@\u0323")
    freeze("wordpiece", "sweeps.json", sweeps)


if __name__ == "__main__":
    main()
