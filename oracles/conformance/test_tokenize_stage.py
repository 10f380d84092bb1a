"""tokenize's further columns, vocabulary and decoding against `tokenizers` and `sentencepiece`, on many scripts."""

import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from huggingface_hub import hf_hub_download
from sentencepiece import SentencePieceProcessor
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

PADDED = {"google-bert/bert-base-uncased": "[PAD]", "FacebookAI/roberta-base": "<pad>", "google-t5/t5-small": "<pad>"}

Apply = Callable[..., dict[str, list[Any]]]


@pytest.fixture
def tokenize(run_job: Callable[..., Any], tmp_path: Path) -> Apply:
    def apply(columns: dict[str, Any], output: str = "t", **options: Any) -> dict[str, list[Any]]:
        pq.write_table(pa.table(columns), tmp_path / "in.parquet")
        write = {"from": output, "write": {"path": "out.parquet"}}
        run_job({"stages": [{"read": {"path": "in.parquet"}}, {"name": "t", "tokenize": options}, write]})
        result: dict[str, list[Any]] = pq.read_table(tmp_path / "out.parquet").to_pydict()
        return result

    return apply


@pytest.fixture(scope="module")
def texts(data: Path) -> list[str]:
    paths = sorted((data / "udhr").glob("udhr*"))
    return [line for path in paths for line in path.read_text(encoding="utf-8").splitlines()[10:40]]


def random_ids(size: int) -> list[list[int]]:
    """Half the rows draw on the first ids, where the special and byte pieces are."""
    rng = random.Random(4)
    return [rng.choices(range(300 if i % 2 else size), k=rng.randrange(12)) for i in range(2000)]


@pytest.mark.parametrize("model", PADDED)
def test_padded_pairs_and_vocabulary(model: str, texts: list[str], tokenize: Apply) -> None:
    reference = Tokenizer.from_file(hf_hub_download(model, "tokenizer.json"))
    reference.enable_truncation(48)
    reference.enable_padding(length=48, pad_token=PADDED[model], pad_id=reference.token_to_id(PADDED[model]))
    theirs = reference.encode_batch(list(zip(texts, texts[::-1], strict=True)))
    options = {"pair": "other", "max_length": 48, "padding": "max_length"}
    outputs = ["tokens", "offset_mapping", "token_type_ids"]
    ours = tokenize({"text": texts, "other": texts[::-1]}, tokenizer=model, outputs=outputs, **options)
    assert ours["input_ids"] == [e.ids for e in theirs]
    assert ours["tokens"] == [e.tokens for e in theirs]
    assert ours["token_type_ids"] == [e.type_ids for e in theirs]
    assert ours["attention_mask"] == [e.attention_mask for e in theirs]
    assert [[(o["start"], o["end"]) for o in row] for row in ours["offset_mapping"]] == [e.offsets for e in theirs]

    vocabulary = tokenize({"text": texts}, "t.vocabulary", tokenizer=model)
    assert dict(zip(vocabulary["piece"], vocabulary["id"], strict=True)) == reference.get_vocab()


@pytest.mark.parametrize("model", [*PADDED, "phi-3-mini"])
def test_decoding(model: str, data: Path, texts: list[str], tokenize: Apply) -> None:
    path = (
        hf_hub_download(model, "tokenizer.json") if model in PADDED else data / "tokenizers" / model / "tokenizer.json"
    )
    reference = Tokenizer.from_file(str(path))
    rows = [e.ids for e in reference.encode_batch(texts)] + random_ids(reference.get_vocab_size())
    for skip in (True, False):
        ours = tokenize({"input_ids": rows}, tokenizer=path, decode=True, skip_special_tokens=skip)
        assert ours["text"] == reference.decode_batch(rows, skip_special_tokens=skip)


@pytest.mark.parametrize("folder", ["t5-spiece", "mistral-v1"])
def test_sentencepiece_folder(folder: str, data: Path, texts: list[str], tokenize: Apply) -> None:
    path = data / "tokenizers" / folder
    reference = SentencePieceProcessor(model_file=str(next(path.glob("*.model"))))
    ours = tokenize({"text": texts}, tokenizer=path, outputs=["normalized"])
    assert ours["normalized"] == [reference.normalize(text) for text in texts]
    rows = ours["input_ids"] + random_ids(len(reference))
    assert tokenize({"input_ids": rows}, tokenizer=path, decode=True)["text"] == [reference.decode(r) for r in rows]


@pytest.mark.parametrize(
    ("kind", "marks", "more"),
    [
        ("WordPiece", {"continuing_subword_prefix": "@@"}, {}),
        ("BPE", {"continuing_subword_prefix": "##"}, {"fuse_unk": True}),
        ("BPE", {"end_of_word_suffix": "</w>"}, {}),
    ],
)
def test_classic_files(
    kind: str, marks: dict[str, str], more: dict[str, bool], texts: list[str], tokenize: Apply, tmp_path: Path
) -> None:
    classic = {"unk_token": "<unk>", **marks, **more}
    reference = Tokenizer(getattr(models, kind)(**classic))
    reference.normalizer, reference.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Whitespace()
    trainer: Any = trainers.BpeTrainer if kind == "BPE" else trainers.WordPieceTrainer
    reference.train_from_iterator(texts[::9], trainer(vocab_size=3000, special_tokens=["<unk>"], **marks))
    path = reference.model.save(str(tmp_path))[0]
    ours = tokenize({"text": texts}, tokenizer=path, classic=classic, lowercase=True)
    assert ours["input_ids"] == [e.ids for e in reference.encode_batch(texts)]
