"""Show the driver, the GPUs and which one is the default, and test each against Pillow."""

import argparse
import json
import os
import platform
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import PIL

import headrace as hr
from headrace import _core
from headrace._cli import selftest, videos
from headrace._cli.errors import CommandError, one_line
from headrace._processes import gpus

_VARIABLES = ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "LOCAL_RANK")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "The exit status is 1 if a self-test fails or CUDA cannot start. A machine without a GPU passes. "
        "The JSON has ok, problem, driver, driver_cuda, cpu, gpus, hidden_gpus, default_device, "
        "default_reason, environment, notes, version, python, pillow, pyav and built_with_cuda."
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def _describe(gpu: hr.Device | _core.Gpu) -> dict[str, Any]:
    return {"physical_index": gpu.physical_index, "uuid": gpu.uuid, "name": gpu.name}


def _why_default(default: hr.Device, count: int) -> str:
    rank = os.environ.get("LOCAL_RANK")
    if default.type == "cpu":
        if not _core.built_with_cuda:
            return "this build has no GPU support; build it again with nvcc on the PATH"
        if _core.driver_cuda_version() is None:
            return (
                "no NVIDIA driver was found (libcuda.so.1); install one, "
                "and start a container with `--gpus all`"
            )
        hidden = _core.machine_gpus() and "CUDA_VISIBLE_DEVICES" in os.environ
        return "CUDA_VISIBLE_DEVICES hides every GPU" if hidden else "the driver finds no GPU"
    if count == 1:
        return "it is the only visible GPU" + (", so LOCAL_RANK is not used" if rank else "")
    if rank and int(rank) == default.ordinal:
        return f"LOCAL_RANK is {rank}"
    return "it is the first visible GPU, and LOCAL_RANK names none"


def _notes(visible: list[dict[str, Any]]) -> list[str]:
    notes = []
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    entries = listed.rstrip(",").split(",") if listed else []
    if len(visible) < len(entries):
        notes.append(
            f"CUDA_VISIBLE_DEVICES ends at {entries[len(visible)]!r}, which is no further GPU; "
            "CUDA ignores that entry and all after it"
        )
    numbers = entries or [str(gpu["ordinal"]) for gpu in visible]
    if any(
        number.strip().isdecimal() and gpu["physical_index"] not in (int(number), None)
        for number, gpu in zip(numbers, visible, strict=False)
    ):
        notes.append(
            "CUDA counts the fastest GPU first, and nvidia-smi counts in PCI order; "
            "CUDA_DEVICE_ORDER=PCI_BUS_ID makes them agree"
        )
    if visible and not _core.driver_release():
        notes.append("NVML (libnvidia-ml.so.1) is missing or does not start, so physical indices are unknown")
    return notes


def examine() -> dict[str, Any]:
    """Returns what `--json` prints."""
    visible: list[dict[str, Any]] = []
    default = reason = problem = None
    notes = []
    try:
        # The list comes first, since it can be had even where CUDA cannot start.
        visible = [{"ordinal": device.ordinal, **_describe(device)} for device in hr.devices()]
        notes = _notes(visible)
        device = hr.default_device()
        default, reason = str(device), _why_default(device, len(visible))
    except (hr.DeviceError, ValueError) as error:
        problem = one_line(error).replace("run 'headrace doctor', or ", "check nvidia-smi, or ")
    cpu: dict[str, Any] = {"threads": hr.settings.threads}
    with ThreadPoolExecutor() as pool:
        findings = pool.map(selftest.findings_on, [gpus.CPU, *(gpu["uuid"] for gpu in visible)])
        for tested, found in zip([cpu, *visible], findings, strict=True):
            tested |= {"self_test": "failed" if found["error"] else "passed", **found}
    version = _core.driver_cuda_version()
    shown = {gpu["uuid"] for gpu in visible}
    return {
        "ok": not problem and not any(tested["error"] for tested in [cpu, *visible]),
        "problem": problem,
        "version": hr.__version__,
        "python": platform.python_version(),
        "pillow": PIL.__version__,
        "pyav": videos.pyav_version(),
        "built_with_cuda": _core.built_with_cuda,
        "driver": _core.driver_release() or None,
        "driver_cuda": None if version is None else f"{version // 1000}.{version % 1000 // 10}",
        "environment": {name: os.environ.get(name) for name in _VARIABLES},
        "cpu": cpu,
        "gpus": visible,
        "hidden_gpus": [_describe(gpu) for gpu in _core.machine_gpus() if gpu.uuid not in shown],
        "default_device": default,
        "default_reason": reason,
        "notes": notes,
    }


def _video_lines(result: dict[str, Any]) -> list[str]:
    if result["pyav"] is None:
        return ["PyAV is not installed; to read videos, run: pip install 'headrace[video]'"]
    lines = []
    for gpu in result["gpus"]:
        if video := gpu.get("video"):
            able = f"8-bit 4:2:0 {', '.join(video['codecs'])} on {video['engines']} NVDEC engines"
            decodes = f"none, because {video['reason']}" if video["reason"] else able
            lines.append(f"cuda:{gpu['ordinal']} decodes {decodes}")
            if not video["reason"] and "VP9" not in video["codecs"]:
                lines[-1] += "; VP9 needs HEADRACE_NVDEC_VP9=1, since NVDEC hides damage in it"
    return [*lines, f"the CPU decodes {'the rest' if lines else 'all'}, with PyAV {result['pyav']}"]


def _report(result: dict[str, Any]) -> str:
    def gpu_line(label: str, gpu: dict[str, Any]) -> str:
        index = "?" if gpu["physical_index"] is None else gpu["physical_index"]
        return f"{label:8}physical {index}  {gpu['uuid']}  {gpu['name']}"

    def verdict(tested: dict[str, Any]) -> str:
        return f"  self-test {tested['self_test']}" + (f": {tested['error']}" if tested["error"] else "")

    driver = "none found"
    if result["driver_cuda"]:
        driver = f"{result['driver'] or 'of unknown release'}, for CUDA {result['driver_cuda']}"
    lines = ["headrace {version}, Python {python}, Pillow {pillow}".format(**result), f"driver: {driver}"]
    for name, value in result["environment"].items():
        lines.append(f"{name} is {'not set' if value is None else repr(value)}")
    lines += ["", f"{'cpu':8}{result['cpu']['threads']} threads{verdict(result['cpu'])}"]
    lines += [gpu_line(f"cuda:{gpu['ordinal']}", gpu) + verdict(gpu) for gpu in result["gpus"]]
    lines += [gpu_line("hidden", gpu) for gpu in result["hidden_gpus"]]
    lines += ["", *(f"video: {line}" for line in _video_lines(result))]
    lines += ["", *(f"note: {note}" for note in result["notes"])]
    default = "none" if result["problem"] else "{default_device}: {default_reason}".format(**result)
    return "\n".join([*lines, f"default device: {default}"])


def main(args: argparse.Namespace) -> None:
    result = examine()
    print(json.dumps(result) if args.json else _report(result), flush=True)
    if not result["ok"]:
        raise CommandError(result["problem"] or "a self-test failed")
