"""Batches on their way to a GPU: on a real one with --device=cuda, and on the simulated driver."""

import ctypes
import io
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import simulation
from PIL import Image
from support import encode, noise_photo

SCRIPT = Path(__file__).with_name("training_script.py")
STEPS = 3 * 10


@pytest.fixture(scope="module")
def train(device, tmp_path_factory):
    if device == "cpu":
        pytest.skip("needs --device=cuda")
    root = tmp_path_factory.mktemp("classes")
    for index in range(80):
        (root / str(index % 2)).mkdir(exist_ok=True)
        noise_photo(90 + index, 160 - index, index).save(root / str(index % 2) / f"{index}.jpg")

    def run(launcher, *arguments):
        command = [sys.executable, *launcher, SCRIPT, root, device, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, timeout=250)
        assert done.returncode == 0, done.stderr
        return done.stdout.split(), done.stderr

    return run, run([])[0]


def test_the_loss_is_the_same_at_every_step(train):
    run, expected = train
    losses, errors = run(["-m", "headrace", "exec", "--strict", "--verify", "4"])
    assert losses == expected
    assert len(set(losses)) == STEPS
    assert "are equal with and without Headrace" in errors
    assert errors.endswith("headrace: 240 of 240 images stayed lazy (100%)\n")
    assert int(re.search(r"peak (\d+)", errors)[1]) > 0


def test_a_script_that_only_just_fits_still_runs(train):
    run, expected = train
    losses, errors = run(["-m", "headrace", "exec"], "16")
    assert losses == expected
    assert "the GPU's memory was short" in errors


def images_of(loader):
    import torch

    torch.default_generator.manual_seed(0)
    return (images for images, _ in loader)


class Crops(list):
    """A Dataset of files. It does without torchvision, whose import would take longer than the tests."""

    def __getitem__(self, index):
        import torch

        left = torch.randint(20, ()).item()
        image = Image.open(io.BytesIO(super().__getitem__(index))).crop((left, 0, left + 20, 30))
        pixels = torch.from_numpy(np.array(image.resize((16, 16))))
        return pixels.permute(2, 0, 1).contiguous() / 255, index


def small_loader(count, workers=1, **options):
    from torch.utils.data import DataLoader

    files = Crops(encode(noise_photo(40, 30, seed)) for seed in range(2 * count))
    return DataLoader(files, 2, num_workers=workers, **options)


def launches():
    return sum(simulation.counters().launches.values())


def wait_for_work_ahead():
    from headrace._exec import _moving

    for move in list(_moving._started):
        if move._made is not None:
            move._made.result()


def in_step_with_workers(loader):
    """As `images_of`. How far ahead a batch is started then does not depend on the workers' speed."""
    import torch

    torch.default_generator.manual_seed(0)
    for images, _ in (iterator := iter(loader)):
        yield images
        while iterator._data_queue.qsize() + len(iterator._data_queue._early) < iterator._tasks_outstanding:
            time.sleep(0.005)


def assert_moved(moved, expected, device):
    assert (type(moved), moved.device, moved.dtype) == (type(expected), device, expected.dtype)
    assert moved.stride() == expected.stride()
    assert moved.cpu().equal(expected)


def batches_are_made_ahead_as_the_last_was_asked_for(torch):
    from parity import installed

    loader, second = small_loader(6, pin_memory=True), torch.device("cuda", 1)
    form = {"dtype": torch.float16, "memory_format": torch.channels_last}
    expected = list(images_of(small_loader(6)))
    with installed(strict=True):
        for step, images in enumerate(in_step_with_workers(loader)):
            wait_for_work_ahead()
            before = launches()
            assert images.is_pinned()
            if step == 3:
                images[0, :, :4] = expected[step][0, :, :4] = 9
            if step == 4:
                assert_moved(images.cuda(1), expected[step], second)
            moved = images.to(second, **form)
            assert_moved(moved, expected[step].to(**form), second)
            assert (launches() == before) == (step in (1, 2, 5)), step


def other_ways_to_the_gpu_need_no_pixels_on_the_host(torch):
    from parity import installed

    static = torch.empty(2, 3, 16, 16, device=1)
    ways = [
        static.copy_,
        lambda images: images.type_as(static),
        lambda images: images.type(torch.cuda.FloatTensor),
        lambda images: torch.cat([images[:1], images[1:]]).cuda(),
    ]
    expected = list(images_of(small_loader(4, workers=0)))
    with installed(strict=True) as tally, torch.cuda.device(1):
        for way, images, right in zip(ways, images_of(small_loader(4, workers=0)), expected, strict=True):
            assert_moved(way(images), right, static.device)
    assert not tally.read_on_host


def a_prefetchers_batch_is_not_reused_while_the_model_reads_it(torch):
    from parity import installed
    from test_simulated_contexts import raw
    from test_simulated_streams import SlowWork

    stream, reading = torch.cuda.Stream(0), {}
    expected = list(images_of(small_loader(5, workers=0)))
    with installed(strict=True):
        for step, images in enumerate(images_of(small_loader(5, workers=0))):
            with torch.cuda.stream(stream):
                moved = images.to(0, non_blocking=True)
                assert_moved(moved, expected[step], torch.device("cuda", 0))
            assert moved.data_ptr() not in reading or not reading[moved.data_ptr()].is_pending()
            reading[moved.data_ptr()] = SlowWork(raw(), ctypes.c_void_p(0))
            del moved
    torch.cuda.default_stream(0).synchronize()


def memory_is_left_to_a_script_that_needs_it(torch):
    from unittest import mock

    from headrace._exec import _moving
    from parity import installed

    def run(ordinal, needs):
        device = torch.device("cuda", ordinal)
        total = torch.cuda.mem_get_info(device)[0]
        made_here = []
        with installed() as tally, mock.patch.object(_moving, "FIRST_ON_HOST", 2):
            for step, images in enumerate(images_of(small_loader(8))):
                moved = images.to(device)
                assert_moved(moved, expected[step], device)
                wait_for_work_ahead()
                made_here.append(_moving.room_on(device).is_used)
                torch.empty(total - (needs(step) << 20), dtype=torch.uint8, device=device)
        assert tally.lacked_room
        return made_here

    expected = list(images_of(small_loader(8)))
    assert run(2, needs=lambda step: 4 if step else 200) == [False] * 8
    growing = run(3, needs=lambda step: 200 if step < 4 else 100 if step == 4 else 4)
    assert growing == [False] * 2 + [True] * 3 + [False] * 3


def on_simulated_gpus():
    import torch

    torch.cuda._queued_calls.clear()  # They check the GPUs' properties, which the simulated runtime lacks.
    batches_are_made_ahead_as_the_last_was_asked_for(torch)
    other_ways_to_the_gpu_need_no_pixels_on_the_host(torch)
    a_prefetchers_batch_is_not_reused_while_the_model_reads_it(torch)
    memory_is_left_to_a_script_that_needs_it(torch)


def test_on_simulated_gpus():
    simulation.run_beside_torch(on_simulated_gpus, execute=True, memory_mib=256)
