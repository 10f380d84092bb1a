"""Freezes the text that each decoder of `tokenizers` gives for seeded random ids."""

import json
import random
from typing import Any

from freezing import freeze
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers

WORDS = ["a", "b", "##c", "##", ".", "n't", "'s", "' ", "do not", " x ", "  ", "|", "d</w>", "</w>e", "<pad>", "語 é"]
MARKED = ["▁", "▁f", "▁▁g▁", "Ġh", "Ċ", "Ń", "ġ", "Ã", "©", "æ", "Ĺ", "¥", "ð", "Ł", "í", "ł", "ÿ"]
BYTES = ["<0x41>", "<0xC3>", "<0xa9>", "<0xE8>", "<0xFF>", "<0xZZ>"]


def chains() -> dict[str, Any]:
    d = decoders
    return {
        "none": None,
        "ByteLevel": d.ByteLevel(),
        "WordPiece": d.WordPiece(),
        "WordPiece without cleanup": d.WordPiece(cleanup=False),
        "Metaspace": d.Metaspace(),
        "Metaspace never": d.Metaspace(prepend_scheme="never"),
        "BPEDecoder": d.BPEDecoder(),
        "CTC": d.CTC(),
        "ByteFallback": d.Sequence([d.ByteFallback(), d.WordPiece()]),
        "Strip": d.Strip(" ", 1, 0),
        "Strip the end": d.Strip("▁", 0, 1),
        "Replace": d.Replace(Regex(r"[a-c]+|\s"), "_"),
        "Llama": d.Sequence([d.Replace("▁", " "), d.ByteFallback(), d.Fuse(), d.Strip(" ", 1, 0)]),
    }


def main() -> None:
    vocabulary = {piece: i for i, piece in enumerate(["[UNK]", *WORDS, *MARKED, *BYTES])}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.add_special_tokens(
        ["[UNK]", "<s>", AddedToken("<N>", normalized=True), AddedToken("<n2>", normalized=True)]
    )
    tokenizer.add_tokens([AddedToken("Zé", normalized=True), AddedToken("Ġ y", normalized=False)])
    rng, size = random.Random(4), tokenizer.get_vocab_size()
    pools = [range(size), [vocabulary[piece] for piece in MARKED], [1, *(vocabulary[piece] for piece in BYTES)]]
    rows = [rng.choices(pools[i % 3], k=rng.randrange(9)) for i in range(180)]
    file, frozen = json.loads(tokenizer.to_str()), {}
    for name, chain in chains().items():
        tokenizer.decoder = chain
        frozen[name] = {
            "decoder": json.loads(tokenizer.to_str())["decoder"],
            "kept": tokenizer.decode_batch(rows, skip_special_tokens=False),
            "skipped": tokenizer.decode_batch(rows, skip_special_tokens=True),
        }
    freeze("decode", "texts.json", {"file": file, "ids": rows, "chains": frozen})


if __name__ == "__main__":
    main()
