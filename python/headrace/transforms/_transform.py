"""The base class, for transforms written in Python."""

import enum
import sys
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

from headrace._lazy._nesting import leaves_of, rebuilt
from headrace.transforms._foreign import batches_in, per_sample
from headrace.transforms._sample import subjects


class _NoName:
    """Explains the fix when a transform is put in `nn.Sequential` or `nn.ModuleList`.

    torch offers no hook for that, but `add_module` reads `__name__` for its own, less helpful message.
    """

    def __get__(self, transform: object, kind: type) -> NoReturn:
        asker = sys._getframe(1).f_back
        if asker is not None and asker.f_code.co_name == "add_module":
            raise TypeError(
                f"{kind.__name__}: Headrace's transforms are no torch modules; use T.Compose([...]) in "
                "place of nn.Sequential, and a list in place of nn.ModuleList"
            )
        raise AttributeError(f"{kind.__name__!r} object has no attribute '__name__'")


class Transform:
    """Subclass it as in torchvision: `make_params` draws for a sample, and `transform` gets each image.

    One call is one sample and one draw. A sample is any nesting of tuples, lists and dicts. Its first plain
    tensor is the image if it has no other, and the rest are labels. Colour transforms leave boxes, masks and
    keypoints alone, and the policies refuse them. Targets cannot follow a Batch, `FiveCrop` or `TenCrop`.

    A `fill`, and the `dtype` of `ToDtype`, may be a dict keyed by type, with "others" for the rest. A change
    to a transform's attributes takes effect at the next call. Results share memory with their input, and
    `inplace=True` writes to it, wherever torchvision's do. A Batch or a Pillow image is never changed.
    """

    # False once a user's class replaces the call itself, which then counts as a plain callable.
    _is_stock: ClassVar[bool] = True

    if not TYPE_CHECKING:
        __name__ = _NoName()

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls._is_stock = all(call.__module__.startswith("headrace.") for call in (cls.__call__, cls.forward))

    def __call__(self, *inputs: Any) -> Any:
        return self.forward(*inputs)

    def forward(self, *inputs: Any) -> Any:
        """Transforms one sample, in any nesting of tuples, lists and dicts, or each sample of a Batch."""
        value = sample_in(self, inputs)
        leaves = leaves_of(value)
        if batches_in(type(self).__name__, leaves):
            return per_sample(type(self).__name__, self._apply, value)
        return rebuilt(value, iter(self._apply(leaves)))

    def check_inputs(self, flat_inputs: list[Any]) -> None:
        """Raises if the sample does not suit this transform."""

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        """Draws the parameters that the sample's images share."""
        return {}

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        """Transforms one image."""
        raise NotImplementedError(f"{type(self).__name__}: a subclass of Transform must define transform()")

    def extra_repr(self) -> str:
        """The text between the brackets of the repr."""
        shown = (bool, int, float, str, tuple, list, enum.Enum)
        return ", ".join(
            f"{name}={value}"
            for name, value in vars(self).items()
            if name[0] != "_" and isinstance(value, shown)
        )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.extra_repr()})"

    def _places(self, leaves: list[Any]) -> list[int]:
        return subjects(type(self).__name__, leaves)

    def _apply(self, leaves: list[Any]) -> list[Any]:
        self.check_inputs(leaves)
        places = self._places(leaves)
        params = self.make_params([leaves[place] for place in places])
        return [
            self.transform(leaf, params) if place in places else leaf for place, leaf in enumerate(leaves)
        ]


def sample_in(transform: object, inputs: tuple[Any, ...]) -> Any:
    """Several arguments are one sample, and come back as a tuple."""
    if not inputs:
        raise TypeError(f"{type(transform).__name__}: got no arguments; pass an image, a sample or a Batch")
    return inputs if len(inputs) > 1 else inputs[0]
