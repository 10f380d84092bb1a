"""Declares cases and times them, file to file.

Inputs, peers and checks all run in fresh processes. This one stays small, because Linux counts a parent's peak
memory in its child's.
"""

import importlib
import json
import os
import pickle
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "bench" / "work"
CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
MAX_RUNS = 3
# A contender is not run again once its runs have taken this long.
BUDGET_SECONDS = 5.0

T = TypeVar("T")


@dataclass(frozen=True)
class Peer:
    name: str
    # Ways to turn the input into the output. The fastest counts.
    ways: Sequence[Callable[[Path, Path], None]]
    # Modules that are imported before the clock starts.
    imports: Sequence[str]
    # The least that the peer's time divided by lodepipe's should be.
    target: float | None = None
    # A requirements file whose packages shadow the environment's, for a peer with conflicting pins.
    overlay: Path | None = None
    # False for a peer whose own mistakes may make its output differ. It then has no target to meet.
    exact: bool = True


@dataclass(frozen=True)
class Case:
    """Functions must be picklable: defined at the top of a module, or a partial of one."""

    name: str
    # Builds the input unless it exists, and returns its path.
    source: Callable[[], Path]
    # The stages of lodepipe's job, given the input and the output.
    stages: Callable[[Path, Path], list[dict[str, Any]]]
    peers: Sequence[Peer]
    # Given lodepipe's output and a peer's, says how they differ, or None.
    difference: Callable[[Path, Path], str | None]
    output_name: str = "output.parquet"


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_bytes: int
    output_bytes: int = 0


def lodepipe() -> str:
    return os.environ.get("LODEPIPE", str(ROOT / "bin" / "lodepipe"))


def run_process(command: Sequence[str], folder: Path, environment: dict[str, str] | None = None) -> Timing:
    log = folder / "log.txt"
    with log.open("wb") as sink:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=sink, stderr=sink)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise RuntimeError(f"exit status {process.returncode}:\n{log.read_text(errors='replace')[-2000:]}")
    return Timing(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))


def call_apart(
    call: Callable[[], T], folder: Path, imports: Sequence[str] = (), overlay: Path | None = None
) -> tuple[T, Timing]:
    """Calls a function in a fresh interpreter. The time leaves out start-up, the imports and exit."""
    (folder / "call.pickle").write_bytes(pickle.dumps((imports, call)))
    paths = [ROOT, install_overlay(overlay)] if overlay else [ROOT]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
    timing = run_process([sys.executable, "-c", "import bench.harness as h; h.answer_call()"], folder, environment)
    result, seconds = pickle.loads((folder / "answer.pickle").read_bytes())
    return result, replace(timing, seconds=seconds)


def answer_call() -> None:
    imports, call = pickle.loads(Path("call.pickle").read_bytes())
    for module in imports:
        importlib.import_module(module)
    start = time.perf_counter()
    result = call()
    Path("answer.pickle").write_bytes(pickle.dumps((result, time.perf_counter() - start)))


def install_overlay(requirements: Path) -> Path:
    folder = WORK / "overlays" / requirements.stem
    installed = folder / "installed.txt"
    if not installed.exists() or installed.read_text() != requirements.read_text():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
        subprocess.run([*pip, "--target", str(emptied(folder)), "-r", str(requirements)], check=True)
        shutil.copy(requirements, installed)
    return folder


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def best_of(ways: Sequence[Callable[[], Timing]], output: Path) -> Timing:
    """Tries every way, then repeats the fastest, always in an empty folder. Its output stays."""

    def attempt(way: Callable[[], Timing]) -> Timing:
        emptied(output.parent)
        timing = way()
        files = output.rglob("*") if output.is_dir() else [output]
        return replace(timing, output_bytes=sum(file.stat().st_size for file in files if file.is_file()))

    first, fastest = min(((attempt(way), way) for way in ways), key=lambda tried: tried[0].seconds)
    # The output that stays is checked, so it must be the fastest way's.
    runs = [first] if fastest is ways[-1] else [first, attempt(fastest)]
    while len(runs) < MAX_RUNS and sum(run.seconds for run in runs) < BUDGET_SECONDS:
        runs.append(attempt(fastest))
    return min(runs, key=lambda run: run.seconds)


def time_lodepipe(case: Case, source: Path, output: Path) -> Timing:
    def run() -> Timing:
        job = json.dumps({"stages": case.stages(source, output)}, default=os.fspath, ensure_ascii=False)
        (output.parent / "job.yaml").write_text(job, encoding="utf-8")
        return run_process([lodepipe(), "run", "job.yaml"], output.parent)

    return best_of([run], output)


def time_peer(peer: Peer, source: Path, output: Path) -> Timing:
    def run(way: Callable[[Path, Path], None]) -> Timing:
        return call_apart(partial(way, source, output), output.parent, peer.imports, peer.overlay)[1]

    return best_of([partial(run, way) for way in peer.ways], output)
