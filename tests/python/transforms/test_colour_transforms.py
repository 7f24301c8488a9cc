"""The colour transforms and functions have torchvision's bytes and distributions."""

import pickle

import headrace as hr
import numpy as np
import PIL.Image
import pytest
import torch
from checks import assert_computes_to, hwc
from colour_support import (
    COUNT,
    assert_same_odds,
    assert_same_spread,
    many_draws,
    pictures,
    small_photos,
    traced,
)
from headrace import transforms as T
from headrace.transforms import functional as F
from replay import assert_same, pixels
from support import noise_photo
from torchvision import tv_tensors
from torchvision.transforms import v2

JITTERS = ("brightness", "contrast", "saturation", "hue")
CASES = [
    ("ColorJitter", {"brightness": 0.4, "contrast": 0.4, "saturation": 0.2, "hue": 0.1}),
    ("ColorJitter", {"brightness": 3, "saturation": (0, 4), "hue": (-0.5, 0.5)}),
    ("ColorJitter", {"contrast": (0, 3), "hue": 0}),
    ("RandomPhotometricDistort", {"p": 0.7}),
    ("Grayscale", {}),
    ("Grayscale", {"num_output_channels": 3}),
    ("RandomGrayscale", {"p": 0.7}),
    ("RGB", {}),
    ("RandomChannelPermutation", {}),
    ("RandomInvert", {}),
    *[("RandomPosterize", {"bits": bits, "p": 0.8}) for bits in (1, 3, 8)],
    *[("RandomSolarize", {"threshold": threshold, "p": 0.8}) for threshold in (0.5, 128, 192.5)],
    ("RandomAutocontrast", {"p": 0.8}),
    ("RandomEqualize", {"p": 0.8}),
    *[("RandomAdjustSharpness", {"sharpness_factor": factor, "p": 0.8}) for factor in (0, 2.5)],
    *[("RandomErasing", {"p": 0.9, "value": value}) for value in (0, 200.7, -3)],
]


def replayed(theirs, image, draws):
    """torchvision's result for the parameters that we drew."""
    drawn = {name: value for _, parameters in draws for name, value in parameters.items()}
    order = [name for name in drawn if name in JITTERS]
    channels = [int(parameters["channel"]) for _, parameters in draws if "channel" in parameters]
    params = {f"{name}_factor": drawn.get(name) for name in JITTERS}
    params["fn_idx"] = [JITTERS.index(name) for name in order]
    params["contrast_before"] = order[-1:] != ["contrast"]
    params["permutation"] = params["channel_permutation"] = channels or None
    params["num_input_channels"] = v2.functional.get_dimensions(image)[0]
    if isinstance(theirs, v2.RandomErasing):
        params = {name: int(value) for name, value in drawn.items()}
        params["v"] = torch.tensor(theirs.value)[:, None, None] if drawn else None
    return theirs.transform(image, params) if drawn.get("applied", True) else image


def check(name, arguments, pairs, device, seeds):
    ours, theirs = pickle.loads(pickle.dumps(getattr(T, name)(**arguments))), getattr(v2, name)(**arguments)
    results, expected = [], []
    for index, (image, picture) in enumerate(pairs * seeds):
        result, draws = traced(ours, image, seed=index)
        results.append(result)
        expected.append(replayed(theirs, picture, draws))
        assert result.mode == expected[-1].mode
        is_copy = name in ("Grayscale", "RandomGrayscale", "RGB") and result.mode == image.mode
        assert result._current_node().operations() or result is image or is_copy, "it fell back"
    assert_computes_to(results, expected, device)


@pytest.mark.parametrize(("name", "arguments"), CASES, ids=str)
def test_on_tiny_and_thin_pictures(name, arguments, device):
    check(name, arguments, [(hr.from_array(picture), picture) for picture in pictures()], device, seeds=2)


def test_on_photos(photos, device):
    for name, arguments in CASES:
        check(name, arguments, small_photos(photos), device, seeds=1)


def test_other_modes_give_torchvisions_result_or_error(device):
    photo = noise_photo(20, 14, mode="RGBA")
    calls = [
        ("adjust_brightness", 1.3),
        ("adjust_contrast", 0.6),
        ("adjust_saturation", 1.7),
        ("adjust_sharpness", 2),
        ("adjust_hue", 0.2),
        ("invert",),
        ("solarize", 99),
        ("equalize",),
        ("rgb_to_grayscale", 3),
        ("grayscale_to_rgb",),
    ]
    for mode in ("RGBA", "LA", "CMYK", "P", "1"):
        picture = photo.convert(mode)
        for name, *arguments in calls:
            try:
                expected = getattr(v2.functional, name)(picture, *arguments)
            except (OSError, ValueError, NotImplementedError) as error:
                with pytest.raises(type(error)):
                    getattr(F, name)(hr.from_array(picture), *arguments)
            else:
                result = getattr(F, name)(hr.from_array(picture), *arguments)
                assert_computes_to([result], [expected], device, [(mode, name)])


FUNCTIONS = [
    ("adjust_brightness", 0.7),
    ("adjust_contrast", 1.6),
    ("adjust_saturation", 0.2),
    ("adjust_sharpness", 1.9),
    ("adjust_hue", -0.31),
    ("invert",),
    ("posterize", 2),
    ("solarize", 0.6),
    ("autocontrast",),
    ("equalize",),
    ("rgb_to_grayscale",),
    ("to_grayscale", 3),
    ("grayscale_to_rgb",),
    ("permute_channels", [2, 0, -1]),
    ("erase", 3, 4, 50, 5, torch.tensor([0.25, 7, 200])[:, None, None]),
    ("erase", 3, 4, 2, 5, torch.arange(30.0).reshape(3, 2, 5)),
]


def test_functions_on_pictures_bytes_and_floats(device):
    """Tensors of bytes get a picture's result, and floats get torchvision's own."""
    picture = noise_photo(31, 22)
    floats = v2.functional.pil_to_tensor(picture).contiguous() / 255
    for name, *arguments in FUNCTIONS:
        ours, theirs = getattr(F, name), getattr(v2.functional, name)
        image = hr.from_array(picture)
        assert_computes_to([ours(image, *arguments)], [theirs(picture, *arguments)], device, [name])
        if name != "erase":
            assert_same(pixels(ours(T.ToImage()(image), *arguments), device), theirs(picture, *arguments))
        assert_same(ours(T.ToTensor()(image), *arguments).clone(), theirs(floats, *arguments))


def test_erasing_wide_integers():
    picture = noise_photo(9, 7)
    ours, theirs = (m.ToDtype(torch.int64)(m.PILToTensor()(picture)) for m in (T, v2))
    arguments = (1, 2, 3, 4, torch.tensor(-300))
    assert_same(F.erase(ours, *arguments).clone(), v2.functional.erase(theirs, *arguments))


def test_blur(device):
    for picture in pictures(("RGB", "L", "RGBA")):
        for kernel in (1, 3, (5, 1), (9, 23)):
            if any(side // 2 >= length for side, length in zip(np.broadcast_to(kernel, 2), picture.size)):  # noqa: B905
                continue
            result, ((_, drawn),) = traced(T.GaussianBlur(kernel), hr.from_array(picture), seed=picture.width)
            expected = v2.GaussianBlur(kernel).transform(picture, {"sigma": [drawn["sigma"]] * 2})
            difference = pixels(result, device).permute(1, 2, 0).numpy().astype(int) - hwc(expected)
            assert np.abs(difference).max() <= 1
            assert np.count_nonzero(difference) <= difference.size // 100
    floats = torch.rand(3, 20, 30, generator=torch.Generator().manual_seed(0))
    for sigma in (None, 0.7, (0.5, 3)):
        torch.testing.assert_close(
            pixels(F.gaussian_blur(floats, (7, 5), sigma), device),
            v2.functional.gaussian_blur(floats, (7, 5), sigma),
            rtol=0,
            atol=0.001 / 255,
        )


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32])
def test_noise_has_torchvisions_distribution(dtype, device):
    grey = v2.functional.to_dtype(torch.full((3, 40, 40), 200, dtype=torch.uint8), dtype, scale=True)
    torch.manual_seed(0)
    for name, arguments in [
        ("GaussianNoise", {"mean": 0.05, "sigma": 0.2}),
        ("GaussianNoise", {"sigma": 0.3, "clip": False}),
        ("RandomErasing", {"p": 1, "value": "random", "scale": (0.5, 0.5), "ratio": (1, 1)}),
    ]:
        ours = pixels(traced(getattr(T, name)(**arguments), grey)[0], device)
        theirs = getattr(v2, name)(**arguments)(grey)
        assert_same_spread(ours[ours != grey], theirs[theirs != grey])


def their_params(transform, picture):
    torch.manual_seed(0)
    return [transform.make_params([picture]) for _ in range(COUNT)]


def test_jitter_draws():
    picture = PIL.Image.new("RGB", (2, 2))
    arguments = {"brightness": 1.5, "contrast": (0.2, 3), "saturation": 0.2, "hue": 0.1}
    ours = [
        {name: value for draw in draws for name, value in draw.items()}
        for draws in many_draws(T.ColorJitter(**arguments), picture)
    ]
    theirs = their_params(v2.ColorJitter(**arguments), picture)
    assert_same_odds([tuple(d) for d in ours], [tuple(JITTERS[i] for i in d["fn_idx"]) for d in theirs])
    for name in JITTERS:
        assert_same_spread([d[name] for d in ours], [d[f"{name}_factor"] for d in theirs])


def test_distortion_and_permutation_draws():
    picture = PIL.Image.new("RGB", (2, 2))
    ours = many_draws(T.RandomPhotometricDistort(p=0.6), picture)
    theirs = their_params(v2.RandomPhotometricDistort(p=0.6), picture)

    def sequence(params):
        names = JITTERS if params["contrast_before"] else ("brightness", "saturation", "hue", "contrast")
        shuffled = ["channel"] * (0 if params["channel_permutation"] is None else 3)
        return *(name for name in names if params[f"{name}_factor"] is not None), *shuffled

    assert_same_odds(
        [tuple(name for d in draws for name in d) for draws in ours], list(map(sequence, theirs))
    )
    for name in JITTERS:
        factors = [params[f"{name}_factor"] for params in theirs]
        assert_same_spread(
            [d[name] for draws in ours for d in draws if name in d], [f for f in factors if f is not None]
        )
    assert_same_odds(
        [tuple(d["channel"] for d in draws) for draws in many_draws(T.RandomChannelPermutation(), picture)],
        [tuple(d["permutation"].tolist()) for d in their_params(v2.RandomChannelPermutation(), picture)],
    )


def test_blur_and_erasing_draws():
    picture = PIL.Image.new("L", (60, 14))
    assert_same_spread(
        [draws[0]["sigma"] for draws in many_draws(T.GaussianBlur(3), picture)],
        [params["sigma"][0] for params in their_params(v2.GaussianBlur(3), picture)],
    )
    ours = [draws[0] for draws in many_draws(T.RandomErasing(1), picture) if draws]
    theirs = [params for params in their_params(v2.RandomErasing(1), picture) if params["v"] is not None]
    assert abs(len(ours) - len(theirs)) < COUNT / 50
    for key in "ijhw":
        assert_same_spread([d[key] for d in ours], [d[key] for d in theirs])


def test_chances():
    picture = PIL.Image.new("RGB", (40, 40))
    for transform in [
        T.RandomGrayscale(0.3),
        T.RandomInvert(0.3),
        T.RandomPosterize(2, 0.3),
        T.RandomSolarize(9, 0.3),
        T.RandomAutocontrast(0.3),
        T.RandomEqualize(0.3),
        T.RandomAdjustSharpness(2, 0.3),
        T.RandomErasing(0.3),
    ]:
        applied = [bool(draws and draws[0].get("applied", 1)) for draws in many_draws(transform, picture)]
        assert abs(np.mean(applied) - 0.3) < 0.03


def test_falling_back_keeps_the_odds():
    black = torch.zeros(3, 2, 2)
    for transform in (T.RandomInvert(0.5), T.RandomApply([T.RandomInvert(1)], 0.5)):
        with hr.seed(0):
            assert 160 < sum(transform(black).max().item() for _ in range(400)) < 240


def test_targets_stay_as_they_are(device):
    picture = noise_photo(20, 14)
    boxes = tv_tensors.BoundingBoxes([[1, 2, 9, 8]], format="XYXY", canvas_size=(14, 20))
    mask = tv_tensors.Mask(torch.arange(280).reshape(14, 20).byte())
    transform = T.Compose(
        [T.RandomPhotometricDistort(p=1), T.GaussianBlur(3), T.RandomErasing(1), T.Grayscale()]
    )
    (image, target), _ = traced(transform, picture, {"boxes": boxes, "mask": mask})
    assert torch.equal(pixels(image, device), pixels(traced(transform, picture)[0], device))
    assert torch.equal(target["boxes"], boxes)
    assert torch.equal(target["mask"], mask)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: T.ColorJitter(hue=0.6), r"hue is \(-0.6, 0.6\)"),
        (lambda: T.ColorJitter(-1), "brightness is -1"),
        (lambda: T.RandomPhotometricDistort(p=2), "p is 2"),
        (lambda: T.Grayscale(2), "must be 1 or 3"),
        (lambda: T.RandomPosterize(9), "bits is 9"),
        (lambda: T.GaussianBlur(4), "must be odd"),
        (lambda: T.GaussianBlur(3, (2, 1)), "sigma is"),
        (lambda: T.GaussianNoise()(noise_photo(2, 2)), "needs a tensor"),
        (lambda: T.RandomErasing(value="noise"), '"random"'),
        (lambda: T.RandomErasing(1, value=(1, 2))(noise_photo(30, 30)), "got 2 values"),
        (lambda: F.permute_channels(noise_photo(2, 2), [0, 1, 2, 0, 1]), "has 5 values"),
        (lambda: T.RandomInvert()(T.ToTensor()(hr.Batch([noise_photo(2, 2)]))), "before ToTensor"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()
