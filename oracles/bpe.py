"""Freezes the ids that `tokenizers` and `tiktoken` give under small BPE vocabularies."""

import base64
import json
import random
from typing import Any

import tiktoken
from freezing import freeze
from tiktoken_ext import openai_public
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors
from unicode_text import TRICKY, random_text
from wordpiece import MAX_LENGTH, answers

LLAMA3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
QWEN2 = LLAMA3.replace("{1,3}", "")
WORDS = [
    "the",
    "The",
    "THE",
    "token",
    "aaa",
    "ab",
    "мир",
    "中文",
    "é",
    "19",
    "7",
    "'s",
    "'LL",
    "'re",
    "'ſ",
    "'",
    "!",
    "/",
]
SPACES = [*" " * 12, "\n", "\n", "\r\n", "\t", "\u00a0", "\u3000"]
END = "<|endoftext|>"
WRITTEN = ["", " ", "a" * 301, "!" * 200, " " * 99 + "a", "a \n  ", "aZ Za", "☃☃😀a☃", f"a {END} b", "the\0token"]


def tiktoken_pattern(name: str) -> str:
    """An encoding's own pattern, without downloading its ranks."""
    if name in ("llama3", "qwen2"):
        return LLAMA3 if name == "llama3" else QWEN2
    module: Any = openai_public
    module.load_tiktoken_bpe = lambda *_, **__: {}
    return str(module.ENCODING_CONSTRUCTORS[{"gpt2": "r50k"}.get(name, name) + "_base"]()["pat_str"])


def split_then_bytes(pattern: str) -> Any:
    split = pre_tokenizers.Split(Regex(pattern), "isolated")
    return pre_tokenizers.Sequence([split, pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)])


def learn(texts: list[list[str]], alphabet: list[str], prefix: str = "") -> dict[str, Any]:
    """Merges random neighbours. The library's trainer breaks ties differently on each run."""
    rng, vocab = random.Random(4), dict.fromkeys(alphabet)
    merges: dict[Any, None] = {}
    texts = [list(text) for text in texts if len(text) > 1]
    for text in rng.choices(texts, k=350):
        i = rng.randrange(len(text))
        if i and text[i - 1] in vocab and text[i] in vocab:
            left, right = text[i - 1 : i + 1]
            text[i - 1 : i + 1] = [left + right.removeprefix(prefix)]
            vocab[text[i - 1]] = merges[left, right] = None
    return {"vocab": {piece: i for i, piece in enumerate(vocab)}, "merges": list(merges)}


def pipeline(model: dict[str, Any], pre_tokenizer: Any, normalizer: Any = None, **options: Any) -> Any:
    tokenizer = Tokenizer(models.BPE(**model, **options))
    tokenizer.pre_tokenizer, tokenizer.normalizer = pre_tokenizer, normalizer
    tokenizer.add_special_tokens([END])
    return tokenizer


def classic(words: list[str], prefix: str = "", suffix: str = "", extra: tuple[str, ...] = (), **options: Any) -> Any:
    spelled = [[prefix * (i > 0) + c + suffix * (i == len(w) - 1) for i, c in enumerate(w)] for w in words]
    alphabet = sorted({c for word in spelled for c in word if not set(c) & set("Z☃😀и")})
    model = learn(spelled, [*alphabet, "<unk>", *extra], prefix)
    options |= {"continuing_subword_prefix": prefix, "end_of_word_suffix": suffix}
    return pipeline(model, pre_tokenizers.WhitespaceSplit(), **options)


def main() -> None:
    rng, level = random.Random(5), pre_tokenizers.ByteLevel
    texts = WRITTEN + [random_text(rng, [*TRICKY, *WORDS * 12, *SPACES * 8, END], 24) for _ in range(120)]
    spell, alphabet = level(add_prefix_space=False, use_regex=False).pre_tokenize_str, sorted(level.alphabet())
    samples = [list(spell("".join(rng.choices(WORDS + SPACES, k=2)))[0][0]) for _ in range(120)]
    model = learn(samples, [*alphabet, "Ġtoken", END])
    words = [*WORDS, *(a + b for a in WORDS for b in WORDS[:5]), *TRICKY]
    fallback = tuple(f"<0x{b:02X}>" for b in range(0xF0))
    digits = pre_tokenizers.Sequence([pre_tokenizers.Digits(individual_digits=True), level(add_prefix_space=False)])
    pipelines = {
        "gpt2": pipeline(model, level(add_prefix_space=False)),
        "prefix space": pipeline(model, level(add_prefix_space=True)),
        "llama3": pipeline(model, split_then_bytes(LLAMA3), ignore_merges=True),
        "qwen2": pipeline(model, split_then_bytes(QWEN2), normalizers.NFC()),
        "missing bytes": pipeline(learn(samples, alphabet[:150] + alphabet[160:]), digits),
        "dropping": classic(words),
        "unknown": classic(words, unk_token="<unk>", ignore_merges=True, extra=("aZ",)),
        "fused": classic(words, unk_token="<unk>", fuse_unk=True),
        "fallback": classic(words, extra=fallback, unk_token="<unk>", fuse_unk=True, byte_fallback=True),
        "affixes": classic(words, "##", "</w>", fallback, unk_token="<unk>", byte_fallback=True),
    }
    pipelines["prefix space"].post_processor = processors.RobertaProcessing((END, 257), (END, 257))
    frozen = {name: answers(tokenizer, texts) for name, tokenizer in pipelines.items()}
    gpt2 = frozen["gpt2"]["file"]["model"]
    gpt2["merges"] = [" ".join(pair) for pair in gpt2["merges"]]
    files = {"vocab.json": json.dumps(gpt2["vocab"]), "merges.txt": "\n".join(["#version: 0.2", *gpt2["merges"], ""])}

    pieces = sorted({text[i : i + n] for text in map(str.encode, texts) for i in range(len(text)) for n in (2, 3, 4)})
    common = [piece for piece in pieces if sum(piece in text.encode() for text in texts) > 4]
    chosen = [bytes([b]) for b in range(256)] + rng.sample(common, len(common)) + [b" token"]
    ranks = {piece: i for i, piece in enumerate(chosen)}
    files["small.tiktoken"] = "".join(f"{base64.b64encode(piece).decode()} {i}\n" for piece, i in ranks.items())
    patterns = {name: tiktoken_pattern(name) for name in ("gpt2", "cl100k", "o200k", "llama3", "qwen2")}
    ranked = {}
    for name, pattern in (patterns | {r"\p{L}+|\d": r"\p{L}+|\d"}).items():
        encoding = tiktoken.Encoding(name, pat_str=pattern, mergeable_ranks=ranks, special_tokens={END: 9000})
        ranked[name] = encoding.encode_batch(texts, allowed_special="all")
    # Random ids cut characters in two.
    rows = [rng.choices([*ranks.values(), *[9000] * 20], k=rng.randrange(9)) for _ in range(150)]
    decoded = [{"ids": row, "text": encoding.decode(row)} for row in rows]
    tokenized = {"texts": texts, "maxLength": MAX_LENGTH, "pipelines": frozen}
    freeze("bpe", "ids.json", tokenized | {"files": files, "ranked": ranked, "decoded": decoded})


if __name__ == "__main__":
    main()
