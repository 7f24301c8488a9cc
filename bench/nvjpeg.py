"""Builds and runs nvjpeg_rate.cpp and nvjpeg_encode_rate.cpp."""

import functools
import importlib.util
import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

PROGRAMS = Path(__file__).parents[1] / "build" / "bench"


class Unavailable(Exception):
    """A measurement that this machine cannot make."""


def _roots() -> list[Path]:
    """Where parts of CUDA may be: $NVJPEG_HOME, the toolkit, and NVIDIA's Python packages."""
    nvcc = shutil.which("nvcc")
    toolkits = [os.environ.get("NVJPEG_HOME"), os.environ.get("CUDA_HOME"), nvcc and Path(nvcc).parents[1]]
    spec = importlib.util.find_spec("nvidia")
    packages = [
        part for root in (spec and spec.submodule_search_locations) or [] for part in Path(root).iterdir()
    ]
    return [Path(root).resolve() for root in [*toolkits, "/usr/local/cuda", *packages] if root]


def _find(pattern: str) -> Path:
    for root in _roots():
        if found := sorted(root.glob(pattern)):
            return found[0]
    raise Unavailable(f"no {pattern} was found; install a CUDA toolkit and `pip install nvidia-nvjpeg`")


def _output_of(command: list[Any], **variables: str) -> str:
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
    if result.returncode:
        raise Unavailable(f"{Path(command[0]).name} failed: {result.stderr.strip()[-500:]}")
    return result.stdout


@functools.cache
def build(name: str = "nvjpeg_rate") -> Path:
    headers = [_find("include/cuda_runtime.h"), _find("include/nvjpeg.h")]
    libraries = [_find("lib*/libnvjpeg.so*"), _find("lib*/libcudart.so*")]
    PROGRAMS.mkdir(parents=True, exist_ok=True)
    flags = [f"-I{header.parent}" for header in headers] + [f"-Wl,-rpath,{file.parent}" for file in libraries]
    _output_of(
        [
            os.environ.get("CXX", "g++"),
            "-O2",
            "-std=c++20",
            "-pthread",
            Path(__file__).with_name(f"{name}.cpp"),
            *flags,
            *libraries,
            "-o",
            PROGRAMS / name,
        ]
    )
    return PROGRAMS / name


def _result_on(ordinal: int, command: list[Any]) -> dict[str, Any]:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    gpu = visible.split(",")[ordinal] if visible else str(ordinal)
    result: dict[str, Any] = json.loads(_output_of(command, CUDA_VISIBLE_DEVICES=gpu).splitlines()[-1])
    return result


@functools.cache
def encode_rates(folder: Path, seconds: float, ordinal: int, quality: int) -> dict[str, Any]:
    """Each set-up's rate, and the best."""
    setups = _result_on(ordinal, [build("nvjpeg_encode_rate"), folder, str(seconds), str(quality)])
    best = max(setups, key=lambda setup: setups[setup])
    return {"name": f"nvJPEG's encoder, {best}", "images_per_second": setups[best], "setups": setups}


@functools.cache
def rates(folder: Path, seconds: float, ordinal: int, setups: tuple[str, ...] = ()) -> dict[str, Any]:
    """Each set-up's rates, and the best of them all, whether it decodes whole images or random crops."""
    result = _result_on(ordinal, [build(), folder, str(seconds), *setups, "--json"])
    best, name = max(
        (rate, f"nvJPEG, {setup}, {part}")
        for setup, row in result["setups"].items()
        for part, rate in row.items()
    )
    if not best:
        raise Unavailable("nvJPEG refused every set-up")
    return {"name": name, "images_per_second": best, **result}
