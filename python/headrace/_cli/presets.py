"""Published recipes, as far as they make one image of each source."""

import functools
from collections.abc import Callable, Sequence

from PIL import Image, ImageFilter

from headrace import transforms as T
from headrace._cli.errors import CommandError

_IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_CLIP = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
_BILINEAR, _BICUBIC = T.InterpolationMode.BILINEAR, T.InterpolationMode.BICUBIC

# The steps on pictures, and those from ToTensor on.
Steps = tuple[list[T.Transform], list[T.Transform]]


def _normalised(statistics: Sequence[Sequence[float]] = _IMAGENET) -> list[T.Transform]:
    return [T.ToTensor(), T.Normalize(statistics[0], statistics[1])]


def _centre(
    side: int, interpolation: T.InterpolationMode, statistics: Sequence[Sequence[float]] = _IMAGENET
) -> Steps:
    return [T.Resize(side, interpolation), T.CenterCrop(224)], _normalised(statistics)


def _imagenet_v2() -> Steps:
    policy = T.TrivialAugmentWide(interpolation=_BILINEAR)
    return [T.RandomResizedCrop(176), T.RandomHorizontalFlip(), policy], [
        *_normalised(),
        T.RandomErasing(0.1),
    ]


def _deit() -> Steps:
    try:
        from timm.data.transforms_factory import create_transform
    except ImportError:
        raise CommandError("the recipe deit-train is timm's; install timm") from None
    parts = create_transform(
        224,
        is_training=True,
        auto_augment="rand-m9-mstd0.5-inc1",
        interpolation="bicubic",
        re_prob=0.25,
        re_mode="pixel",
        separate=True,
    )
    crop, policy, on_tensors = map(T.from_torchvision, parts)
    return [crop, policy], [on_tensors]


def _pillows_blur(image: Image.Image) -> Image.Image:
    """DINO blurs with Pillow, whose pixels are not those of `T.GaussianBlur`."""
    return image.filter(ImageFilter.GaussianBlur(T.GaussianBlur.get_params(0.1, 2.0)))


def _dino_view(side: int, scale: tuple[float, float], blur: float, solarize: float = 0) -> Steps:
    return [
        T.RandomResizedCrop(side, scale, interpolation=_BICUBIC),
        T.RandomHorizontalFlip(),
        T.RandomApply([T.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8),
        T.RandomGrayscale(0.2),
        T.RandomApply([_pillows_blur], blur),
        T.RandomSolarize(128, solarize),
    ], _normalised()


PRESETS: dict[str, Callable[[], Steps]] = {
    "imagenet-train": lambda: ([T.RandomResizedCrop(224), T.RandomHorizontalFlip()], _normalised()),
    "imagenet-eval": functools.partial(_centre, 256, _BILINEAR),
    "imagenet-v2-train": _imagenet_v2,
    "imagenet-v2-eval": functools.partial(_centre, 232, _BILINEAR),
    "deit-train": _deit,
    "deit-eval": functools.partial(_centre, 256, _BICUBIC),
    "dino-global-1": functools.partial(_dino_view, 224, (0.4, 1.0), blur=1.0),
    "dino-global-2": functools.partial(_dino_view, 224, (0.4, 1.0), blur=0.1, solarize=0.2),
    "dino-local": functools.partial(_dino_view, 96, (0.05, 0.4), blur=0.5),
    "clip-train": lambda: (
        [T.RandomResizedCrop(224, (0.9, 1.0), interpolation=_BICUBIC)],
        _normalised(_CLIP),
    ),
    "clip-eval": functools.partial(_centre, 224, _BICUBIC, _CLIP),
    "decode": lambda: ([], []),
}
