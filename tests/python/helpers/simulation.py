"""Runs code in a fresh process that sees the simulated driver, and reads that driver's counters."""

import contextlib
import ctypes
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path
from types import SimpleNamespace

TESTS = Path(__file__).parents[2]
SOURCES = TESTS / "sim"
FOLDER = Path(os.environ.get("HEADRACE_SIM_DIR", TESTS.parent / "build" / "dev" / "sim")).resolve()

PER_GPU = ["live_contexts", "contexts_created", "launches", "bytes_allocated"]
TOTALS = [
    "initialized",
    "rejected_calls",
    "pinned_bytes",
    "live_events",
    "live_streams",
    "direct_peer_copies",
    "staged_peer_copies",
]


def environment(*, env=None, **switches):
    """The variables for a process on the simulator; `gpus=2` sets HEADRACE_SIM_GPUS, and so on."""
    if not (FOLDER / "libcuda.so.1").exists():
        import pytest

        message = f"{FOLDER} has no simulated driver, which only a CUDA build makes (target headrace_sim)"
        (pytest.fail if (FOLDER / "libnvidia-ml.so.1").exists() else pytest.skip)(message)
    selectors = {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "LOCAL_RANK"}
    variables = {name: value for name, value in os.environ.items() if name not in selectors}
    for name, first in [
        ("LD_LIBRARY_PATH", [FOLDER]),
        ("PYTHONPATH", [*TESTS.glob("python/[a-z]*/"), SOURCES]),
    ]:
        variables[name] = os.pathsep.join(map(str, filter(None, [*first, variables.get(name)])))
    variables |= {f"HEADRACE_SIM_{name.upper()}": str(int(value)) for name, value in switches.items()}
    # Where pynvml is installed, Dask asks NVML for figures that the simulator does not have.
    variables["DASK_DISTRIBUTED__DIAGNOSTICS__NVML"] = "False"
    return variables | (env or {})


def run(code, *args, timeout=120, **settings):
    """Returns `code(*args)` for a module-level function, or the variable `result` for source text.

    The settings are those of `environment`. The test fails if the process does, also at its exit.
    """
    variables = environment(**settings)
    with tempfile.TemporaryDirectory() as folder:
        exchange = Path(folder, "exchange")
        exchange.write_bytes(pickle.dumps((code, args)))
        command = [sys.executable, "-c", "import simulation, sys; simulation._serve(sys.argv[1])", exchange]
        with subprocess.Popen(command, env=variables, start_new_session=True) as process:
            try:
                status = process.wait(timeout)
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        assert status == 0, f"the process on the simulator ended with status {status}; see its stderr"
        return pickle.loads(exchange.read_bytes())


def run_beside_torch(code, **settings):
    """As `run`, with the stand-in for CUDA's runtime that lets torch hold tensors on simulated GPUs."""
    import pytest

    if not pytest.importorskip("torch").backends.cuda.is_built():
        pytest.skip("needs a build of torch with CUDA")
    preloaded = f"{os.environ.get('LD_PRELOAD', '')} {FOLDER / 'libruntime.so'}"
    return run(code, env={"LD_PRELOAD": preloaded}, **settings)


def _serve(path):
    code, args = pickle.loads(Path(path).read_bytes())
    if callable(code):
        result = code(*args)
    else:
        names = vars(sys.modules["__main__"])
        exec(textwrap.dedent(code), names)
        result = names.get("result")
    Path(path).write_bytes(pickle.dumps(result))


def counters():
    """Inside `run`: the counters now. Those in PER_GPU map a physical index to a count, leaving out zeros."""
    library = ctypes.CDLL("libcuda.so.1")

    def read(name, *args, kind=ctypes.c_long):
        function = getattr(library, f"headrace_sim_{name}")
        function.restype = kind
        return function(*args)

    return SimpleNamespace(
        **{name: {gpu: n for gpu in range(read("gpus")) if (n := read(name, gpu))} for name in PER_GPU},
        **{name: read(name) for name in TOTALS},
        last_rejection=read("last_rejection", kind=ctypes.c_char_p).decode(),
    )


def assert_clean(gpus):
    """Inside `run`: no call was rejected, and exactly these physical GPUs have ever had a context."""
    now = counters()
    assert now.rejected_calls == 0, f"{now.rejected_calls} rejected calls, the last: {now.last_rejection}"
    used = sorted(now.contexts_created)
    assert used == sorted(gpus), f"contexts were made on GPUs {used}, not {sorted(gpus)}"
