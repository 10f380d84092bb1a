"""Embedding models in every form that a peer runs, exported once into bench/work/models/.

A folder holds the hub's files, onnx/ and openvino/. Everyone loads from it, so nobody waits for the hub.
"""

import platform
import re
import shutil
from functools import partial
from pathlib import Path

from bench import corpus
from bench.harness import ROOT, WORK, call_apart, cpuinfo, emptied

OPTIMUM = ROOT / "bench" / "requirements-optimum.txt"
CPU_FLAGS = set(re.findall(r"\w+", "".join(re.findall(r"(?m)^(?:flags|Features)\s*:(.*)", cpuinfo())[:1])))
# Without these, products of two bytes are summed in 16 bits, and the peers advise 7-bit weights.
SATURATES = platform.machine() == "x86_64" and not CPU_FLAGS & {"avx512_vnni", "avx_vnni"}
ONNX, ONNX_INT8 = "onnx/model.onnx", "onnx/model_int8.onnx"
OPENVINO, OPENVINO_INT8 = "openvino/openvino_model.xml", "openvino-int8/openvino_model.xml"


def folder(name: str) -> Path:
    return WORK / "models" / (name + "-7bit" * SATURATES)


def export(name: str) -> None:
    from huggingface_hub import snapshot_download

    if folder(name).exists():
        return
    target = emptied(WORK / "models" / f"{name}.partial")
    files = ["*.json", "vocab.txt", "model.safetensors"]
    shutil.copytree(
        snapshot_download(f"sentence-transformers/{name}", allow_patterns=files), target, dirs_exist_ok=True
    )
    call_apart(partial(export_both, target), emptied(target / "export"), overlay=OPTIMUM)
    target.rename(folder(name))


def export_both(target: Path) -> None:
    export_onnx(target)
    export_openvino(target)


def export_onnx(target: Path) -> None:
    from optimum.onnxruntime import AutoQuantizationConfig
    from sentence_transformers import SentenceTransformer, export_dynamic_quantized_onnx_model

    model = SentenceTransformer(str(target), backend="onnx", model_kwargs={"provider": "CPUExecutionProvider"})
    model.transformers_model.save_pretrained(target)
    # Signed weights, as the AVX-512 preset has, are also faster on AVX2 than that preset's unsigned ones.
    config = AutoQuantizationConfig.avx512(is_static=False, per_channel=True, reduce_range=SATURATES)
    export_dynamic_quantized_onnx_model(model, config, str(target), file_suffix="int8")


def export_openvino(target: Path) -> None:
    import nncf
    import openvino
    from optimum.intel import OVConfig, OVModelForFeatureExtraction, OVQuantizationConfig, OVQuantizer
    from transformers import AutoTokenizer

    # optimum's own export needs torch.jit.trace, which torch has dropped.
    openvino.save_model(openvino.convert_model(target / ONNX), target / OPENVINO, compress_to_fp16=False)
    shutil.copy(target / "config.json", (target / OPENVINO).parent)
    model = OVModelForFeatureExtraction.from_pretrained((target / OPENVINO).parent, compile=False)
    # The cases take their texts from the start of each corpus.
    texts = corpus.texts(corpus.banking77())[-24:] + corpus.texts(corpus.documents())[-8:]
    tokenizer = AutoTokenizer.from_pretrained(target)
    samples = [dict(tokenizer(text, truncation=True, max_length=128, return_tensors="np")) for text in texts]
    config = OVQuantizationConfig(num_samples=len(samples), overflow_fix="enable" if SATURATES else "disable")
    OVQuantizer(model).quantize(
        nncf.Dataset(samples), (target / OPENVINO_INT8).parent, OVConfig(quantization_config=config)
    )
