"""Each transform equals torchvision's on Pillow images, given the same drawn parameters."""

import io

import headrace as hr
import numpy as np
import PIL.Image
import pytest
import torch
from headrace import transforms as T
from replay import MEAN, STD, assert_same, build, check, drawing, pixels, replay
from support import encode, noise_photo
from torchvision.transforms import v2

SIZES = [(1, 1), (2, 3), (1, 40), (57, 2), (33, 33), (64, 47), (38, 91)]
GEOMETRY = [
    ("Resize", {"size": 24}),
    ("Resize", {"size": [5]}),
    ("Resize", {"size": (17, 30), "interpolation": PIL.Image.BICUBIC}),
    ("Resize", {"size": 40, "max_size": 70}),
    ("Resize", {"size": None, "max_size": 60}),
    *[("Resize", {"size": (21, 50), "interpolation": mode}) for mode in v2.InterpolationMode],
    *[("CenterCrop", {"size": size}) for size in (1, 2, 32, (35, 60), (40, 3), [36])],
    ("RandomCrop", {"size": 1}),
    ("RandomCrop", {"size": (35, 40), "pad_if_needed": True}),
    ("RandomCrop", {"size": 9, "padding": 4, "fill": (255, 7.9, 100)}),
    ("RandomCrop", {"size": 36, "padding": (1, 5), "pad_if_needed": True, "fill": 300}),
    ("RandomCrop", {"size": 8, "padding": [4], "fill": None}),
    ("RandomCrop", {"size": 8, "padding": 5, "fill": {torch.Tensor: 1, "others": 99}}),
    *[
        (
            "RandomCrop",
            {"size": (30, 20), "padding": (1, 2, 3, 4), "pad_if_needed": True, "padding_mode": mode},
        )
        for mode in ("constant", "edge", "reflect", "symmetric")
    ],
    ("RandomResizedCrop", {"size": 16}),
    ("RandomResizedCrop", {"size": (9, 40), "scale": (0.9, 1), "ratio": (0.5, 2), "interpolation": 3}),
    ("RandomResizedCrop", {"size": 8, "scale": (2, 3)}),
    ("RandomHorizontalFlip", {}),
    ("RandomVerticalFlip", {"p": 0.7}),
]
NORMALIZE = ("Normalize", {"mean": MEAN, "std": STD})
FLOATS = [torch.float32, torch.float16, torch.bfloat16]
ENDINGS = [
    [("ToTensor", {}), NORMALIZE],
    *[[("ToTensor", {}), NORMALIZE, ("ToDtype", {"dtype": dtype})] for dtype in FLOATS[1:]],
    *[
        [("ToImage", {}), ("ToDtype", {"dtype": dtype, "scale": True}), NORMALIZE, ("ToPureTensor", {})]
        for dtype in FLOATS
    ],
]
RECIPES = {
    "train": [("RandomResizedCrop", {"size": 224}), ("RandomHorizontalFlip", {})],
    "eval": [("Resize", {"size": 256}), ("CenterCrop", {"size": 224})],
}


@pytest.mark.parametrize("step", GEOMETRY, ids=str)
def test_geometry(step, device):
    for size in SIZES:
        check([step], noise_photo(*size), device, seeds=4 if step[0].startswith("Random") else 1)


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric"])
def test_negative_padding_cuts_before_it_pads(mode, device):
    step = ("RandomCrop", {"size": 20, "padding": (-5, 9, 12, -14), "padding_mode": mode, "fill": 50})
    check([step], noise_photo(15, 26), device, seeds=4)


@pytest.mark.parametrize("mode", ["L", "LA", "RGBA", "CMYK", "P"])
def test_other_modes(mode, device):
    picture = noise_photo(41, 30).quantize(50) if mode == "P" else noise_photo(41, 30, mode=mode)
    steps = [
        ("RandomResizedCrop", {"size": 20}),
        ("RandomCrop", {"size": 24, "padding": 3, "fill": 9}),
        ("CenterCrop", {"size": 27}),
    ]
    check(steps, picture, device, seeds=2)
    check([*steps, ("ToTensor", {}), ("Normalize", {"mean": [0.5], "std": [0.3]})], picture, device)


def test_a_palette_survives():
    picture = noise_photo(41, 30).quantize(50)
    assert (
        T.CenterCrop(20)(picture).convert("RGB").tobytes()
        == v2.CenterCrop(20)(picture).convert("RGB").tobytes()
    )


@pytest.mark.parametrize(
    "steps",
    [
        *ENDINGS,
        [("PILToTensor", {})],
        *[
            [("PILToTensor", {}), ("ToDtype", {"dtype": dtype})]
            for dtype in (*FLOATS, torch.int32, torch.int64)
        ],
        [
            ("ToImage", {}),
            ("ToDtype", {"dtype": {torch.Tensor: None, "others": torch.float32}, "scale": True}),
        ],
        [("PILToTensor", {}), ("ToDtype", {"dtype": {torch.Tensor: None, "others": torch.float32}})],
        [("ToDtype", {"dtype": torch.float32, "scale": True})],
    ],
)
def test_every_byte_value_converts_exactly(steps, device):
    ramp = np.arange(256, dtype=np.uint8).reshape(16, 16, 1).repeat(3, axis=2)
    check(steps, PIL.Image.fromarray(ramp), device)


def check_recipe(recipe, files, pictures, endings, device):
    geometry, draws = drawing(build(T, RECIPES[recipe]), hr.Batch(files))
    expected = [
        replay(RECIPES[recipe], picture, draws.get(index, [])) for index, picture in enumerate(pictures)
    ]
    assert geometry.shape == (len(files),)
    for ending in endings:
        batch, _ = drawing(build(T, RECIPES[recipe] + ending), hr.Batch(files))
        ours = torch.from_dlpack(hr.stack(batch, device=device).to("cpu"))
        theirs = torch.stack([replay(ending, picture, []) for picture in expected])
        assert ours.dtype == theirs.dtype
        assert torch.equal(ours, theirs)


@pytest.mark.parametrize("recipe", RECIPES)
def test_imagenet_on_made_photos(recipe, device):
    sizes = [(500, 375), (333, 500), (224, 224), (256, 300), (1, 1), (30, 7), (3, 90)]
    files = [encode(noise_photo(*size, seed=seed)) for seed, size in enumerate(sizes)]
    check_recipe(recipe, files, [PIL.Image.open(io.BytesIO(file)) for file in files], ENDINGS, device)


@pytest.mark.parametrize("recipe", RECIPES)
def test_imagenet_on_real_photos(recipe, photos, device):
    """Every photo goes through the usual ending, and through one of the others in turn."""
    for turn, ending in enumerate(ENDINGS[1:]):
        files = photos[turn :: len(ENDINGS) - 1]
        pictures = [PIL.Image.open(file).convert("RGB") for file in files]
        check_recipe(recipe, files, pictures, [ENDINGS[0], ending], device)


def test_geometry_after_to_tensor(device):
    steps = [
        ("ToTensor", {}),
        ("RandomCrop", {"size": 30, "padding": 6, "fill": 0.25}),
        ("RandomHorizontalFlip", {}),
        ("RandomCrop", {"size": 31, "padding": 3, "padding_mode": "reflect"}),
        ("CenterCrop", {"size": (36, 20)}),
    ]
    check(steps, noise_photo(33, 28), device, seeds=4)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "LA"])
@pytest.mark.parametrize("resample", ["BILINEAR", "BICUBIC"])
def test_tensors_are_resized_by_channel_with_pillows_arithmetic(mode, resample, device):
    picture, resample = noise_photo(41, 30, mode=mode), PIL.Image.Resampling[resample]
    for convert in ("PILToTensor", "ToTensor"):
        planes = build(v2, [(convert, {})])(picture).numpy()
        expected = [np.array(PIL.Image.fromarray(plane).resize((17, 20), resample)) for plane in planes]
        result = build(T, [(convert, {}), ("Resize", {"size": (20, 17), "interpolation": resample})])(picture)
        assert_same(pixels(result, device), torch.from_numpy(np.stack(expected)))


def test_antialias_matters_only_for_tensors(device):
    picture = noise_photo(64, 47)
    assert_same(pixels(T.Resize(9, antialias=False)(picture), device), v2.Resize(9)(picture))
    check([("ToTensor", {}), ("Resize", {"size": 9, "antialias": False})], picture, device)


def test_a_container_refuses_a_class_in_place_of_a_transform():
    for container in (T.Compose, T.RandomApply, T.RandomChoice, T.RandomOrder):
        with pytest.raises(TypeError, match=r"write ToTensor\(\)"):
            container([T.Resize(8), T.ToTensor])
