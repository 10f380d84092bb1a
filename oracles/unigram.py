"""Freezes what `sentencepiece` and `tokenizers` make of tiny Unigram and SentencePiece models."""

import base64
import io
import json
import random
import tempfile
from pathlib import Path
from typing import Any

import sentencepiece as spm
from freezing import freeze
from sentencepiece import sentencepiece_model_pb2 as pb
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

PROSE = """the river carries the ore down to the mill and the miller weighs it again
a pipeline reads rows, cuts them into tokens... and writes them out -- all of them --- or none
tokens that repeat are remembered; 100 000 or 1000000 of them, it is the same
река несёт руду на мельницу
川が鉱石を運ぶ。水車が回る。
el río lleva el mineral, ¿verdad? café con leche"""
# Each line maps code points to others: spaces, deletions, a composition, and keys that start with other keys.
RULES = "9\t20\nA\t20\nD\t20\nA0\t20\n2581\t20\n1\t\nA8\t20 308\n"
RULES += "65 301\tE9\nFF21\t41\nFF21 301\tC1\nFB01\t66 69\n340\t300\n"
ODD = [
    *" " * 25,
    *"\t\n\r\0\x01\xa0\xa8\u0301\u0340\u0600\u2581\u3000\uff21\ufb01\ufffd☃😀e-.0",
    "\r\n",
    "<u>",
    "<s>",
    "<unk>",
]
MARK = "\u2581"


def train(rules: bool = True, **options: Any) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        (tsv := Path(folder, "rules.tsv")).write_text(RULES)
        options |= {"normalization_rule_tsv": str(tsv)} if rules else {"normalization_rule_name": "identity"}
        spm.SentencePieceTrainer.train(
            sentence_iterator=iter(PROSE.split("\n") * 3 + ["--- ---- -- ... .... 00 000 0000"]),
            model_writer=(out := io.BytesIO()),
            vocab_size=400 if options.get("byte_fallback") else 140,
            hard_vocab_limit=False,
            character_coverage=1.0,
            num_threads=1,
            minloglevel=2,
            **options,
        )
    model = pb.ModelProto.FromString(out.getvalue())
    model.normalizer_spec.ClearField("normalization_rule_tsv")
    return model


def with_unused(model: Any) -> Any:
    for piece in list(model.pieces)[4::3]:
        if piece.type == piece.NORMAL and piece.piece != MARK:
            piece.type = piece.UNUSED
    return model


def with_positive_scores(model: Any) -> Any:
    for piece in model.pieces:
        piece.score += 40
    return model


def piece_type(processor: Any, piece: int) -> str:
    """Python does not tell normal pieces from user-defined ones."""
    kinds = ("unknown", "control", "unused", "byte")
    return next((kind for kind in kinds if getattr(processor, f"is_{kind}")(piece)), "normal")


def piece_models() -> dict[str, Any]:
    llama = {"model_type": "bpe", "byte_fallback": True, "remove_extra_whitespaces": False}
    unescaped, denormalized = train(), train()
    unescaped.normalizer_spec.escape_whitespaces = False
    denormalized.denormalizer_spec.CopyFrom(unescaped.normalizer_spec)
    return {
        "unigram": train(user_defined_symbols=["<u>", "\ufb01"], control_symbols=["--"]),
        "unigram-bytes": train(byte_fallback=True, add_dummy_prefix=False, remove_extra_whitespaces=False),
        "unigram-unused": with_unused(train(rules=False)),
        "unigram-positive": with_positive_scores(train()),
        "unigram-suffix": train(treat_whitespace_as_suffix=True),
        "unigram-unescaped": unescaped,
        "unigram-denormalized": denormalized,
        "bpe": train(model_type="bpe", user_defined_symbols=["<u>"]),
        "bpe-llama": train(rules=False, allow_whitespace_only_pieces=True, **llama),
        "bpe-unused": with_unused(train(model_type="bpe")),
        "bpe-phrases": train(model_type="bpe", split_by_whitespace=False),
    }


def piece_answers(model: Any, texts: list[str]) -> dict[str, Any]:
    file = model.SerializeToString()
    processor = spm.SentencePieceProcessor(model_proto=file)
    ids = processor.encode(texts)
    short = texts[:60]
    return {
        "file": base64.b64encode(file).decode(),
        "ids": ids,
        "pieces": processor.encode(short, out_type=str),
        "offsets": [processor.encode(text, return_type="offset_mapping")["offsets"] for text in short],
        "normalized": [processor.normalize(text) for text in short],
        "vocabulary": [
            {"piece": processor.id_to_piece(i), "score": processor.get_score(i), "type": piece_type(processor, i)}
            for i in range(len(processor))
        ],
        "decoded": [processor.decode([1, *row, 2]) for row in ids[:60]],
    }


def pipelines(pieces: dict[str, Any]) -> dict[str, Tokenizer]:
    def unigram(name: str, normalizer: Any, pre_tokenizer: Any) -> Tokenizer:
        vocab = [(piece.piece, piece.score) for piece in pieces[name].pieces]
        tokenizer = Tokenizer(models.Unigram(vocab, 0, name == "unigram-bytes"))
        tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizer
        tokenizer.add_special_tokens(["<s>"])
        return tokenizer

    def llama(normalizer: Any, pre_tokenizer: Any) -> Tokenizer:
        vocab = {piece.piece: i for i, piece in enumerate(pieces["bpe-llama"].pieces)}
        merges = [(p[:i], p[i:]) for p in vocab for i in range(len(p)) if p[:i] in vocab and p[i:] in vocab]
        tokenizer = Tokenizer(models.BPE(vocab, merges, unk_token="<unk>", fuse_unk=True, byte_fallback=True))
        tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizer
        tokenizer.add_special_tokens(["<s>"])
        return tokenizer

    chars = normalizers.Precompiled(pieces["unigram"].normalizer_spec.precompiled_charsmap)
    steps, metaspace = normalizers.Sequence, pre_tokenizers.Metaspace
    runs, strip = Regex(" {2,}"), normalizers.Strip(left=False)
    return {
        "xlm-r": unigram("unigram", chars, pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), metaspace()])),
        "flan": unigram("unigram", steps([chars, normalizers.Replace(runs, " ")]), metaspace()),
        "t5": unigram(
            "unigram", steps([chars, strip, normalizers.Replace(runs, MARK)]), metaspace(prepend_scheme="first")
        ),
        "bytes": unigram("unigram-bytes", None, metaspace(prepend_scheme="never")),
        "unsplit": unigram("unigram", chars, metaspace(split=False)),
        "llama": llama(steps([normalizers.Prepend(MARK), normalizers.Replace(" ", MARK)]), None),
        "mistral": llama(None, metaspace(prepend_scheme="first", split=False)),
    }


def main() -> None:
    rng = random.Random(4)
    words = PROSE.split()
    texts = ["", " ", "a\0b \0", "the\r\nmill\r\n", *PROSE.split("\n")]
    texts += ["".join(rng.choices([*ODD, *rng.sample(words, 20)], k=rng.randrange(25))) for _ in range(200)]
    # Long enough for the float32 total to round away differences, and to be rebased.
    texts.append(" ".join(rng.choices(["-----", ".....", "00000", "the", "☃"], k=9000)))
    pieces = piece_models()
    files = {name: tokenizer.to_str() for name, tokenizer in pipelines(pieces).items()}
    frozen = {
        "texts": texts,
        "parts": ODD + words,
        "models": {name: piece_answers(model, texts) for name, model in pieces.items()},
        "pipelines": {
            name: {"file": json.loads(file), "ids": [e.ids for e in Tokenizer.from_str(file).encode_batch(texts)]}
            for name, file in files.items()
        },
    }
    freeze("unigram", "ids.json.gz", frozen)


if __name__ == "__main__":
    main()
