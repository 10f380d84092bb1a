"""Fixtures for the checks that drive the built binary. `make conformance` sets LODEPIPE and DATA."""

import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest


def path_from(variable: str) -> Path:
    value = os.environ.get(variable)
    if not value or not Path(value).exists():
        pytest.exit(f"{variable} must name a path that exists, not {value!r}: use `make conformance DATA=FOLDER`", 2)
    return Path(value).resolve()


@pytest.fixture(scope="session")
def lodepipe() -> Path:
    """The binary."""
    return path_from("LODEPIPE")


@pytest.fixture(scope="session")
def data() -> Path:
    """The folder of public data."""
    return path_from("DATA")


@pytest.fixture
def run_job(lodepipe: Path, tmp_path: Path) -> Callable[..., subprocess.CompletedProcess[str]]:
    """run_job(spec, *flags, status=0) runs a job in tmp_path and checks its exit status. Paths may be Path objects."""

    def run(spec: dict[str, Any], *flags: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        job = tmp_path / "job.yaml"
        job.write_text(json.dumps(spec, default=os.fspath, ensure_ascii=False), encoding="utf-8")
        done = subprocess.run([lodepipe, "run", job, *flags], cwd=tmp_path, capture_output=True, encoding="utf-8")
        assert done.returncode == status, done.stderr
        return done

    return run
