"""The functions, `get_params`, and the ways from tensors to pictures, against torchvision's."""

import inspect

import headrace as hr
import numpy as np
import PIL.Image
import pytest
import torch
from checks import assert_computes_to, assert_same_image, never_computed
from headrace import transforms as T
from headrace._cli.replay import replay
from headrace.transforms import functional as F
from replay import MEAN, STD, assert_same, pixels
from support import noise_photo
from test_transforms_draws import COUNT, assert_same_distribution
from torchvision import tv_tensors
from torchvision.transforms import v2

pytestmark = pytest.mark.filterwarnings("ignore:The transform .*deprecated")

PICTURE = noise_photo(40, 30)
RAMP = PIL.Image.frombytes("L", (256, 1), bytes(range(256)))


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA"])
@pytest.mark.parametrize(
    "steps",
    [
        lambda tv: [tv.PILToTensor()],
        lambda tv: [tv.ToImage(), tv.ConvertImageDtype()],
        lambda tv: [tv.ToTensor(), tv.Normalize([-0.1], [1.3])],
        lambda tv: [tv.ToTensor(), tv.Normalize([0.5], [0.2])],
        lambda tv: [tv.Identity()],
    ],
)
def test_tensors_become_pictures_again_lazily(mode, steps, device):
    pictures = [noise_photo(40, 30, mode=mode), RAMP.convert(mode)]
    ours, theirs = (tv.Compose([*steps(tv), tv.ToPILImage(), tv.Resize((9, 70))]) for tv in (T, v2))
    with never_computed():
        results = [ours(hr.from_array(picture)) for picture in pictures]
        batch = ours(hr.Batch(pictures, mode=None))
    expected = [theirs(picture) for picture in pictures]
    assert [result.mode for result in results] == [mode] * 2
    assert_computes_to(results, expected, device)
    assert_computes_to(batch, expected, device)
    np.testing.assert_array_equal(replay(results[0]._content), np.atleast_3d(expected[0]))


@pytest.mark.parametrize(
    ("value", "mode"),
    [
        (np.array(PICTURE), None),
        (np.array(PICTURE)[::-1, :, ::-1], "RGB"),
        (np.array(PICTURE), "HSV"),
        (np.array(RAMP), None),
        (np.array(PICTURE) / 300, None),
        (np.array(RAMP, np.float32), "F"),
        (torch.arange(12, dtype=torch.int32).reshape(3, 4), None),
        (torch.linspace(0, 1, 60).reshape(3, 4, 5), None),
        (tv_tensors.Image(noise_photo(5, 4, mode="RGBA")), "CMYK"),
    ],
)
def test_arrays_and_computed_tensors_become_torchvisions_pictures(value, mode):
    expected = v2.functional.to_pil_image(value, mode)
    assert_same_image(F.to_pil_image(value, mode), expected)
    assert_same_image(T.ToPILImage(mode)(value), expected)


def test_only_the_function_makes_a_picture_of_a_mask():
    mask, label = hr.Mask(RAMP), torch.tensor([1])
    picture, *rest = T.ToPILImage()(T.PILToTensor()(RAMP), mask, label)
    assert list(map(id, rest)) == [id(mask), id(label)]
    assert picture.tobytes() == F.to_pil_image(mask).tobytes() == RAMP.tobytes()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.uint8, torch.float64])
def test_convert_image_dtype(dtype):
    boxes = tv_tensors.BoundingBoxes([[1, 0, 9, 1]], format="XYXY", canvas_size=(1, 256))
    ours, theirs = (
        tv.Compose([tv.PILToTensor(), tv.ConvertImageDtype(dtype)])(RAMP, tv_tensors.Mask(RAMP), boxes)
        for tv in (T, v2)
    )
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0)
    assert_same(F.convert_image_dtype(F.pil_to_tensor(RAMP), dtype).clone(), theirs[0])


@pytest.mark.parametrize(("gamma", "gain"), [(0, 1), (0.45, 1), (1, 1), (2.2, 1.7), (0.8, -1)])
def test_gamma_follows_pillow(gamma, gain, device):
    pictures = [RAMP, PICTURE, noise_photo(9, 7, mode="RGBA"), noise_photo(9, 7, mode="CMYK")]
    expected = [v2.functional.adjust_gamma(picture, gamma, gain) for picture in pictures]
    with never_computed():
        results = [F.adjust_gamma(picture, gamma, gain) for picture in pictures]
        batch = F.adjust_gamma(hr.Batch(pictures, mode=None), gamma, gain)
        tensor = F.adjust_gamma(F.to_image(PICTURE), gamma, gain)
    assert_computes_to(results, expected, device)
    assert_computes_to(batch, expected, device)
    assert isinstance(tensor, tv_tensors.Image)
    assert_same(pixels(tensor, device), expected[1])


def test_gamma_of_floats_palettes_and_masks():
    theirs = v2.functional
    assert_same(F.adjust_gamma(F.to_tensor(PICTURE), 2), theirs.adjust_gamma(F.to_tensor(PICTURE).clone(), 2))
    assert_same_image(F.adjust_gamma(PICTURE.quantize(9), 2), theirs.adjust_gamma(PICTURE.quantize(9), 2))
    mask = hr.Mask(RAMP)
    assert F.adjust_gamma(mask, 2) is mask


def test_functions_take_the_numbers_that_torchvisions_do(device):
    for name, arguments in [
        ("crop", (1.5, 0.5, 7.0, 9.2)),
        ("resized_crop", (2.5, np.float32(3.6), 11, 12.5, [5, 6])),
        ("adjust_brightness", (torch.tensor(1.25),)),
        ("adjust_contrast", (torch.tensor([0.5]),)),
    ]:
        ours, theirs = (getattr(module, name)(PICTURE, *arguments) for module in (F, v2.functional))
        assert_same(pixels(ours, device), theirs)


def test_no_function_passes_on_what_it_cannot_change():
    given = {"size": 2, "output_size": 2, "kernel_size": 1, "mean": [0], "std": [1], "permutation": [0]}
    given |= {"translate": [0, 0], "startpoints": [[0, 0], [1, 0], [1, 1], [0, 1]]}
    given |= {"endpoints": given["startpoints"], "hue_factor": 0}
    for name in sorted(set(F.__all__) - {"InterpolationMode"}):
        _, *parameters = inspect.signature(getattr(F, name)).parameters.values()
        arguments = [given.get(each.name, 1) for each in parameters if each.default is each.empty]
        takes_arrays = name in ("to_tensor", "to_image", "to_pil_image")
        with pytest.raises(TypeError, match="str" if takes_arrays else "got ndarray"):
            getattr(F, name)("cat.jpg" if takes_arrays else np.array(PICTURE), *arguments)


def test_whatever_has_get_params_in_torchvision_has_it_here():
    theirs = {name for name in T.__all__ if hasattr(getattr(v2, name, None), "get_params")}
    assert {name for name in T.__all__ if hasattr(getattr(T, name), "get_params")} == theirs


def test_get_params_follow_the_seed_and_compute_nothing():
    def draw(seed):
        with hr.seed(seed), never_computed():
            jitter = T.ColorJitter.get_params((0.5, 0.6), None, (2, 3), (-0.1, 0))
            erase = T.RandomErasing.get_params(
                T.Normalize(MEAN, STD)(F.to_tensor(PICTURE)), (0.03, 0.03), (1, 1)
            )
            return (jitter[0], jitter[1], *jitter[3:]), erase, T.AutoAugment.get_params(25)

    state = torch.get_rng_state()
    (order, brightness, saturation, hue), erase, (pair, *_) = first = draw(1)
    assert torch.equal(torch.get_rng_state(), state)
    torch.testing.assert_close(draw(1), first, rtol=0, atol=0)
    assert draw(2)[0][1] != brightness
    assert sorted(order.tolist()) == [0, 1, 2, 3]
    assert 0.5 <= brightness <= 0.6 < 2 <= saturation <= 3
    assert -0.1 <= hue <= 0 <= pair < 25
    assert (*erase[2:4], erase[4].shape) == (6, 6, (3, 6, 6))


def test_sigmas_have_torchvisions_distribution():
    torch.manual_seed(0)
    assert_same_distribution(*([tv.GaussianBlur.get_params(0.1, 2) for _ in range(COUNT)] for tv in (T, v2)))


def test_torchvisions_transforms_of_targets_leave_the_image_lazy():
    points = tv_tensors.KeyPoints([[50, 3]], canvas_size=(30, 40))
    with never_computed():
        image, points = T.Compose([T.ToImage(), v2.ClampKeyPoints()])(hr.from_array(PICTURE), points)
        assert v2.query_chw([image]) == (3, *v2.query_size([hr.from_array(PICTURE)])) == (3, 30, 40)
    assert points.tolist() == [[39, 3]]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: F.adjust_gamma(PICTURE, -1), ValueError, "gamma is -1"),
        (lambda: F.adjust_gamma(PICTURE, 1, float("nan")), ValueError, "gain is nan"),
        (lambda: F.adjust_gamma(PICTURE, "2"), TypeError, "gamma is '2'"),
        (lambda: F.adjust_hue(PICTURE, torch.zeros(2)), TypeError, "must be a number"),
        (lambda: F.crop(PICTURE, float("inf"), 0, 1, 1), ValueError, "top is inf"),
        (lambda: T.ConvertImageDtype("colour"), ValueError, "ConvertImageDtype: dtype is 'colour'"),
        (lambda: T.ToPILImage("L")(F.to_tensor(PICTURE)), ValueError, "modes"),
        (lambda: torch.nn.Sequential(T.Resize(3)), TypeError, r"Resize: .*T\.Compose"),
        (lambda: torch.nn.ModuleList([T.Compose([str])]), TypeError, "list in place of nn.ModuleList"),
        (lambda: T.Resize(3).__name__, AttributeError, "__name__"),
    ],
)
def test_bad_arguments(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.parametrize(
    "transform", [T.Resize(3), T.RandomResizedCrop(3), T.Pad(1), T.Normalize([0], [1]), T.GaussianBlur(3)]
)
def test_a_tensor_without_channels_is_explained(transform):
    with pytest.raises(ValueError, match=rf"{type(transform).__name__}: .*shape \(6, 5\).*tensor\[None\]"):
        transform(torch.zeros(6, 5))
