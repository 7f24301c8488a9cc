"""Python ends while daemon threads are inside Headrace."""

import subprocess
import sys

import pytest

# The thread stops in Python code that Headrace has called, and a destructor wakes it while Python ends.
CALLED_BACK = """
import sys, threading, time
import numpy as np, headrace as hr

inside, gate = threading.Event(), threading.Lock()
gate.acquire()

def stop(*args, **kwargs):
    inside.set()
    gate.acquire()

class Last:
    def __del__(self, wake=gate.release, sleep=time.sleep, say=sys.stdout.write):
        wake()
        sleep(0.1)
        say("woken")

def made(base=object, **members):
    return type("Made", (base,), members)

def refused_by_libpng():
    import io, PIL.Image, headrace._io._pillow
    PIL.Image.new("RGB", (8, 8)).save(file := io.BytesIO(), "PNG")
    data = bytearray(file.getvalue())
    data[data.index(b"IDAT") + 4] ^= 0xFF
    image = hr.open(bytes(data))
    headrace._io._pillow.decode_sources = stop
    return image

threading.Thread(target=lambda: {call}, daemon=True).start()
assert inside.wait(60)
sys.modules["last"] = Last()
"""


@pytest.mark.parametrize(
    "call",
    [
        "hr.Tensor(made(__dlpack_device__=stop)())",
        "hr.Tensor(made(__cuda_array_interface__=property(stop))())",
        "hr.Tensor(made(np.ndarray, __del__=stop)(4, np.uint8))",
        "hr.stack([refused_by_libpng()], device='cpu')",
    ],
    ids=["method", "property", "destructor", "decoder"],
)
def test_a_thread_wakes_in_a_callback_while_python_ends(call):
    command = [sys.executable, "-u", "-c", CALLED_BACK.format(call=call)]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=100)
    assert (ended.returncode, ended.stdout) == (0, "woken"), ended.stderr


# Slow work comes before the file that only Pillow can judge, and C's exit handlers outlast that work.
AFTER_THE_END = """
import ctypes, io, threading, time
import PIL.Image, headrace as hr

PIL.Image.new("RGB", (8, 8)).save(file := io.BytesIO(), "PNG")
data = bytearray(file.getvalue())
data[data.index(b"IDAT") + 4] ^= 0xFF
hr.settings.threads = 1

def stack(count):
    hr.stack([hr.open(file.getvalue()).resize((1500, 1500)).resize((8, 8)) for _ in range(count)]
             + [hr.open(bytes(data))], device="cpu", on_error="zeros")

stack(1)
start = time.thread_time()
stack(4)
threading.Thread(target=stack, args=(int(1.2 / (time.thread_time() - start)) + 1,), daemon=True).start()
time.sleep(0.05)
libc = ctypes.CDLL(None)
getattr(libc, "__cxa_atexit")(libc.usleep, ctypes.c_void_p(900_000), None)
"""


def test_a_thread_needs_python_after_it_has_ended():
    assert subprocess.run([sys.executable, "-c", AFTER_THE_END], timeout=100).returncode == 0


# The loader's listening thread is the last owner of a batch, which keeps it inside torch for a while.
LAST_BATCH = """
import threading, time, torch
from headrace.torch import DataLoader

class Slow:
    def __del__(self, current=threading.current_thread, now=time.monotonic, empty=torch.empty):
        if current().name == "headrace-pipes":
            entered.set()
            end = now() + 1
            while now() < end:
                empty(1)
            print("freed")

entered = threading.Event()
batches = iter(DataLoader(range(9), num_workers=1, device="cpu", collate_fn=lambda _: Slow()))
next(batches)
del batches
assert entered.wait(60)
"""


def test_python_waits_for_a_loaders_thread_that_frees_tensors():
    ended = subprocess.run(
        [sys.executable, "-u", "-c", LAST_BATCH], capture_output=True, text=True, timeout=100
    )
    assert ended.returncode == 0, ended.stderr
    assert "freed" in ended.stdout
