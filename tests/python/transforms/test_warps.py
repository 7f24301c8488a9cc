"""Rotation and transforms give Pillow's bytes, and the warps of tensors give torchvision's."""

import itertools
import math

import headrace as hr
import numpy as np
import pytest
import simulation
import torch
from chains import grid_warp
from checks import assert_computes_to, assert_same_image, hwc, jpeg, never_computed, pillow
from headrace import _core, transforms
from headrace._lazy import _values
from PIL import Image, ImageTransform
from PIL.Image import Resampling, Transform
from support import noise_photo
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional as F
from torchvision.transforms.v2.functional._geometry import _get_inverse_affine_matrix

FILTERS = (Resampling.NEAREST, Resampling.BILINEAR, Resampling.BICUBIC)
SIZES = ((1, 1), (2, 3), (1, 37), (41, 1), (16, 16), (45, 32))


def pictures():
    for size, mode in itertools.product(SIZES, ("L", "LA", "RGB", "RGBA", "CMYK")):
        yield noise_photo(*size, mode=mode)
    yield from (noise_photo(31, 20).convert(mode) for mode in ("P", "1"))
    yield Image.fromarray(np.random.default_rng(0).normal(size=(20, 31)).astype(np.float32))


def lazy(picture):
    return hr.from_array(np.asarray(picture) if picture.mode == "F" else picture)


def some_colour(rng, picture):
    if picture.mode == "1":  # Other levels are left to Pillow, which keeps them.
        return [None, 0, 255, "white"][rng.integers(4)]
    bands = len(picture.getbands())
    choices = [
        None,
        77,
        (9, 80, 200, 130)[:bands] if bands > 1 else 1,
        "olive" if picture.mode != "F" else -0.5,
    ]
    return choices[rng.integers(4)]


def check(cases, device):
    """Each case is a picture, a method's name and its arguments."""
    with never_computed():
        ours = [getattr(lazy(picture), name)(*arguments) for picture, name, arguments in cases]
    expected = [getattr(picture, name)(*arguments) for picture, name, arguments in cases]
    assert_computes_to(ours, expected, device, cases)


def test_rotate(device):
    rng, cases = np.random.default_rng(0), []
    for picture, resample in itertools.product(pictures(), FILTERS):
        for angle in (
            rng.uniform(-400, 400),
            rng.choice([0, 90, 180, 270, -90, 360, -1e-20]),
            rng.choice([30, 45]),
        ):
            center = [None, None, (0, 0), tuple(rng.uniform(-3, 20, 2))][rng.integers(4)]
            translate = [None, None, (0, 0), (3, -2)][rng.integers(4)]
            arguments = (
                float(angle),
                resample,
                rng.integers(2),
                center,
                translate,
                some_colour(rng, picture),
            )
            cases.append((picture, "rotate", arguments))
    check(cases, device)


def test_rotate_on_the_simulated_gpu():
    simulation.run(test_rotate, "cuda:0", execute=True)


def test_transform(device):
    rng, cases = np.random.default_rng(1), []
    for picture, resample in itertools.product(pictures(), FILTERS):
        matrix = np.array([1, 0, 0, 0, 1, 0, 0, 0]) + rng.normal(size=8) * [
            0.4,
            0.4,
            4,
            0.4,
            0.4,
            4,
            0.03,
            0.03,
        ]
        for method, data in (
            (Transform.AFFINE, matrix[:6]),
            (Transform.AFFINE, matrix[:6].round(1) * [1, 0, 1, 0, 1, 1]),
            (Transform.AFFINE, matrix[:6].round() * [0, 0, 1, 0, 0, 1] + [1, 0, 0, 0, 1, 0]),
            (Transform.PERSPECTIVE, matrix),
            (Transform.EXTENT, rng.integers(-3, 40, 4)),
        ):
            size = tuple(rng.integers(1, 40, 2).tolist())
            arguments = (size, method, data.tolist(), resample, 1, some_colour(rng, picture))
            cases.append((picture, "transform", arguments))
    check(cases, device)


def test_nearest_keeps_the_errors_of_pillows_running_sums(device):
    """Steps such as 0.2 land on the edges of pixels, where the last bit decides."""
    row = Image.fromarray(np.random.default_rng(0).integers(0, 256, (3, 40_000), dtype=np.uint8))
    short = row.crop((0, 0, 900, 3))
    cases = [
        (short, "transform", ((700, 1), Transform.AFFINE, (step, 0, start, 0, 1, 0)))
        for step in (0.2, 0.4, 1.2, 2 / 3, 2, -0.4, -2 / 7, 0)
        for start in (0.1, -7.7, 200.2, 260)
    ]
    cases += [
        (
            short.transpose(Image.Transpose.TRANSPOSE),
            "transform",
            ((2, 700), Transform.AFFINE, (1, 0, 0, 0, 0.4, -7)),
        ),
        (row, "transform", ((300, 9), Transform.AFFINE, (0.2, 0.4, 32_740.1, 0.01, 0.2, 0))),
        (row, "transform", ((300, 9), Transform.AFFINE, (-130.2, 0.4, 39_000.1, 0, 0.2, 0))),
        (short, "transform", ((9, 9), Transform.AFFINE, (1e12, 1, -4.5e12, 0, 0.2, 0))),
    ]
    check(cases, device)


def test_a_window_of_a_warped_photo(device, photos):
    """Only a part of each file is decoded, and it must be enough."""
    rng, ours, expected = np.random.default_rng(2), [], []
    for path, resample in zip(photos[:6], itertools.cycle(FILTERS)):
        angle, (x, y) = rng.uniform(0, 360), rng.integers(0, 150, 2).tolist()
        for results, image in ((ours, hr.open_rgb(path)), (expected, Image.open(path).convert("RGB"))):
            tilted = image.transform(
                (220, 220), Transform.PERSPECTIVE, (1, 0.2, 5, 0, 1, 9, 1e-3, -2e-3), resample
            )
            results += [each.crop((x, y, x + 60, y + 50)) for each in (image.rotate(angle, resample), tilted)]
    assert_computes_to(ours, expected, device)


@pytest.mark.parametrize("mode", ["L", "I"])
def test_the_matrix_follows_a_spot(mode):
    picture = Image.new(mode, (90, 70))
    picture.paste(250, (38, 28, 43, 33))
    for step in (
        lambda image: image.rotate(33, Resampling.BILINEAR, True, translate=(4, -6)),
        lambda image: image.rotate(90, expand=True),
        lambda image: image.transform((80, 80), Transform.EXTENT, (20, 10, 60, 50), Resampling.BILINEAR),
        lambda image: image.transform(
            (80, 80), Transform.PERSPECTIVE, (1, 0.2, 3, -0.1, 1, 2, 1e-3, 2e-3), 2
        ),
    ):
        moved = step(hr.from_array(picture))
        weights = np.asarray(moved, float)
        centre = [
            (weights * (index + 0.5)).sum() / weights.sum() for index in np.indices(weights.shape)[::-1]
        ]
        x, y, divisor = moved.matrix @ (40.5, 30.5, 1)
        assert (x / divisor, y / divisor) == pytest.approx(centre, abs=0.1)


def test_other_methods_and_modes_go_to_pillow():
    for picture, method, data in (
        (noise_photo(20, 20), Transform.QUAD, (0, 1, 2, 18, 17, 19, 15, 3)),
        (noise_photo(20, 20, mode="RGBA"), ImageTransform.AffineTransform((1, 0.3, 0, 0, 1, 2)), None),
        (noise_photo(20, 20).convert("I"), Transform.AFFINE, (1, 0.3, 0, 0, 1, 2)),
    ):
        arguments = ((9, 8), method, data, Resampling.BILINEAR, 1, 5)
        assert_same_image(hr.from_array(picture).transform(*arguments), picture.transform(*arguments))


def test_bad_arguments_are_named():
    image = hr.open(jpeg())
    for call, message in (
        (lambda: hr.Batch([image]).rotate(math.nan), "rotate: the angle is nan"),
        (lambda: image.rotate(5, Resampling.LANCZOS), "the filter is 1, but must be NEAREST"),
        (lambda: image.transform((4, 4), Transform.AFFINE, (1, 0, 0)), r"AFFINE \(0\) takes 6"),
        (lambda: hr.Batch([image]).transform((4, 4), 0, (1, 0, math.inf, 0, 1, 0)), "must be finite"),
        (lambda: hr.Batch([image]).transform((4, 4.5), 1, (0, 0, 1, 1)), "transform: the size is"),
        (lambda: hr.Batch([image]).transform((4, 4), Transform.QUAD, [0] * 8), "use Image.transform"),
        (lambda: hr.Batch([image]).rotate([1, 2]), "rotate: angle has shape"),
    ):
        with pytest.raises(ValueError, match=message):
            call()


def test_a_batch_of_clips_takes_arguments_for_all_for_clips_or_for_frames(device):
    files = [[jpeg(seed=3 * clip + frame) for frame in range(3)] for clip in range(2)]
    rng = np.random.default_rng(3)
    angles, colours = rng.uniform(-40, 40, (2, 3)), rng.integers(0, 256, (2, 3))
    data = np.eye(3).ravel()[:8] + rng.normal(size=(6, 8)) / 100
    batch = hr.Batch(files).rotate(angles, [0, 3], center=(9, 8), fillcolor=colours)
    batch = batch.transform((21, 19), Transform.PERSPECTIVE, data, Resampling.BILINEAR, fillcolor="red")
    result = hr.stack(batch, device=device, layout="NHWC").numpy()
    for clip, frame in np.ndindex(2, 3):
        ours, theirs = (
            image.rotate(
                angles[clip, frame], 3 * clip, center=(9, 8), fillcolor=tuple(colours[clip].tolist())
            ).transform((21, 19), Transform.PERSPECTIVE, data[3 * clip + frame].tolist(), 2, fillcolor="red")
            for image in (hr.open(files[clip][frame]), pillow(files[clip][frame]))
        )
        assert np.array_equal(result[clip, frame], hwc(theirs))
        assert np.array_equal(batch.matrix[clip, frame], ours.matrix)


def test_six_cameras_stay_lazy(device):
    def sample(open_image, to_tensor):
        frames = []
        for camera in range(6):
            image = open_image(jpeg(160, 90, camera)).resize((70 + camera, 40)).crop((-3, 14, 75, 42))
            frames.append(
                to_tensor(image.transpose(Image.Transpose.FLIP_LEFT_RIGHT).rotate(2.1 * camera - 5))
            )
        return torch.stack(frames)

    with never_computed():
        result = hr.stack([sample(hr.open, transforms.PILToTensor())], device=device)
    assert np.array_equal(result.numpy()[0], sample(pillow, F.pil_to_tensor))


def tensor_of(node, device):
    return torch.from_numpy(hr.stack([_values.wrap(node)], device=device).numpy()[0])


def test_torchs_nearest_resizes(device):
    rng = np.random.default_rng(4)
    for width, new_width in [
        *rng.integers(1, 120, (20, 2)).tolist(),
        (2, 41),
        (2, 47),
        (2, 55),
        (2, 83),
        (2, 97),
    ]:
        pixels = rng.integers(0, 256, (3, width, 1), dtype=np.uint8)
        for height, mode in itertools.product(
            (2, 130), (InterpolationMode.NEAREST, InterpolationMode.NEAREST_EXACT)
        ):
            node = _core.from_pixels(pixels).resize_nearest(
                (new_width, height), mode != InterpolationMode.NEAREST
            )
            expected = F.resize(torch.from_numpy(pixels).permute(2, 0, 1), [height, new_width], mode)
            assert torch.equal(tensor_of(node, device), expected), (width, new_width, height, mode)


@pytest.mark.parametrize("mode", [InterpolationMode.NEAREST, InterpolationMode.BILINEAR])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_torchvisions_warps_of_tensors(device, mode, dtype):
    rng, bilinear = np.random.default_rng(5), mode == InterpolationMode.BILINEAR
    for size, fill in itertools.product(SIZES, (None, [3.0, 99.0, 250.0])):
        pixels = np.array(noise_photo(*size), dtype)
        node, tensor, colour = (
            _core.from_pixels(pixels),
            torch.from_numpy(pixels).permute(2, 0, 1),
            fill and [*fill, 0],
        )
        arguments = (
            rng.uniform(-180, 180),
            rng.uniform(-2, 2, 2).tolist(),
            rng.uniform(0.6, 1.5),
            [7.0, -3.0],
        )
        matrix = _get_inverse_affine_matrix([0.0, 0.0], *arguments)
        tilt = (np.eye(3).ravel()[:8] + rng.normal(size=8) * [0.1, 0.1, 1, 0.1, 0.1, 1, 0.01, 0.01]).tolist()
        for ours, theirs in (
            (grid_warp(node, size, matrix, bilinear, colour), F.affine(tensor, *arguments, mode, fill)),
            (
                grid_warp(node, node.size, tilt, bilinear, colour),
                F.perspective(tensor, None, None, mode, fill, tilt),
            ),
        ):
            assert torch.equal(tensor_of(ours, device), theirs)
