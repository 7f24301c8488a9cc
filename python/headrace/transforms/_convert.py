"""Makes our transforms of those that torchvision and timm built.

Stored pickles name this module's classes, so they keep their names and place.
"""

import inspect
import operator
from collections.abc import Callable
from typing import Any

from headrace import transforms as T
from headrace._batch import Batch
from headrace._optional import loaded
from headrace.transforms._containers import Identity
from headrace.transforms._transform import Transform

_LIBRARIES = ("torchvision.transforms.", "timm.")
_CONTAINERS = ("Compose", "RandomApply", "RandomChoice", "RandomOrder")
_Callable = Callable[..., Any]


class ConvertImageDtype(Transform):
    """torchvision v1's, which divides bytes by 255. v2 multiplies by 1/255, and the last bit differs."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self._scale = T.ToDtype(dtype, scale=True)
        self._divide = T.Compose([T.ToDtype(dtype), T.Normalize([0], [255])])

    def forward(self, *inputs: Any) -> Any:
        (images,) = inputs
        each = images._batch.nodes() if isinstance(images, Batch) else [images]
        if not all(hasattr(image, "dtype") for image in each):
            raise TypeError(
                f"ConvertImageDtype: got a {type(images).__name__}, but needs a tensor; "
                "put PILToTensor before it"
            )
        if self.dtype.is_floating_point and all(str(image.dtype).endswith("uint8") for image in each):
            return self._divide(images)
        return self._scale(images)

    def extra_repr(self) -> str:
        return f"dtype={self.dtype}"


def from_torchvision(transform: _Callable) -> Transform:
    """Converts what torchvision v1, v2, `weights.transforms()` or timm built, and leaves the original alone.

    Your own callables inside it are kept. The libraries' transforms that have no equal are named in an error.
    """
    if isinstance(transform, type) or not (is_foreign(transform) or isinstance(transform, Transform)):
        raise TypeError(
            f"from_torchvision: got {transform!r:.80}; pass a transform that torchvision or timm built, such "
            "as weights.transforms(). A callable of your own goes into Compose as it is"
        )
    problems: list[str] = []
    converted = convert(transform, problems)
    if problems:
        raise ValueError(
            f"from_torchvision: cannot convert {'; '.join(problems)}. Leave that out and convert the rest; "
            "Compose takes it as a plain callable, which computes pixels on the CPU"
        )
    return converted if isinstance(converted, Transform) else T.Compose([converted])


def is_foreign(transform: object) -> bool:
    """Whether its class is torchvision's or timm's own. A user's subclass may do anything."""
    kind = type(transform)
    return (callable(transform) and kind.__module__.startswith(_LIBRARIES)) or _is_sequential(kind)


def _is_sequential(kind: type) -> bool:
    """torchvision has people write `nn.Sequential` for a Compose that can be scripted."""
    return kind is loaded("torch.nn", "Sequential")


def convert(transform: _Callable, problems: list[str]) -> _Callable:
    """Keeps whatever has no equal, and adds to `problems` where that is one of the libraries' transforms."""
    kind = type(transform)
    is_our_container = kind.__module__ == T.__name__ and kind.__name__ in _CONTAINERS
    if not is_our_container and not is_foreign(transform):
        return transform
    reason = ""
    try:
        if kind.__module__.startswith("timm."):
            from headrace.transforms import _timm

            converted: _Callable | None = _timm.convert(transform)
        elif kind.__name__ in _CONTAINERS or _is_sequential(kind):
            converted = _container(transform, problems)
        elif kind.__module__.endswith("._presets"):
            converted = _preset(transform)
        elif ".v2." in kind.__module__:
            converted = _from_v2(transform)
        else:
            converted = _from_v1(transform)
    except (TypeError, ValueError) as error:
        converted, reason = None, f" ({error})"
    if converted is None:
        problems.append(f"{kind.__module__.partition('.')[0]}'s {kind.__name__}{reason}")
    return transform if converted is None else converted


def _container(theirs: Any, problems: list[str]) -> _Callable | None:
    is_sequential = _is_sequential(type(theirs))
    given = list(theirs if is_sequential else theirs.transforms)
    members = [convert(member, problems) for member in given]
    if (is_sequential or isinstance(theirs, Transform)) and all(map(operator.is_, members, given)):
        unchanged: _Callable = theirs
        return unchanged
    if not members:
        return Identity()
    return T.Compose(members) if is_sequential else _namesake(theirs, transforms=members)


def _namesake(theirs: Any, **given: Any) -> Transform | None:
    """Our class of the same name. Arguments that are not given are in the attributes of their names."""
    name = type(theirs).__name__
    if name not in T.__all__:
        return None
    for argument in inspect.signature(type(theirs).__init__).parameters.keys() - {"self", "args", "kwargs"}:
        if argument not in given:
            if not hasattr(theirs, argument):
                raise ValueError(f"it does not keep its argument {argument}")
            given[argument] = getattr(theirs, argument)
    ours: Transform = getattr(T, name)(**given)
    return ours


def _from_v1(theirs: Any) -> _Callable | None:
    match type(theirs).__name__:
        case "Lambda":  # It gets the whole value, such as TenCrop's tuple, where v2's gets each member.
            function: _Callable = theirs.lambd
            return function
        case "ConvertImageDtype":
            return ConvertImageDtype(theirs.dtype)
        case "RandAugment" | "TrivialAugmentWide" | "AutoAugment":
            policy: Any = _namesake(theirs)
            policy._v1 = True
            return policy  # type: ignore[no-any-return]
        case "RandomCrop" if theirs.padding and theirs.pad_if_needed and theirs.padding_mode != "constant":
            # It pads twice, and the second border mirrors the first.
            pad = T.Pad(theirs.padding, theirs.fill, theirs.padding_mode)
            return T.Compose([pad, T.RandomCrop(theirs.size, None, True, theirs.fill, theirs.padding_mode)])
    return _namesake(theirs)


def _from_v2(theirs: Any) -> _Callable | None:
    match type(theirs).__name__:
        case "Lambda":
            return T.Lambda(theirs.lambd, *theirs.types)
        case "RandomCrop" if theirs.padding:
            left, right, top, bottom = theirs.padding
            return _namesake(theirs, padding=[left, top, right, bottom])
        case "RandomErasing" if theirs.value is None:
            return _namesake(theirs, value="random")
        case "RandomIoUCrop":
            return _namesake(theirs, sampler_options=theirs.options)
        case "MixUp" | "CutMix":
            getter = theirs._labels_getter
            is_default = getattr(getter, "__name__", "") == "_find_labels_default_heuristic"
            return _namesake(theirs, labels_getter="default" if is_default else getter)
    return _namesake(theirs)


def _preset(theirs: Any) -> Transform | None:
    """What `weights.transforms()` gives. These are built on v1."""
    from torch import float32

    name = type(theirs).__name__
    to_float = [T.PILToTensor(), ConvertImageDtype(float32)]
    if name == "ObjectDetection":
        return T.Compose(to_float)
    if name not in ("ImageClassification", "SemanticSegmentation"):
        return None
    steps: list[Transform] = []
    if theirs.resize_size is not None:
        steps.append(T.Resize(theirs.resize_size, theirs.interpolation, antialias=theirs.antialias))
    if name == "ImageClassification":
        steps.append(T.CenterCrop(theirs.crop_size))
    return T.Compose([*steps, *to_float, T.Normalize(theirs.mean, theirs.std)])
