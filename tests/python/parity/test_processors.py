"""The example's transforms for Hugging Face's image processors, against the processors themselves."""

import runpy

import headrace as hr
import PIL.Image
import pytest
import torch
from checks import jpeg, pillow
from headrace import transforms as T
from headrace.torch import DataLoader
from loader_support import Photos
from manual import ROOT
from support import encode, noise_photo

transformers = pytest.importorskip("transformers")
convert_to_rgb = pytest.importorskip("transformers.image_transforms").convert_to_rgb

# Torchvision's rounding gives another crop of the first two, and another size of the next two.
FILES = [jpeg(*size) for size in [(227, 224), (64, 97), (100, 44), (29, 90), (50, 50), (640, 427)]]


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(ROOT / "examples" / "image_processors.py")


def check(example, model, files, device):
    name = {"vit": "ViT", "clip": "CLIP", "detr": "Detr"}[model] + "ImageProcessorPil"
    if not hasattr(transformers, name):
        pytest.skip("this release of transformers names its processors otherwise")
    options = {"collate_fn": example["pad"] if model == "detr" else None, "device": device, "strict": True}
    loader = DataLoader(Photos(example[model], files), 2, num_workers=1, **options)
    for first, batch in zip(range(0, len(files), 2), loader, strict=True):
        pictures = [pillow(file).convert("RGB") for file in files[first : first + 2]]
        theirs = getattr(transformers, name)()(pictures, return_tensors="pt").to(device)
        ours = batch if model == "detr" else {"pixel_values": batch[0]}
        torch.testing.assert_close(ours, dict(theirs), rtol=0, atol=0)


@pytest.mark.parametrize("model", ["vit", "clip", "detr"])
def test_batches_have_the_processors_bits(example, model, device):
    check(example, model, FILES, device)


@pytest.mark.parametrize("model", ["vit", "clip", "detr"])
def test_on_real_photos(example, model, photos, device):
    check(example, model, [photo.read_bytes() for photo in photos[:4]], device)


def test_transparent_images_lie_on_white(example):
    clear = PIL.Image.new("RGBA", (1, 1))
    if convert_to_rgb(clear).getpixel((0, 0)) != (255, 255, 255):
        pytest.skip("this version of transformers drops the alpha channel")
    picture = noise_photo(50, 40, mode="RGBA")
    for file in (encode(each, "PNG") for each in (picture, picture.convert("LA"), picture.quantize(9))):
        theirs = transformers.CLIPImageProcessorPil()(pillow(file), return_tensors="pt")["pixel_values"][0]
        assert torch.equal(example["clip"](hr.open(file)), theirs)


def test_the_files_tell_the_roundings_apart(example):
    for ours, plain, files in [
        (
            T.Compose([example["bicubic"], example["centre"]]),
            T.Compose([example["bicubic"], T.CenterCrop(224)]),
            FILES[:2],
        ),
        (example["fit"], T.Resize(800, max_size=1333), FILES[2:4]),
    ]:
        for file in files:
            assert ours(hr.open(file)) != plain(hr.open(file))
