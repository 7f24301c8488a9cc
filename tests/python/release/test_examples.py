"""The examples run, and do what they say."""

import importlib.util
import math
import random
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from loopback import torchrun
from PIL import Image
from support import noise_photo

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def two_colours(tmp_path_factory):
    root = tmp_path_factory.mktemp("colours")
    for split, count in ("train", 16), ("val", 4):
        for colour in "red", "blue":
            (root / split / colour).mkdir(parents=True)
            for n in range(count):
                image = Image.blend(
                    noise_photo(48, 40, seed=count + n), Image.new("RGB", (48, 40), colour), 0.6
                )
                image.save(root / split / colour / f"{n}.jpg")
    return root


@pytest.mark.parametrize("ranks", [1, 2])
def test_train_imagenet_learns(ranks, two_colours, device, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    options = f"--model resnet18 --size 32 --batch-size {16 // ranks} --epochs 4 --lr 0.002 --workers 1"
    launcher = torchrun(ranks) if ranks == 2 else []
    command = [sys.executable, *launcher, ROOT / "examples" / "train_imagenet.py", two_colours]
    command += [*options.split(), "--backend", "gloo"]
    command += ["--device", torch.device(device).type, "--save", tmp_path / "weights.pt"]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=200).stdout
    losses = [float(loss) for loss in re.findall(r"loss ([\d.]+), accuracy", output)]
    assert len(losses) == 4
    assert losses[-1] < losses[0] / 2
    assert torch.load(tmp_path / "weights.pt")["fc.bias"].shape == (2,)


def test_train_clips_learns(device, tmp_path, capsys):
    from video_files import encoded

    for name, rotation in ("upright", 0), ("turned", 90):
        (tmp_path / name).mkdir()
        for n in range(2):
            (tmp_path / name / f"{n}.mp4").write_bytes(encoded(size=(64, 48), rotation=rotation))
    torch.manual_seed(0)
    random.seed(0)
    options = "--frames 2 --size 16 --epochs 30 --workers 0 --device"
    runpy.run_path(ROOT / "examples" / "train_clips.py")["main"]([str(tmp_path), *options.split(), device])
    losses = [float(loss) for loss in re.findall(r"loss ([\d.]+)", capsys.readouterr().out)]
    assert len(losses) == 30
    assert sum(losses[-5:]) < sum(losses[:5]) / 2


def test_jax_training_learns_without_torch(two_colours, device, monkeypatch):
    if importlib.util.find_spec("jax") is None:
        pytest.skip("needs JAX")
    monkeypatch.setenv("JAX_PLATFORMS", torch.device(device).type)
    code = "import runpy, sys; sys.modules['torch'] = None; del sys.argv[0]; "
    code += "runpy.run_path(sys.argv[0], run_name='__main__')"
    command = [sys.executable, "-c", code, ROOT / "examples" / "jax_training.py", two_colours / "train"]
    output = subprocess.check_output([*command, "--batch-size", "8"], text=True, timeout=200)
    losses = [float(loss) for loss in re.findall(rf"loss ([\d.]+) on {device}", output)]
    assert len(losses) == 5
    assert losses[-1] < math.log(2) / 10  # Guessing gives log 2.
