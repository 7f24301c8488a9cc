"""Geometric transforms move images and targets as torchvision's do, given the same drawn parameters."""

import contextlib
import itertools

import headrace as hr
import numpy as np
import PIL.Image
import pytest
import torch
from checks import never_computed
from headrace import transforms as T
from headrace.torch import to_device
from headrace.transforms import functional as ours
from replay import build
from support import noise_photo
from target_support import (
    assert_same,
    boxes,
    check,
    drawing,
    exact_coefficients,
    instances,
    keypoints,
    labels_picture,
    replay,
)
from torchvision import tv_tensors
from torchvision.transforms import v2
from torchvision.transforms.v2 import functional as theirs

SIZES = [(1, 1), (2, 3), (1, 40), (57, 2), (33, 33), (64, 47)]
BILINEAR, BICUBIC = v2.InterpolationMode.BILINEAR, v2.InterpolationMode.BICUBIC
STEPS = [
    ("Resize", {"size": (21, 50)}),
    ("Resize", {"size": 13}),
    ("CenterCrop", {"size": (36, 40)}),
    ("RandomCrop", {"size": (35, 40), "pad_if_needed": True, "fill": 7}),
    ("RandomCrop", {"size": 1}),
    ("RandomResizedCrop", {"size": 17}),
    ("RandomHorizontalFlip", {"p": 1}),
    ("RandomVerticalFlip", {"p": 1}),
    ("Pad", {"padding": 3}),
    ("Pad", {"padding": (1, 2, 3, 0), "fill": 200}),
    ("RandomZoomOut", {"p": 0.8, "fill": 9}),
    ("RandomResize", {"min_size": 3, "max_size": 12}),
    ("RandomShortestSize", {"min_size": [9, 30], "max_size": 70}),
    ("ScaleJitter", {"target_size": (30, 50)}),
    ("RandomRotation", {"degrees": 180}),
    ("RandomRotation", {"degrees": (10, 80), "expand": True, "interpolation": BILINEAR, "fill": 77}),
    ("RandomRotation", {"degrees": 30, "center": (3, 8.5), "expand": True, "fill": None}),
    *[("RandomRotation", {"degrees": (turn, turn), "expand": turn > 0}) for turn in (0, 90, -90, 180, 270)],
    ("RandomAffine", {"degrees": 0, "translate": (0.3, 0.2), "fill": 5}),
    ("RandomAffine", {"degrees": 40, "scale": (0.5, 2), "shear": 20, "interpolation": BILINEAR}),
    ("RandomAffine", {"degrees": 9, "translate": (0.1, 0), "shear": (-9, 3, 4, 30), "center": (5, 2)}),
    ("RandomPerspective", {"p": 0.9, "fill": 33}),
]
PICTURE_STEPS = [
    *[("Pad", {"padding": (5, 70), "padding_mode": mode}) for mode in ("edge", "reflect", "symmetric")],
    ("Pad", {"padding": [2], "fill": (255, 7.9, 100)}),
    ("RandomZoomOut", {"p": 1, "fill": {tv_tensors.Mask: 3, "others": (123, 117, 104)}}),
    ("RandomRotation", {"degrees": 50, "interpolation": BICUBIC, "fill": (1, 2, 3)}),
    ("RandomAffine", {"degrees": 50, "interpolation": BICUBIC, "fill": {tv_tensors.Mask: 3}}),
    ("RandomPerspective", {"distortion_scale": 0.8, "p": 1, "interpolation": BICUBIC}),
]
WARPS = [step for step in STEPS if step[0] in ("RandomRotation", "RandomAffine", "RandomPerspective")]


@pytest.mark.parametrize("step", STEPS + PICTURE_STEPS, ids=str)
def test_pictures(step, device):
    for size in SIZES:
        check([step], noise_photo(*size), device, seeds=3)


@pytest.mark.parametrize("mode", ["L", "LA", "RGBA", "P"])
def test_other_modes(mode, device):
    picture = labels_picture(41, 30) if mode == "P" else noise_photo(41, 30, mode=mode)
    for step in [("Pad", {"padding": (-3, 4), "fill": 9}), *WARPS]:
        check([step], picture, device)


@pytest.mark.parametrize("step", STEPS, ids=str)
def test_masks(step, device):
    for size in SIZES:
        sample = {
            "instances": instances(3, *size),
            "none": instances(0, *size),
            "soft": tv_tensors.Mask(instances(2, *size) * 0.37),
            "classes": tv_tensors.Mask(instances(1, *size, torch.int64)[0] * 255),
        }
        check([step], sample, device, seeds=2)


@pytest.mark.parametrize("step", STEPS, ids=str)
def test_our_mask_moves_as_a_palette_picture_does(step, device):
    name, arguments = step
    takes_filter = hasattr(getattr(v2, name)(**arguments), "interpolation")
    nearest = (name, {**arguments, "interpolation": v2.InterpolationMode.NEAREST}) if takes_filter else step
    for size in SIZES:
        picture = labels_picture(*size)
        result, draws = drawing(build(T, [step]), hr.Mask(picture))
        assert isinstance(result, hr.Mask)
        assert result.ndim == 2
        assert_same(to_device(result, device), replay([nearest], picture, draws))


@pytest.mark.parametrize("step", STEPS, ids=str)
def test_boxes_and_keypoints(step, device):
    for size in [(2, 3), (640, 427)]:
        sample = {"none": boxes(*size, count=0), "unclamped": boxes(*size, clamping_mode=None)}
        for dtype in torch.float32, torch.float64, torch.int64:
            for format in "XYXY", "XYWH", "CXCYWH":
                sample[f"{format} {dtype}"] = boxes(*size, format, dtype)
            sample[f"points {dtype}"] = keypoints(*size, dtype)
        check([step], sample, device, seeds=2)


@pytest.mark.parametrize("step", STEPS, ids=str)
def test_other_targets_go_to_torchvision_with_our_draws(step, device):
    size = (40, 30)
    sample = {
        "image": noise_photo(*size),
        "rotated": boxes(*size, "XYWHR"),
        "bool": instances(2, *size, torch.bool),
        "large": tv_tensors.Mask(instances(1, *size, torch.int32) * 1000),
    }
    check([step], sample, device)
    assert drawing(build(T, [step]), (hr.from_array(sample["image"]), sample["rotated"]))[0][0]._im is None


@pytest.mark.parametrize("step", [*WARPS, ("Pad", {"padding": 2, "fill": 3})], ids=str)
def test_tensors_warp_as_in_torch(step, device):
    for size, conversion in itertools.product(SIZES, ("ToImage", "ToTensor")):
        check([(conversion, {}), step], noise_photo(*size), device, seeds=2)


@pytest.mark.parametrize("fill", [-1, 7.9, 255])
def test_a_tensors_fill_is_torchs(fill, device):
    """Pillow would make 0 of -1, where torch makes 255."""
    sample = tv_tensors.Image(instances(3, 9, 7)), instances(2, 9, 7)
    check(
        [("RandomRotation", {"degrees": (40, 40), "interpolation": BILINEAR, "fill": fill})], sample, device
    )
    if fill >= 0:
        check([("Pad", {"padding": 2, "fill": fill})], sample, device)


@pytest.mark.usefixtures("one_torch_thread")
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32, torch.float16, torch.bfloat16], ids=str)
def test_resizing_tensors_without_antialiasing(dtype, device):
    rng = np.random.default_rng(0)
    sizes = [*itertools.product(SIZES, repeat=2), *rng.integers(1, 200, (30, 2, 2)).tolist()]
    for (old, new), mode in zip(sizes, itertools.cycle(["RGB", "L", "RGB", "LA", "RGBA"])):
        steps = (
            [("ToTensor", {}), ("ToDtype", {"dtype": dtype})]
            if dtype.is_floating_point
            else [("ToImage", {})]
        )
        steps += [("Resize", {"size": new, "antialias": False}), ("CenterCrop", {"size": (new[0], 20)})]
        recorded = dtype == torch.uint8 or mode == "RGB"
        with never_computed() if recorded else contextlib.nullcontext():
            check(steps, noise_photo(*old, mode=mode), device)


def test_perspectives_are_solved_exactly(device):
    rng, picture = np.random.default_rng(0), noise_photo(40, 30)
    start, inwards = CORNERS[0], np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]])
    for reach in [0] + [1] * 20 + [12] * 40:
        end = (start + inwards * rng.integers(0, reach + 1, (4, 2))).tolist()
        result = to_device(ours.perspective(picture, start, end), device)
        exact = exact_coefficients(start, end)
        assert_same(result, picture.transform(picture.size, PIL.Image.PERSPECTIVE, exact, PIL.Image.BILINEAR))
        if all(exact):
            assert_same(result, theirs.perspective(picture, start, end))


@pytest.mark.parametrize("dtype", [torch.float32, torch.int64], ids=str)
def test_a_keypoint_on_the_horizon(dtype):
    points = tv_tensors.KeyPoints(torch.tensor([[2, 1], [1, 1]], dtype=dtype), canvas_size=(4, 4))
    arguments = (points, None, None, BILINEAR, None, [1, 0, 0, 0, 1, 0, 0.5, 0])
    assert_same(ours.perspective(*arguments), theirs.perspective(*arguments))


def test_seeded_chains(device):
    rng = np.random.default_rng(0)
    # Sizes differ between Pillow and torch after expanding, in torchvision too.
    steps = [step for step in STEPS if not step[1].get("expand") and step[1].get("size") != 1]
    for _ in range(25):
        size = rng.integers(20, 60, 2).tolist()
        sample = (
            noise_photo(*size),
            {"boxes": boxes(*size), "masks": instances(2, *size), "p": keypoints(*size)},
        )
        check([steps[i] for i in rng.integers(0, len(steps), 4)], sample, device)


@pytest.mark.usefixtures("one_torch_thread")
@pytest.mark.filterwarnings("ignore:Anti-alias option")
def test_seeded_chains_of_tensors_and_targets(device):
    rng = np.random.default_rng(1)
    resizes = ("Resize", "RandomResizedCrop", "RandomResize", "RandomShortestSize", "ScaleJitter")
    steps = [
        (name, {**arguments, "antialias": False} if name in resizes else arguments)
        for name, arguments in STEPS
        if not arguments.get("expand")
    ]
    for size in SIZES * 6:
        chain = [steps[i] for i in rng.integers(0, len(steps), 4)]
        chain.insert(rng.integers(3), (rng.choice(["ToImage", "ToTensor"]), {}))
        targets = {"boxes": boxes(*size, "CXCYWH"), "masks": instances(2, *size), "p": keypoints(*size)}
        check(chain, (noise_photo(*size), targets), device)


def test_real_photos(photos, device):
    for path in photos[:2]:
        picture = PIL.Image.open(path).convert("RGB")
        for step in WARPS[1], WARPS[-2], WARPS[-1], ("ScaleJitter", {"target_size": (300, 300)}):
            check([step], picture, device, lazy=hr.open_rgb(path))


CORNERS = [[0, 0], [39, 0], [39, 29], [0, 29]], [[3, 2], [35, 5], [38, 27], [1, 24]]
CALLS = [
    ("resize", [(20, 31)]),
    ("resize", [20, BICUBIC, 22]),
    ("crop", [-2, 30, 9, 17]),
    ("center_crop", [11]),
    ("resized_crop", [1, 2, 20, 21, (9, 8)]),
    *[(name, []) for name in ("hflip", "horizontal_flip", "vflip", "vertical_flip")],
    ("pad", [[1, -2, 3, 4], 9]),
    ("rotate", [33.5, BILINEAR, True]),
    ("affine", [12, [3, -2], 1.2, 8]),
    ("affine", [0, [0.5, 0], 0.7, [8], BILINEAR, 4, [1, 2]]),
    ("perspective", CORNERS),
    ("perspective", [None, None, BILINEAR, 9, [1.1, 0.1, -2, 0, 0.9, 1, 0.001, 0.002]]),
]


@pytest.mark.parametrize(("name", "arguments"), CALLS, ids=str)
def test_functions(name, arguments, device):
    picture = noise_photo(40, 30)
    values = [picture, instances(2, 40, 30), boxes(40, 30), keypoints(40, 30), torch.rand(7, 30, 40)]
    for value in values:
        result = getattr(ours, name)(value, *arguments)
        assert_same(to_device(result, device), getattr(theirs, name)(value, *arguments))
    batch = getattr(ours, name)(hr.Batch([picture] * 2), *arguments)
    assert_same(to_device(batch, device), [getattr(theirs, name)(picture, *arguments)] * 2)


def test_conversion_functions(device):
    picture = noise_photo(9, 5)

    def convert(module):
        scaled = module.to_dtype(module.to_image(picture), torch.float32, scale=True)
        mask = module.to_dtype(instances(2, 9, 5), torch.int64, scale=True)
        return module.normalize(scaled, [0.5], [0.2]), module.pil_to_tensor(picture), mask

    assert_same(to_device(convert(ours), device), convert(theirs))
    assert_same(to_device(ours.to_tensor(picture), device), theirs.pil_to_tensor(picture) / 255)
    for value in picture, ours.to_tensor(picture), instances(2, 9, 5), hr.Mask(picture.convert("L")):
        assert ours.get_size(value) == [5, 9]
    assert ours.get_size(boxes(9, 5)) == [5, 9]
    assert ours.get_dimensions(picture) == theirs.get_dimensions(picture)
    assert (ours.get_image_size(picture), ours.get_num_channels(picture)) == ([9, 5], 3)


@pytest.mark.parametrize(
    "step",
    [
        ("FiveCrop", {"size": (5, 8)}),
        ("TenCrop", {"size": 9}),
        ("TenCrop", {"size": 4, "vertical_flip": True}),
    ],
)
def test_five_and_ten_crops(step, device):
    for size in (9, 9), (30, 12):
        check([step], noise_photo(*size), device)
        check([step], torch.rand(5, *size), device)
    crops = build(T, [step])(hr.Batch([noise_photo(30, 12)] * 2))
    assert_same([to_device(crop, device)[1] for crop in crops], build(v2, [step])(noise_photo(30, 12)))


PICTURE = noise_photo(8, 6)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: T.Pad((1, 2, 3)), ValueError, "padding is"),
        (lambda: T.Pad(1, padding_mode="wrap"), ValueError, "padding_mode is 'wrap'"),
        (lambda: T.Pad(-4)(PICTURE), ValueError, "leaves 0x-2"),
        (lambda: T.Pad(1, padding_mode="edge")(boxes(8, 6)), ValueError, "use 'constant'"),
        (lambda: T.Pad(1, (1, 2, 3))(PICTURE, instances(1, 8, 6)), ValueError, "a mask takes one"),
        (lambda: T.RandomRotation(-3), ValueError, "degrees is -3"),
        (lambda: T.RandomRotation((3, 1)), ValueError, r"\(min, max\)"),
        (lambda: T.RandomRotation(3, PIL.Image.LANCZOS), ValueError, "nearest, bilinear or bicubic"),
        (lambda: T.RandomRotation(3, BICUBIC)(T.ToTensor()(PICTURE)), ValueError, "nearest or bilinear"),
        (lambda: T.RandomAffine(0, translate=(2, 0)), ValueError, "translate is 2"),
        (lambda: T.RandomAffine(0, scale=(0, 1)), ValueError, "scale holds 0"),
        (lambda: T.RandomPerspective(1.5), ValueError, "distortion_scale is 1.5"),
        (lambda: T.RandomZoomOut(side_range=(0.5, 2)), ValueError, "side_range holds 0.5"),
        (lambda: T.RandomResize(5, 5), ValueError, "max_size is 5"),
        (lambda: T.RandomShortestSize([]), ValueError, "min_size is empty"),
        (lambda: T.ScaleJitter(5), ValueError, "target_size is 5"),
        (lambda: T.FiveCrop(7)(PICTURE), ValueError, "larger than the image"),
        (lambda: T.TenCrop(2)(PICTURE, boxes(8, 6)), TypeError, "several crops"),
        (lambda: T.RandomCrop(2)(PICTURE, boxes(9, 6)), ValueError, "8x6 and 9x6"),
        (lambda: ours.rotate(PICTURE, float("nan")), ValueError, "finite"),
        (lambda: ours.perspective(PICTURE, None, None), ValueError, "either startpoints"),
        (lambda: ours.perspective(PICTURE, CORNERS[0], [[0, 0]] * 4), ValueError, "in a line"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()
