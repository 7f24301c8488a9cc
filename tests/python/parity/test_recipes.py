"""Whole recipes through the DataLoader."""

import io
import itertools
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import headrace as hr
import numpy as np
import pytest
import simulation
import torch
from headrace import _core
from headrace.torch import DataLoader
from headrace.torch._structure import replace_lazy
from loader_support import MEAN, STD, Photos, epoch
from PIL import Image
from recipe_support import RECIPES, dino_views, six_cameras
from support import cjpeg, encode, noise_photo
from torch.utils._pytree import tree_leaves
from torch.utils.data import DistributedSampler, default_collate
from torchvision.transforms import functional as F


def loader_of(name, device, **options):
    dataset, collate_fn = RECIPES[name]()
    return DataLoader(dataset, 4, collate_fn=collate_fn, device=device, strict=True, **options)


@pytest.mark.parametrize("name", RECIPES)
def test_every_recipe_stays_lazy(name, device):
    here, from_workers = (list(loader_of(name, device, num_workers=workers, seed=0)) for workers in (0, 1))
    assert len(here) == len(from_workers) == 3
    for batch in here + from_workers:
        images = tree_leaves(batch)[0]
        assert (type(images), images.device, images.shape[-3]) == (torch.Tensor, torch.device(device), 3)
        assert images.dtype == (torch.float16 if name == "dino_stacked" else torch.float32)
        assert images.std() > 0
    if not name.startswith(("dino", "six")):  # Those also draw from Python's generator.
        torch.testing.assert_close(here, from_workers, rtol=0, atol=0)


def test_the_seed_decides_with_any_workers_and_after_resuming(device):
    def run(epochs, workers=0, seed=3):
        sampler = DistributedSampler(range(12), 1, 0)
        loader = loader_of("deit", device, sampler=sampler, num_workers=workers, seed=seed)
        return [sampler.set_epoch(number) or epoch(loader) for number in epochs]

    whole = run([0, 1, 2])
    torch.testing.assert_close(run([0, 1, 2], workers=4), whole, rtol=0, atol=0)
    torch.testing.assert_close(run([2], workers=1), whole[2:], rtol=0, atol=0)
    images = torch.cat([images for images, _ in whole + run([0], seed=4)])
    assert len(images.unique(dim=0)) == 48


def test_a_sampler_that_repeats_an_index_for_ever_gets_new_draws(device):
    dataset, _ = RECIPES["deit"]()
    loader = DataLoader(dataset, 8, sampler=itertools.repeat(5), num_workers=2, device=device, seed=0)
    images, labels = epoch(itertools.islice(loader, 6))
    assert labels.tolist() == [5] * 48
    assert len(images.unique(dim=0)) == 48


def test_six_cameras_equal_pillow_and_their_matrices_find_the_pixels(device):
    files = []
    for camera in range(6):
        frame = Image.new("RGB", (320, 180))
        frame.paste("white", (100 + 10 * camera, 130, 110 + 10 * camera, 140))
        files.append(encode(frame))
    random.seed(1)
    ((frames, matrices),) = DataLoader(six_cameras.Clips(files, (176, 64)), device=device, strict=True)
    random.seed(1)
    for camera, file in enumerate(files):
        pillow = six_cameras.augment(Image.open(io.BytesIO(file)), 176, 64)
        assert torch.equal(frames[0, camera].cpu(), F.normalize(F.to_tensor(pillow), MEAN, STD))
        spot = np.argwhere(np.asarray(pillow)[..., 1] > 128).mean(0)[::-1] + 0.5
        mapped = matrices[0, camera].numpy() @ (105 + 10 * camera, 135, 1)
        np.testing.assert_allclose(mapped, (*spot, 1), atol=0.6)


def test_the_examples_run(tmp_path, device, monkeypatch, capsys):
    (tmp_path / "a").mkdir()
    for number in range(6):
        noise_photo(96, 54, number).save(tmp_path / "a" / f"{number}.jpg")
    for example, folder in (dino_views, tmp_path), (six_cameras, tmp_path / "a"):
        monkeypatch.setattr(sys, "argv", ["example", str(folder), "--device", device, "--workers", "1"])
        example.main()
    assert capsys.readouterr().out.splitlines() == [
        f"large (12, 3, 224, 224), small (48, 3, 96, 96) on {device}",
        f"frames (1, 6, 3, 256, 704) on {device}, matrices (1, 6, 3, 3)",
    ]


def make_ten_views(device):
    """The files are arithmetic, so that either back end decodes them on the host."""
    files = [cjpeg(noise_photo(60, 50, seed), "-arithmetic") for seed in range(3)]
    dataset = Photos(dino_views.Views(large=24, small=12), files)
    os.write(2, b"[case]")
    hr.compute([dataset[index][0] for index in range(3)], device=device)
    for workers in 0, 1:
        os.write(2, b"[case]")
        list(DataLoader(dataset, 2, num_workers=workers, device=device, strict=True))
    os.write(2, b"[case]")
    for view in dataset[0][0]:
        hr.compute([view], device=device)


def test_ten_views_share_one_decode(device, tmp_path):
    if (compiler := shutil.which("cc")) is None:
        pytest.skip("the counter needs a C compiler")
    here, counter = Path(__file__).parent, tmp_path / "counter.so"
    subprocess.run(
        [compiler, "-shared", "-fPIC", here / "count_decodes.c", "-o", counter, "-ldl"], check=True
    )
    env = os.environ | {"LD_PRELOAD": f"{os.environ.get('LD_PRELOAD', '')} {counter}"}
    code = (
        f"import sys; sys.path.append({str(here)!r}); from test_recipes import *; make_ten_views({device!r})"
    )
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    assert [case.count("[decode]") for case in done.stderr.split("[case]")[1:]] == [3, 3, 3, 10]


def count_launches():
    """As the loader makes a batch, but into our own tensors, since torch does not run on the simulator."""

    def fill(pending):
        batches = [each.batch for each in pending]
        outs = [hr.stack(hr.Batch._of(batch), device=0) for batch in batches]
        before = sum(simulation.counters().launches.values())
        _core.stack_into(batches, outs, [None] * len(outs), None, "raise")
        counts.append(sum(simulation.counters().launches.values()) - before)
        return outs

    launches = {}
    for name in "deit", "dino", "six_cameras":
        dataset, collate_fn = RECIPES[name]()
        launches[name] = counts = []
        for copies in 1, 8:
            # The longest chains decide the count, so both batches hold the same draws, of different sources.
            batch = []
            for _ in range(copies):
                random.seed(0)
                with hr.seed(0):
                    batch += [dataset[index] for index in range(12)]
            with hr.seed(1):
                replace_lazy((collate_fn or default_collate)(batch), fill)
    return launches


def test_launches_do_not_grow_with_the_batch():
    for name, (small, large) in simulation.run(count_launches, gpus=1).items():
        assert 0 < large <= small, name
