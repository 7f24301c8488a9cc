"""Other libraries' transforms under the tracer, against themselves outside it with the same seed."""

import contextlib
import functools
import inspect
import io
import pickle

import headrace as hr
import numpy as np
import PIL.Image
import pytest
import simulation
import torch
from checks import never_computed
from headrace._lazy._tensor import Lazy
from headrace._runtime._forcing import on_forced
from headrace._tracing import tracing
from headrace.torch import to_device
from loader_support import MEAN, STD
from PIL.ImageOps import equalize
from support import encode, noise_photo
from tensor_support import stacked_on_the_gpu
from torchvision import models, tv_tensors
from torchvision import transforms as v1
from torchvision.transforms import InterpolationMode, v2
from torchvision.transforms import functional as F
from torchvision.transforms.functional import to_tensor
from tracing_support import assert_same, next_draws, seed_all
from versions import RESIZES_STAY_LAZY, since

pytestmark = pytest.mark.filterwarnings("ignore:The transform .*deprecated")

FILE = encode(noise_photo(37, 29))
LABELS = encode(noise_photo(37, 29).quantize(5), "PNG")
BICUBIC, BILINEAR = InterpolationMode.BICUBIC, InterpolationMode.BILINEAR
each_api = pytest.mark.parametrize("tv", [v1, v2], ids=["v1", "v2"])


def opened(file=FILE):
    return PIL.Image.open(io.BytesIO(file))


def check(transform, lazy=True, seeds=2, file=FILE):
    """`lazy` says whether no pixel may be computed, or some must be. None leaves that open."""
    forced = []
    for seed in range(seeds):
        seed_all(seed)
        expected, draws = transform(opened(file)), next_draws()
        seed_all(seed)
        with tracing(), on_forced(lambda *line: forced.append(line)):
            result = transform(opened(file))
        assert next_draws() == draws, transform
        assert_same(result, expected, transform)
    assert lazy is None or lazy == (not forced), (transform, forced)


def moves(tv):
    """They are recorded for pictures and for tensors."""
    return [
        tv.CenterCrop((20, 11)),
        tv.Pad((1, 2, 3, 4), 9),
        tv.Pad((2, 5), padding_mode="edge"),
        tv.RandomCrop((33, 39), padding=(1, 2), padding_mode="reflect", pad_if_needed=True),
        tv.RandomCrop(24, padding=4),
        tv.RandomHorizontalFlip(1),
        tv.RandomVerticalFlip(1),
        tv.TenCrop(9),
    ]


def on_pictures(tv):
    return [
        *moves(tv),
        tv.Resize(20, BICUBIC, max_size=22),
        tv.CenterCrop((40, 11)),
        tv.Pad((1, 2, 3, 4), (9, 8, 7)),
        tv.Pad(45, padding_mode="symmetric"),
        tv.Pad((70, 1), padding_mode="reflect"),
        tv.RandomResizedCrop(12, interpolation=BICUBIC),
        tv.RandomRotation(25, BICUBIC, expand=True, fill=3),
        tv.RandomAffine(10, (0.1, 0.2), (0.8, 1.25), 5, fill=(1, 2, 3), center=(4, 9)),
        tv.RandomPerspective(p=1),
        tv.ColorJitter(0.4, 0.4, 0.4, 0.5),
        tv.Grayscale(),
        tv.RandomGrayscale(1),
        tv.RandomInvert(1),
        tv.RandomPosterize(3, 1),
        tv.RandomSolarize(100, 1),
        tv.RandomAdjustSharpness(2, 1),
        tv.RandomAutocontrast(1),
        tv.RandomEqualize(1),
        tv.RandomOrder([tv.CenterCrop(9), tv.RandomChoice([tv.RandomInvert(), tv.RandomCrop(5, 1)])]),
        tv.ToTensor(),
        tv.PILToTensor(),
        tv.Compose([tv.PILToTensor(), tv.ToPILImage(), tv.Grayscale()]),
    ]


def on_floats(tv):
    return [
        *moves(tv),
        tv.Normalize(MEAN, STD),
        tv.Normalize(torch.tensor([0.1]), np.array([0.3, 0.2, 0.7]), inplace=True),
        tv.ConvertImageDtype(torch.bfloat16),
        tv.RandomErasing(1),
        tv.RandomErasing(1, value=(1, 2.5, -3), inplace=True),
        tv.RandomErasing(1, value="random"),
        tv.RandomErasing(1, scale=(1, 1)),
    ]


@each_api
def test_transforms_of_pictures_stay_lazy(tv):
    for transform in on_pictures(tv):
        check(transform)


@each_api
def test_policies_stay_lazy(tv):
    check(tv.RandAugment(4, interpolation=BICUBIC, fill=(4, 5, 6)), seeds=15)
    check(tv.TrivialAugmentWide(interpolation=BILINEAR), seeds=30)
    check(tv.AutoAugment(), seeds=15)


@each_api
@pytest.mark.parametrize("dtype", [torch.float32, pytest.param(torch.float16, marks=since("torch", "2.5"))])
def test_transforms_of_tensors_stay_lazy(tv, dtype):
    starts = [tv.ToTensor(), tv.PILToTensor()] + ([v2.ToImage()] if tv is v2 else [])
    for start in starts:
        for transform in on_floats(tv):
            check(tv.Compose([start, tv.ConvertImageDtype(dtype), transform]), seeds=1)
    for transform in [*moves(tv), tv.RandomErasing(1, value=(1, 2, 3))]:
        check(tv.Compose([starts[-1], transform]), seeds=1)


@each_api
@pytest.mark.parametrize("mode", ["L", "LA", "RGBA", "CMYK", "P", "1", "I;16"])
def test_other_modes_give_the_same_result_or_error(tv, mode):
    picture = noise_photo(37, 29, mode="RGBA").convert("L" if mode == "I;16" else mode).convert(mode)
    file = encode(picture, "JPEG" if mode == "CMYK" else "PNG")
    for transform in on_pictures(tv):
        try:
            seed_all(0)
            transform(opened(file))
        except Exception as error:
            seed_all(0)
            with tracing(), pytest.raises(type(error)):
                transform(opened(file))
        else:
            check(transform, None, 1, file)


@each_api
def test_torchs_own_arithmetic_stays_lazy(tv):
    for transform in tv.GaussianBlur(5), tv.AugMix(), tv.ElasticTransform(sigma=2.0):
        check(transform, seeds=2)
    on_tensors = [tv.Resize(20), tv.RandomResizedCrop(50, interpolation=BICUBIC)]
    on_tensors += [tv.ColorJitter(0.4, 0.4, 0.4, 0.2), tv.RandomRotation(20, BILINEAR), tv.RandAugment(5)]
    then = [tv.ConvertImageDtype(torch.float32), tv.Normalize(MEAN, STD)]
    for transform in on_tensors:
        check(
            tv.Compose([v2.ToImage() if tv is v2 else tv.PILToTensor(), tv.CenterCrop(32), transform, *then]),
            lazy=RESIZES_STAY_LAZY or None,
            seeds=2,
        )


def test_noise_falls_on_the_same_pixels():
    """`randn_like` fills a tensor in the order of its memory."""
    for step in *moves(v2)[:-1], v2.RandomErasing(1), v2.RandomChannelPermutation():
        steps = [v2.ToImage(), step, v2.ToDtype(torch.float32, scale=True), v2.GaussianNoise()]
        check(v2.Compose(steps), lazy=True, seeds=1)


def test_transforms_that_only_v2_has():
    to_float = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]
    for steps in (
        [v2.RandomPhotometricDistort(p=1), v2.RandomZoomOut((1, 2, 3), p=1), v2.ScaleJitter((40, 40))],
        [v2.Grayscale(), v2.RGB(), v2.RandomErasing(1, value=7), v2.RandomShortestSize([20, 30])],
        [*to_float, v2.RandomChannelPermutation(), v2.RandomZoomOut((1, 2, 3), p=1), v2.ToPureTensor()],
        [v2.PILToTensor(), v2.ToDtype(torch.float32), v2.ToImage(), v2.Normalize([1], [2], inplace=True)],
        [v2.ToTensor(), v2.Resize((50, 19), InterpolationMode.NEAREST)],
    ):
        check(v2.Compose(steps))


def test_settings_by_class_find_the_class_that_a_lazy_value_stands_for():
    fill = {PIL.Image.Image: 200, torch.Tensor: 100, "others": 1}
    dtype = {torch.Tensor: torch.float16, "others": torch.float32}
    check(v2.Compose([v2.RGB(), v2.Pad(2, fill), v2.PILToTensor(), v2.Pad(1, fill), v2.ToDtype(dtype, True)]))


def test_presets_of_weights():
    for weights in (
        models.ResNet50_Weights.IMAGENET1K_V2,
        models.detection.FasterRCNN_ResNet50_FPN_Weights.DEFAULT,
        models.segmentation.FCN_ResNet50_Weights.DEFAULT,
    ):
        check(weights.transforms(), seeds=1)


TRAINING = {"is_training": True, "re_prob": 0.8}


@pytest.mark.parametrize(
    "options",
    [
        {"interpolation": "bicubic"},
        {"crop_mode": "squash", "normalize": False},
        {"crop_mode": "border", "crop_border_pixels": 2},
        {**TRAINING, "auto_augment": "rand-m9-n4-mstd0.5-inc1", "re_mode": "pixel", "re_count": 3},
        {**TRAINING, "auto_augment": "original-mstd0.5", "re_mode": "rand", "interpolation": "random"},
        {**TRAINING, "auto_augment": "3a", "color_jitter": (0.3, 0.3, 0.3, 0.1), "grayscale_prob": 0.5},
        {**TRAINING, "train_crop_mode": "rkrr", "vflip": 0.5},
        {**TRAINING, "train_crop_mode": "rkrc"},
    ],
    ids=lambda options: "-".join(map(str, options.values())),
)
def test_timms_recipes_stay_lazy(options):
    create_transform = pytest.importorskip("timm.data").create_transform
    check(create_transform(24, **options), seeds=15 if "is_training" in options else 1)


def with_targets(*steps, mask):
    def transform(image):
        boxes = tv_tensors.BoundingBoxes(
            [[2.0, 3, 20, 25], [0, 0, 1, 1]], format="XYXY", canvas_size=(29, 37)
        )
        points = tv_tensors.KeyPoints([[4.0, 5]], canvas_size=(29, 37))
        target = {"boxes": boxes, "labels": torch.tensor([4, 5]), "points": points, "masks": mask()}
        return v2.Compose(steps)(image, target)

    return transform


def instances():
    return tv_tensors.Mask(torch.arange(2 * 29 * 37).reshape(2, 29, 37).to(torch.uint8))


def segments():
    return tv_tensors.Mask(opened(LABELS))


@since("torchvision", "0.23")
def test_boxes_and_masks():
    fill = {tv_tensors.Mask: 255, "others": (1, 2, 3)}
    types = v2.ToDtype({tv_tensors.Image: torch.float32, tv_tensors.Mask: torch.int64, "others": None}, True)
    ssd = v2.RandomPhotometricDistort(), v2.RandomZoomOut(fill), v2.RandomIoUCrop(), v2.RandomHorizontalFlip()
    check(with_targets(*ssd, v2.SanitizeBoundingBoxes(), v2.ToImage(), types, mask=instances), seeds=4)
    jitter = (
        v2.RandomResize(10, 200),
        v2.RandomCrop(32, pad_if_needed=True, fill=fill),
        v2.RandomVerticalFlip(),
    )
    last = v2.ToImage(), types, v2.Normalize(MEAN, STD), v2.ToPureTensor()
    check(with_targets(*jitter, *last, mask=segments), seeds=12)
    check(with_targets(v2.RandomRotation(30), *last, mask=instances))
    check(with_targets(v2.RandomRotation(30), *last, mask=segments))


def test_a_mask_of_ours_is_a_mask_of_theirs():
    steps = v2.Compose([v2.Resize(40), v2.RandomCrop(32, 9), v2.RandomHorizontalFlip(1)])
    seed_all(0)
    expected = steps(tv_tensors.Mask(np.array(opened(LABELS))))
    seed_all(0)
    with tracing(), never_computed():
        result = steps(hr.Mask(opened(LABELS)))
    assert_same(result, expected)


@pytest.mark.parametrize("kind", [v2.MixUp, v2.CutMix])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_mixing_stays_lazy(kind, dtype):
    view = v2.Compose([v2.RandomCrop(16), v2.ToTensor(), v2.ToDtype(dtype), v2.RandomErasing(value="random")])
    mix = kind(num_classes=3)
    check(lambda image: mix(torch.stack([view(image) for _ in range(3)]), torch.arange(3)), seeds=4)


@each_api
def test_writes_in_place_show_in_every_alias(tv):
    def transform(image):
        whole = tv.ToTensor()(image)
        parts = tv.FiveCrop(20)(whole)
        assert tv.Normalize(MEAN, STD, inplace=True)(parts[0]) is parts[0]
        return whole, tv.RandomErasing(1, inplace=True)(parts[4]), parts, tv.RandomErasing(1)(whole)

    check(transform)


def test_errors_are_the_libraries():
    for wrong in (
        lambda image: F.normalize(F.pil_to_tensor(image), MEAN, STD),
        lambda image: F.normalize(F.to_tensor(image), MEAN, [0, 1, 1]),
        lambda image: F.normalize(F.to_tensor(image), [0, 1], [1, 1]),
        lambda image: F.pad(F.to_tensor(image), 40, padding_mode="reflect"),
        lambda image: F.pad(image, (1, 2, 3), padding_mode="edge"),
        lambda image: F.erase(F.to_tensor(image), 0, 0, 2, 2, torch.ones(5)),
        lambda image: F.adjust_hue(image, 0.7),
        lambda image: F.to_tensor(F.to_tensor(image)),
        lambda image: F.to_pil_image(F.pil_to_tensor(image), "L"),
    ):
        with pytest.raises((TypeError, ValueError, RuntimeError)) as expected:
            wrong(opened())
        with tracing(), pytest.raises(expected.type) as caught:
            wrong(opened())
        assert str(caught.value).partition(". Got")[0] == str(expected.value).partition(". Got")[0]


def test_the_default_type_counts():
    torch.set_default_dtype(torch.float64)
    try:
        check(to_tensor, lazy=True)
    finally:
        torch.set_default_dtype(torch.float32)


def test_hooks_are_reached_by_names_from_before_them():
    for function in equalize, to_tensor, functools.partial(v2.functional.adjust_hue, hue_factor=0.2):
        check(function)
    check(lambda image: to_tensor(pic=image))


def test_computed_pixels_go_back_to_the_device_and_nobody_is_told(device):
    picture = noise_photo(9, 7)
    tail = v2.Compose([v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)])
    for transform, value in (
        (to_tensor, picture),
        (to_tensor, np.array(picture)),
        (tail, F.pil_to_tensor(picture)),
        (tail, F.to_tensor(picture)),
    ):
        with tracing(), never_computed():
            result, other = transform(value), transform(value) * 2
        assert isinstance(result, Lazy)
        assert torch.equal(to_device(result, device).cpu(), transform(value))
        assert_same(other, transform(value) * 2)


def test_outside_the_libraries_are_themselves():
    with contextlib.suppress(KeyError), tracing():
        raise KeyError
    assert type(to_tensor(opened())) is type(to_tensor(hr.open(FILE))) is torch.Tensor
    assert pickle.loads(pickle.dumps(to_tensor)) is to_tensor
    assert inspect.getfullargspec(F.to_pil_image).args == ["pic", "mode"]
    assert "def to_tensor(" in inspect.getsource(to_tensor)


@since("torch", "2.5")
def test_hooked_functions_can_be_compiled():
    with tracing():
        pass
    tensor = torch.rand(3, 4, 5)
    expected = (tensor.flip(-1) - 0.5) / 2

    def function(image):
        return v2.functional.normalize(v2.functional.hflip(image), [0.5], [2.0])

    assert torch.equal(torch.compile(function, backend="eager", fullgraph=True)(tensor), expected)


def test_a_gpu_gives_the_same_bits():
    """Erasing brings sources of floats, and mixing adds a second file to each chain."""
    view = v2.Compose([v2.RandomResizedCrop(24), v2.ColorJitter(hue=0.3), v2.ToImage()])
    last = v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD), v2.RandomCrop(24, 3)
    view = v2.Compose([view, *last, *[v2.RandomErasing(0.7, value="random")] * 2])
    mask = v2.Compose([v2.Resize(50), v2.RandomCrop(40, 4, fill=255)])

    def batches():
        seed_all(0)
        images = torch.stack([view(opened()) for _ in range(6)])
        mixed = [kind(num_classes=6)(images, torch.arange(6))[0] for kind in (v2.MixUp, v2.CutMix)]
        return *mixed, torch.stack([mask(segments()).long() for _ in range(2)])

    with tracing(), never_computed():
        results = batches()
    recorded = [hr.Batch._of(result._recorded_slices()) for result in results]
    made = simulation.run(stacked_on_the_gpu, *recorded, gpus=1, execute=True)
    for pixels, expected in zip(made, batches(), strict=True):
        np.testing.assert_array_equal(pixels.reshape(expected.shape), expected.numpy(), strict=True)
