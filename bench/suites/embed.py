"""A small and a base-size model, each at its own length limit. Every time includes loading the model.

Every output is graded against sentence-transformers on torch in fp32.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from bench import corpus, models
from bench.harness import CORES, Case, Peer, run_job

LOWEST_COSINE = 0.9999
MEAN_COSINE_INT8 = 0.995


@dataclass(frozen=True)
class Work:
    name: str
    model: str
    texts: Callable[[], Path]
    rows: int
    # On two AVX2 cores, every backend was fastest on MiniLM at 24 sentences or 4 documents.
    batch_size: int

    @property
    def folder(self) -> Path:
        return models.folder(self.model)


def source(work: Work) -> Path:
    import pyarrow as pa

    models.export(work.model)
    name = f"embed-{work.texts.__name__}-{work.rows}"
    path = corpus.cached(name, lambda: pa.table({"text": corpus.texts(work.texts())[: work.rows]}))
    reference(work, path)
    return path


def reference(work: Work, source: Path) -> Path:
    return corpus.cached(f"{source.stem}-{work.model}", lambda: embedded(on_torch(work), source))


def stages(options: dict[str, Any], source: Path, output: Path) -> list[dict[str, Any]]:
    return [{"read": {"path": source}}, {"embed": options}, {"write": {"path": output}}]


def run_lodepipe(options: dict[str, Any], environment: dict[str, str], source: Path, output: Path) -> None:
    run_job(stages(options, source, output), output.parent, os.environ | environment)


Encode = Callable[[list[str]], Any]


def embedded(encode: Encode, source: Path) -> Any:
    import pyarrow as pa
    import pyarrow.parquet as pq

    table = pq.read_table(source)
    vectors = encode(table["text"].to_pylist())
    column = pa.FixedSizeListArray.from_arrays(vectors.astype("float32", copy=False).ravel(), vectors.shape[1])
    return table.append_column("embedding", column)


def embed_file(load: Callable[[], Encode], source: Path, output: Path) -> None:
    import pyarrow.parquet as pq

    pq.write_table(embedded(load(), source), output, use_dictionary=False)


def sentence_transformer(work: Work, backend: str, **options: Any) -> Encode:
    import torch
    from sentence_transformers import SentenceTransformer

    # Where torch only pools, its spinning threads would take the cores from the backend's.
    torch.set_num_threads(CORES if backend == "torch" else 1)
    model = SentenceTransformer(str(work.folder), device="cpu", backend=backend, model_kwargs=options)
    return partial(model.encode, batch_size=work.batch_size)


def on_torch(work: Work, dtype: str = "float32") -> Encode:
    return sentence_transformer(work, "torch", dtype=dtype)


def on_onnx(work: Work, file: str = models.ONNX) -> Encode:
    import onnxruntime

    session = onnxruntime.SessionOptions()
    session.intra_op_num_threads = CORES
    options = {"file_name": file, "provider": "CPUExecutionProvider", "session_options": session}
    return sentence_transformer(work, "onnx", **options)


def on_openvino(work: Work, file: str = models.OPENVINO, precision: str = "f32") -> Encode:
    config = {"INFERENCE_PRECISION_HINT": precision, "INFERENCE_NUM_THREADS": CORES, "ENABLE_HYPER_THREADING": True}
    return sentence_transformer(work, "openvino", file_name=file, ov_config=config)


def on_fastembed(work: Work) -> Encode:
    import json

    import numpy as np
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    width = json.loads((work.folder / "config.json").read_text())["hidden_size"]
    limit = json.loads((work.folder / "sentence_bert_config.json").read_text())["max_seq_length"]
    TextEmbedding.add_custom_model(work.name, PoolingType.MEAN, True, ModelSource(hf=work.model), width, models.ONNX)
    model = TextEmbedding(work.name, threads=CORES, specific_model_path=str(work.folder))
    # The models' tokenizer.json pads and cuts every text to 128 tokens.
    tokenizer = model.model.tokenizer
    tokenizer.enable_padding(pad_id=tokenizer.padding["pad_id"], pad_token=tokenizer.padding["pad_token"])
    tokenizer.enable_truncation(limit)

    def encode(texts: list[str]) -> Any:
        # fastembed does not sort by length, and is much faster on batches with little padding.
        order = np.argsort([len(text) for text in texts])
        return np.stack(list(model.embed([texts[i] for i in order], batch_size=work.batch_size)))[np.argsort(order)]

    return encode


def grade(work: Work, int8: bool, source: Path, output: Path) -> tuple[str, bool]:
    import numpy as np
    import pyarrow.parquet as pq

    got, want = (np.array(pq.read_table(path)["embedding"].to_pylist()) for path in (output, reference(work, source)))
    if got.shape != want.shape:
        return f"shape {got.shape}, against {want.shape}", False
    cosines = (got * want).sum(axis=1) / np.linalg.norm(got, axis=1) / np.linalg.norm(want, axis=1)
    kind, cosine, floor = (
        ("mean", cosines.mean(), MEAN_COSINE_INT8) if int8 else ("lowest", cosines.min(), LOWEST_COSINE)
    )
    passed = bool(cosine >= floor)
    return f"{kind} cosine {cosine:.6f}{'' if passed else f', **under {floor}**'}", passed


FILES = ["pyarrow.dataset", "pyarrow.parquet", "pandas"]
TORCH = [
    *FILES,
    "torch",
    "sentence_transformers",
    "transformers.models.bert.modeling_bert",
    "transformers.models.mpnet.modeling_mpnet",
]
OPTIMUM = [*TORCH, "onnxruntime", "optimum.onnxruntime.modeling", "optimum.intel.openvino"]
NO_BF16 = None if models.CPU_FLAGS & {"avx512_bf16", "amx_bf16", "bf16"} else "this CPU has no bf16 instructions"


def cases(work: Work) -> list[Case]:
    def peer(backend: str, load: Callable[[], Encode], target: float) -> Peer:
        imports, overlay = (TORCH, None) if backend.startswith("torch") else (OPTIMUM, models.OPTIMUM)
        name = f"sentence-transformers ({backend})"
        return Peer(name, [partial(embed_file, load)], imports, target, overlay, forks=True)

    def case(name: str, precision: str, peers: list[Peer]) -> Case:
        job = partial(stages, {"model": work.folder, "precision": precision})
        return Case(name, partial(source, work), job, peers, grade=partial(grade, work, precision == "int8"))

    bf16 = [
        peer("torch, bf16", partial(on_torch, work, "bfloat16"), 1),
        peer("OpenVINO, bf16", partial(on_openvino, work, precision="bf16"), 1),
    ]
    default = [
        peer("torch", partial(on_torch, work), 2),
        peer("ONNX", partial(on_onnx, work), 2),
        peer("OpenVINO", partial(on_openvino, work), 2),
        Peer("fastembed", [partial(embed_file, partial(on_fastembed, work))], [*FILES, "fastembed", "onnxruntime"], 2),
        *(replace(rough, exact=False, skipped=NO_BF16) for rough in bf16),
        Peer("lodepipe, backend: onnx", [partial(run_lodepipe, {"model": work.folder, "backend": "onnx"}, {})], [], 1),
    ]
    if "avx512_vnni" in models.CPU_FLAGS:
        forced = partial(run_lodepipe, {"model": work.folder, "backend": "native"}, {"LODEPIPE_CPU": "avx2"})
        default.append(Peer("lodepipe, LODEPIPE_CPU=avx2", [forced], []))
    int8 = [
        peer("ONNX, int8", partial(on_onnx, work, models.ONNX_INT8), 2),
        peer("OpenVINO, int8", partial(on_openvino, work, models.OPENVINO_INT8, "f32" if NO_BF16 else "bf16"), 1),
    ]
    return [
        case(work.name, "auto", default),
        case(f"{work.name}-int8", "int8", [replace(rough, exact=False) for rough in int8]),
    ]


WORKS = [
    Work("embed-minilm-short", "all-MiniLM-L6-v2", corpus.banking77, 2000, 24),
    Work("embed-minilm-long", "all-MiniLM-L6-v2", corpus.documents, 140, 4),
    Work("embed-mpnet-short", "all-mpnet-base-v2", corpus.banking77, 300, 24),
    Work("embed-mpnet-long", "all-mpnet-base-v2", corpus.documents, 12, 2),
]
CASES = [case for work in WORKS for case in cases(work)]
