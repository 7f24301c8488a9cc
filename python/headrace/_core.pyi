"""The compiled module. Errors, `Device`, `Stream`, `Tensor` and `settings` are public through `headrace`."""

from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any, Literal, final

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Buffer

from ._errors import DecodeError as DecodeError
from ._errors import DeviceError as DeviceError
from ._errors import OutOfMemoryError as OutOfMemoryError

_DType = Literal["uint8", "int32", "int64", "float16", "bfloat16", "float32"]
_Form = Literal["picture", "tensor", "tv_image"]
_Rows = NDArray[np.float64]

__version__: str
built_with_cuda: bool
modes: tuple[str, ...]

@final
class Device:
    """The CPU, or one CUDA context on one GPU."""

    def __init__(self, device: object) -> None: ...
    @staticmethod
    def from_context(handle: object) -> Device: ...
    @property
    def type(self) -> Literal["cpu", "cuda"]: ...
    @property
    def ordinal(self) -> int | None: ...
    @property
    def name(self) -> str: ...
    @property
    def uuid(self) -> str | None: ...
    @property
    def physical_index(self) -> int | None: ...

@final
class Gpu:
    """A GPU or MIG instance of the machine, visible or not."""

    @property
    def name(self) -> str: ...
    @property
    def uuid(self) -> str: ...
    @property
    def physical_index(self) -> int | None: ...

@final
class Stream:
    """A new non-blocking queue of work on a device."""

    def __init__(self, device: object = None) -> None: ...
    @property
    def device(self) -> Device: ...
    @property
    def handle(self) -> int: ...
    def synchronize(self) -> None: ...
    def __cuda_stream__(self) -> tuple[int, int]: ...

@final
class Tensor:
    """A strided array on a device. `Tensor(array)` refers to another library's array without copying it."""

    def __init__(self, array: object, *, stream: object = None) -> None: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> _DType: ...
    @property
    def device(self) -> Device: ...
    @property
    def failures(self) -> list[DecodeError]: ...
    def numpy(self) -> NDArray[Any]: ...
    def to(self, device: object, *, stream: object = None) -> Tensor: ...
    def __len__(self) -> int: ...
    def __array__(self, dtype: object = None, copy: bool | None = None) -> NDArray[Any]: ...
    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...
    def __copy__(self) -> Tensor: ...
    def __deepcopy__(self, memo: object, /) -> Tensor: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    @property
    def __cuda_array_interface__(self) -> dict[str, Any]: ...

@final
class MemoryInfo:
    @property
    def in_use(self) -> int: ...
    @property
    def reserved(self) -> int: ...
    @property
    def peak(self) -> int: ...

@final
class Settings:
    threads: int
    scratch_bytes: int
    max_pixels: int
    pillow_version: int

settings: Settings

def devices() -> list[Device]: ...
def machine_gpus() -> list[Gpu]: ...
def driver_release() -> str: ...
def driver_cuda_version() -> int | None: ...
def share_of_cores() -> int: ...
def push_range(name: str, /) -> None: ...
def pop_range() -> None: ...
def default_device() -> Device: ...
def tensor_bytes(tensor: Tensor, /) -> bytes: ...
def tensor_from_bytes(
    data: bytes, device: Device, shape: tuple[int, ...], dtype: str, failures: object, /
) -> Tensor: ...
def share_tensor(tensor: Tensor, /) -> tuple[int, int, str, int, tuple[int, ...]] | None: ...
def receive_tensor(
    file: int,
    size: int,
    gpu: str,
    offset: int,
    strides: tuple[int, ...],
    shape: tuple[int, ...],
    dtype: str,
    failures: object,
    /,
) -> Tensor: ...
def empty_cache(device: object = None) -> None: ...
def memory_info(device: object = None) -> MemoryInfo: ...

@final
class Node:
    """One immutable, picklable image: a source and the operations recorded on it."""

    @property
    def size(self) -> tuple[int, int]: ...
    @property
    def mode(self) -> str: ...
    @property
    def channels(self) -> int: ...
    @property
    def dtype(self) -> _DType: ...
    @property
    def form(self) -> _Form:
        """What it stands for in Python: a Pillow image, a CHW tensor, or a `tv_tensors.Image`."""
    @property
    def matrix(self) -> list[float]: ...
    @property
    def name(self) -> str:
        """The source's path or description."""
    @property
    def error(self) -> DecodeError | None:
        """Set where the source is a stand-in for a bad file."""
    @property
    def device(self) -> Device | None:
        """The GPU that holds the source's pixels, if one does."""
    def encoded(self) -> bytes | None:
        """A copy of the source's file, or None where the source is pixels."""
    def source(self) -> Node: ...
    def operations(self) -> list[tuple[str, dict[str, Any]]]:
        """The name and fields of each recorded operation, from the source on."""
    def can_convert(self, mode: str) -> bool: ...
    def convert(self, mode: str) -> Node: ...
    def crop(self, box: Sequence[float]) -> Node: ...
    def resize(self, size: Sequence[int], filter: int, box: Sequence[float] | None = None) -> Node: ...
    def transpose(self, method: int) -> Node: ...
    def as_form(self, form: _Form) -> Node: ...
    def cast(self, dtype: _DType) -> Node:
        """As `torch.Tensor.to(dtype)`. Floats cannot become integers."""

def open_path(path: str | bytes) -> Node | bytes:
    """Reads a file, or raises OSError. Returns its bytes where only Pillow can say what they hold."""

def open_bytes(data: bytes, name: str = "") -> Node | None:
    """Returns None where only Pillow can say what the bytes hold."""

def from_pixels(pixels: object, mode: str | None = None, name: str = "", stream: object = None) -> Node:
    """Copies an HW or HWC array of uint8 or float32, on its own device."""

def stand_in(name: str, reason: str) -> Node:
    """An RGB image that keeps a bad file's error until pixels are asked for."""

@final
class Batch:
    """Picklable nodes in row-major order. Each `_Rows` argument is 2D, with one row or a row per image."""

    def __init__(self, nodes: Sequence[Node], shape: Sequence[int] | None = None) -> None: ...
    @staticmethod
    def open(
        sources: Sequence[object], shape: Sequence[int], mode: str | None, other: Callable[[object], Node]
    ) -> Batch:
        """Opens `bytes` and `str` paths on several threads, and converts them to `mode`.

        `other` gets the rest, and those that cannot be read or are for Pillow; its node is used as it is.
        """
    @property
    def shape(self) -> tuple[int, ...]: ...
    def __len__(self) -> int:
        """The number of images."""
    def __getitem__(self, index: int) -> Node: ...
    def nodes(self) -> list[Node]: ...
    def take(self, start: int, shape: Sequence[int]) -> Batch: ...
    def convert(self, mode: str) -> Batch: ...
    def crop(self, boxes: _Rows) -> Batch: ...
    def resize(self, sizes: _Rows, filters: _Rows, boxes: _Rows | None = None) -> Batch: ...
    def transpose(self, methods: _Rows) -> Batch: ...
    def cast(self, dtype: _DType) -> Batch: ...
    def stacked(self, layout: str = "NCHW", padded: bool = False) -> tuple[tuple[int, ...], _DType]:
        """The shape and type that `stack` gives. Raises what `stack` raises for unequal images."""

@final
class Packed:
    """A batch, ready to be serialised. Shared sources and operations are written once."""

    def __init__(self, batch: Batch) -> None: ...
    @property
    def nbytes(self) -> int: ...
    def write(self, buffer: Buffer) -> None: ...

def unpack(buffer: Buffer) -> Batch:
    """Reads what `Packed` wrote, in place: `buffer` is held, and must not change, while any node lives."""

def stack(
    batch: Batch,
    device: object,
    stream: object,
    dtype: object,
    layout: str,
    pad: float | None,
    out: object,
    on_error: str,
) -> Tensor: ...
def compute(
    batch: Batch, device: object, stream: object, dtype: object, layout: str, on_error: str
) -> list[Tensor]: ...
def stack_into(
    batches: Sequence[Batch],
    outs: Sequence[object],
    pads: Sequence[float | None],
    stream: object,
    on_error: str,
) -> list[list[DecodeError]]:
    """Stacks each batch into its channels-first array in one job, so that shared sources are decoded once.

    Returns each batch's failures. A batch of shape () holds one image and fills a CHW array.
    """

class transforms:
    """A submodule. Sizes are (height, width). Values per role are in the order of `Role`."""

    class Unrecordable(ValueError):
        """Something that torchvision can do and no recorded operation can."""

    class Trace:
        def draws(self) -> list[tuple[str, int, list[tuple[str, float]]]]:
            """The transform, the sample's index and the parameters of each draw."""

    class Step:
        @property
        def positions(self) -> int:
            """How many positions its draws use."""
        def run_sample(
            self, nodes: Sequence[Node], position: int, index: int, trace: transforms.Trace | None
        ) -> list[Node | None]:
            """Gives None for a node that is unchanged."""
        def run_batch(
            self, batch: Batch, position: int, index: int, trace: transforms.Trace | None
        ) -> Batch: ...

    class Interpolation:
        def __init__(self, filter: int, antialias: bool, /) -> None: ...

    class PaddingMode(Enum):
        constant = 0
        edge = 1
        reflect = 2
        symmetric = 3

    @staticmethod
    def derive(key: int, part: int, /) -> int: ...
    @staticmethod
    def first_position(seed: int, /) -> int: ...
    @staticmethod
    def compose(steps: Sequence[Step], /) -> Step: ...
    @staticmethod
    def by_role(steps: Sequence[Step], /) -> Step: ...
    @staticmethod
    def unrecordable(message: str, /) -> Step: ...
    @staticmethod
    def resize(size: Sequence[int], how: Interpolation, /) -> Step: ...
    @staticmethod
    def resize_shorter_edge(length: int, max_length: int | None, how: Interpolation, /) -> Step: ...
    @staticmethod
    def resize_longer_edge(length: int, how: Interpolation, /) -> Step: ...
    @staticmethod
    def center_crop(size: Sequence[int], /) -> Step: ...
    @staticmethod
    def random_crop(
        size: Sequence[int],
        padding: Sequence[int],
        pad_if_needed: bool,
        fill: Sequence[Sequence[float]],
        mode: PaddingMode,
        /,
    ) -> Step: ...
    @staticmethod
    def random_resized_crop(
        size: Sequence[int], scale: Sequence[float], ratio: Sequence[float], how: Interpolation, /
    ) -> Step: ...
    @staticmethod
    def random_horizontal_flip(p: float, /) -> Step: ...
    @staticmethod
    def random_vertical_flip(p: float, /) -> Step: ...
    @staticmethod
    def to_tensor() -> Step: ...
    @staticmethod
    def pil_to_tensor() -> Step: ...
    @staticmethod
    def to_image() -> Step: ...
    @staticmethod
    def to_pure_tensor() -> Step: ...
    @staticmethod
    def to_dtype(dtype: str, scale: bool, /) -> Step: ...
    @staticmethod
    def cast_targets(dtype: str, /) -> Step: ...
    @staticmethod
    def normalize(mean: Sequence[float], std: Sequence[float], /) -> Step: ...
