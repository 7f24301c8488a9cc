"""The loop of examples/cvcuda_loop.py: its pixels, its devices, its launches and its memory."""

import gc
import io
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import headrace as hr
import numpy as np
import pytest
from headrace.compat import cvcuda, nvimgcodec
from loopback import torchrun
from PIL import Image
from simulation import assert_clean, counters, run
from support import encode, noise_photo

EXAMPLES = Path(__file__).parents[3] / "examples"
with patch.object(sys, "path", [*sys.path, str(EXAMPLES)]):
    draw, preprocess = import_module("camera_job").draw, import_module("cvcuda_loop").preprocess

FILES = [encode(noise_photo(96 + 16 * n, 54 + 9 * n, seed=n)) for n in range(4)]
DRAWS = draw(np.random.default_rng(0), len(FILES), 48, 20)


def bilinear(pixels, x, y):
    x, y = np.clip(x, 0, pixels.shape[1] - 1), np.clip(y, 0, len(pixels) - 1)
    total = 0
    for column, across in (np.floor(x), 1 - x % 1), (np.ceil(x), x % 1):
        for row, down in (np.floor(y), 1 - y % 1), (np.ceil(y), y % 1):
            total += pixels[row.astype(int), column.astype(int)] * (across * down)[..., None]
    return np.rint(total)


def assert_frames(frames):
    """Against Pillow's decoding, and the two operators' formulas."""
    for frame, file, size, (left, top, width, height), angle in zip(frames, FILES, *DRAWS, strict=True):
        source = np.asarray(Image.open(io.BytesIO(file)))
        y, x = np.mgrid[:height, :width]
        across, down = source.shape[1::-1] / size
        crop = bilinear(source, (x + left + 0.5) * across - 0.5, (y + top + 0.5) * down - 0.5)
        centre = (width - 1 + (height - 1) * 1j) / 2
        at = (x + y * 1j - centre) * np.exp(1j * np.radians(angle)) + centre
        inside = (at.real > -0.5) & (at.real < width) & (at.imag > -0.5) & (at.imag < height)
        expected = bilinear(crop, at.real, at.imag) * inside[..., None]
        assert np.abs(frame.transpose(1, 2, 0) - expected).max() <= 1


def on_gpu_5_of_8(own_stream):
    from raw_driver import Driver

    driver = Driver()
    driver.call("cuInit", 0)
    driver.call("cuCtxPushCurrent_v2", driver.get("cuDevicePrimaryCtxRetain", 5))
    launches = []
    with cvcuda.Stream() if own_stream else cvcuda.Stream().current as stream:
        decoder = nvimgcodec.Decoder(device_id=5)
        for repeats in 1, 1, 6:
            before = sum(counters().launches.values())
            draws = type(DRAWS)(*(np.concatenate([rows] * repeats) for rows in DRAWS))
            clips = [[bytes(bytearray(file)) for file in FILES] for _ in range(repeats)]
            frames = preprocess(decoder, clips, draws, stream).cuda()
            assert frames.__dlpack_device__() == (2, 5)
            assert_frames(np.asarray(frames)[-len(FILES) :])
            launches.append(sum(counters().launches.values()) - before)
    assert 0 < launches[2] == launches[1] < 10
    assert "torch" not in sys.modules
    assert_clean([hr.Device(5).physical_index])


@pytest.mark.parametrize("own_stream", [False, True])
def test_on_gpu_5_of_8_it_is_one_batch_and_touches_no_other(own_stream):
    run(on_gpu_5_of_8, own_stream, gpus=8, execute=True)


@pytest.mark.parametrize("own_stream", [False, True])
def test_with_torch_and_a_pushed_context(own_stream, device):
    torch = pytest.importorskip("torch")
    with ExitStack() as entered:
        if device != "cpu":
            driver = pytest.importorskip("cuda.bindings.driver")
            driver.cuInit(0)
            _, context = driver.cuDevicePrimaryCtxRetain(driver.cuDeviceGet(0)[1])
            assert driver.cuCtxPushCurrent(context) == (0,)
            entered.callback(driver.cuCtxPopCurrent)
        stream = entered.enter_context(cvcuda.Stream() if own_stream else cvcuda.Stream().current)
        if device != "cpu":
            entered.enter_context(torch.cuda.stream(torch.cuda.ExternalStream(stream.handle)))
        for _ in range(3):
            buffer = preprocess(nvimgcodec.Decoder(device), [FILES], DRAWS, stream).cuda()
            frames = torch.from_dlpack(buffer) if device == "cpu" else torch.as_tensor(buffer, device=device)
            del buffer
            assert frames.device == torch.device(device)
            assert_frames(frames.float().cpu().numpy())


def soak(device, batches):
    """The memory held on the device and on the host, after a tenth of the batches and after all."""
    decoder, random, marks = nvimgcodec.Decoder(device), np.random.default_rng(0), []

    def step(kinds, width, height):
        files = [bytes(bytearray(FILES[kind])) for kind in kinds]
        np.asarray(preprocess(decoder, [files], draw(random, len(files), width, height), None).cuda())

    # The cache of blocks first sees the whole range of sizes, which a short run's first tenth would not.
    for scale in np.linspace(0, 1, 33):
        step([3] * round(8**scale), round(8 * 12**scale), round(8 * 8**scale))
    for index in range(1, batches + 1):
        step(random.integers(0, len(FILES), random.integers(1, 9)), *random.integers(8, (97, 65)))
        if index in (batches // 10, batches):
            gc.collect()
            # The interpreter keeps the names of the last few thousand attributes that were looked up.
            getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
            resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
            marks.append((hr.memory_info(device).reserved, sys.getallocatedblocks(), resident))
    return marks


def test_memory_does_not_grow(device):
    early, late = soak(device, int(os.environ.get("HEADRACE_SOAK_BATCHES", 500)))
    print(f"device bytes, Python blocks and resident bytes: {early} after a tenth, {late} at the end")
    assert late[0] <= early[0]
    # The marks themselves are objects, and allocators take pages a few at a time.
    assert late[1] <= early[1] + 100
    assert late[2] <= early[2] + 2**20


def test_the_examples_run(device, tmp_path):
    for n in range(12):
        (tmp_path / f"{n:02}.jpg").write_bytes(FILES[n % 4])
    launcher, means = torchrun(2 if device == "cpu" else 1), []
    options = [tmp_path, "--clips=1", "--size", "48", "20", *["--cpu"] * (device == "cpu")]
    for command in [*launcher, EXAMPLES / "cvcuda_loop.py"], [EXAMPLES / "batch_loop.py"]:
        output = subprocess.check_output([sys.executable, *command, *options], text=True, timeout=200)
        steps = sorted(
            re.findall(rf"rank (\d): \(1, 6, 3, 20, 48\) on {device}, mean (.*)", output), key=lambda s: s[0]
        )
        assert len(steps) == 2
        means.append(float(steps[0][1]))
    assert means[0] == pytest.approx(means[1], abs=4)
