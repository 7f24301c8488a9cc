"""With a share of randomly damaged files, every sample that a loader delivers is Pillow's for its label."""

import functools
import io
import os
from random import Random

import headrace as hr
import pytest
import torch
from chunk_mutations import PNG_MUTATIONS, WEBP_MUTATIONS
from headrace import transforms as T
from headrace.torch import DataLoader, wrap_dataset
from loader_support import Photos, Streamed, epoch
from mutations import MUTATIONS, segments
from PIL import Image
from support import encode, noise_photo
from torchvision.transforms import v2

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
COUNT = int(os.environ.get("HEADRACE_TEST_SAMPLES", "3000"))
FORMATS = [
    {},
    {"progressive": True},
    {"format": "PNG"},
    {"format": "WEBP"},
    {"format": "WEBP", "lossless": True},
]


def recipe(module):
    return module.Compose([module.Resize((14, 14)), module.CenterCrop(8), module.PILToTensor()])


def damaged(file, random):
    if not file.startswith(b"\xff"):
        return random.choice(PNG_MUTATIONS if file.startswith(b"\x89") else WEBP_MUTATIONS)(file, random)
    data = bytearray(file)
    random.choice(MUTATIONS)(data, segments(file)[-1][2], random)
    return bytes(data)


@functools.cache
def pillows(file):
    try:
        return recipe(v2)(Image.open(io.BytesIO(file)).convert("RGB"))
    except Exception:
        return None


@functools.cache
def files(share):
    random = Random(share)
    whole = [encode(noise_photo(40, 24 + n, seed=n), **options) for n in range(8) for options in FORMATS]
    chosen = [random.choice(whole) for _ in range(COUNT if share < 0.1 else COUNT // 10)]
    return [damaged(file, random) if random.random() < share else file for file in chosen]


class Careful(Photos):
    """Takes the next sample in place of a bad one, as timm's datasets do."""

    def __getitem__(self, index):
        try:
            image = self.open(self.files[index])
        except Exception:
            return self[(index + 1) % len(self)]
        return self.transform(image), index

    open = staticmethod(hr.open_rgb)


class CarefulWithPillow(Careful):
    @staticmethod
    def open(file):
        return Image.open(io.BytesIO(file)).convert("RGB")


@pytest.mark.parametrize("share", [0.01, 0.4])
@pytest.mark.parametrize("kind", [lambda dataset: dataset, Streamed], ids=["map", "iterable"])
@pytest.mark.parametrize("way", ["skip", "except", "wrapped except"])
def test_every_sample_is_pillows(device, share, kind, way):
    sources = files(share)
    good = {label for label, file in enumerate(sources) if pillows(file) is not None}
    assert 0 < len(sources) - len(good) < len(sources) * share * 1.5
    if way == "wrapped except":
        dataset = wrap_dataset(kind(CarefulWithPillow(recipe(v2), sources)))
    else:
        dataset = kind((Photos if way == "skip" else Careful)(recipe(T), sources))
    on_error = "skip" if way == "skip" else "raise"
    batches = list(DataLoader(dataset, 50, num_workers=int(share < 0.1), on_error=on_error, device=device))
    assert [len(labels) for _, labels in batches] == [50] * (len(sources) // 50)
    images, labels = epoch(batches)
    assert set(labels.tolist()) == good
    assert torch.equal(images, torch.stack([pillows(sources[label]) for label in labels]))
