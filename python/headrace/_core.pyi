"""The compiled module. Errors, `Device`, `Stream`, `Tensor` and `settings` are public through `headrace`."""

from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any, Literal, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from headrace._runtime._errors import DecodeError as DecodeError
from headrace._runtime._errors import DeviceError as DeviceError
from headrace._runtime._errors import OutOfMemoryError as OutOfMemoryError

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
    max_scans: int
    max_output_bytes: int
    pillow_version: int

settings: Settings
chosen_settings: dict[str, int]

def devices() -> list[Device]: ...
def machine_gpus() -> list[Gpu]: ...
def driver_release() -> str: ...
def driver_cuda_version() -> int | None: ...
def share_of_cores() -> int: ...
def relax_capture_mode() -> None: ...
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
    def decoder(self) -> str:
        """What takes the source: "gpu", "libjpeg", "libpng", "libwebp" or "pixels". It may scan the file."""
    @property
    def decoder_reason(self) -> str:
        """Why a JPEG is not for the GPU, or nothing."""
    @property
    def clipped(self) -> bool:
        """Whether the file is 16-bit grey, which the source holds as Pillow converts it to L."""
    @property
    def first_byte(self) -> int | None:
        """The first byte of the source's file, which tells the formats that we decode apart."""
    @property
    def depth(self) -> int:
        """The number of operations in its longest chain."""
    @property
    def looks_whole(self) -> bool:
        """A cheap check of the source file's structure, which proves nothing. True where there is no file."""
    def decodes(self) -> bool:
        """True only if our decoders and Pillow are both certain to give the source's pixels; else ask Pillow.

        It reads the markers of a baseline JPEG, and decodes any other file.
        """
    def stacked(self) -> tuple[tuple[int, ...], _DType]:
        """Its shape as CHW, and its type."""
    @property
    def transparent(self) -> bool:
        """Whether the file names transparent colours or palette entries."""
    @property
    def palette(self) -> bytes:
        """The RGB entries of the source's palette."""
    @property
    def error(self) -> DecodeError | None:
        """Set where the source is a stand-in for a bad file."""
    @property
    def device(self) -> Device | None:
        """The GPU that holds the source's pixels, if one does."""
    def encoded(self) -> bytes | None:
        """A copy of the source's file, or None where the source is pixels."""
    def content(self) -> bytes:
        """Its pickled state without the sources' names. Equal content gives equal pixels."""
    def source(self) -> Node: ...
    def operations(self) -> list[tuple[str, dict[str, Any]]]:
        """The name and fields of each recorded operation, from the source on."""
    def can_convert(self, mode: str) -> bool: ...
    def convert(self, mode: str) -> Node: ...
    def crop(self, box: Sequence[float], fill: Sequence[float] = ...) -> Node:
        """Here and below, a fill has four values."""
    def resize(self, size: Sequence[int], filter: int, box: Sequence[float] | None = None) -> Node: ...
    def transpose(self, method: int) -> Node: ...
    def transform(
        self, size: Sequence[int], method: int, data: Sequence[float], filter: int, fill: Sequence[float]
    ) -> Node: ...
    def rotate(
        self,
        degrees: float,
        filter: int,
        expand: bool,
        center: Sequence[float] | None,
        translate: Sequence[float] | None,
        fill: Sequence[float],
    ) -> Node: ...
    @property
    def orientation(self) -> int:
        """The EXIF orientation that is still to be applied, 1 to 8."""
    def with_orientation(self, tag: int) -> Node: ...
    def exif_transpose(self) -> Node: ...
    def brightness(self, factor: float) -> Node: ...
    def contrast(self, factor: float) -> Node: ...
    def saturation(self, factor: float) -> Node: ...
    def sharpness(self, factor: float) -> Node: ...
    def shift_hue(self, shift: int) -> Node: ...
    def invert(self) -> Node: ...
    def posterize(self, bits: int) -> Node: ...
    def solarize(self, threshold: float) -> Node: ...
    def add_below(self, threshold: float, add: int) -> Node: ...
    def autocontrast(self) -> Node: ...
    def equalize(self) -> Node: ...
    def look_up(self, table: Node) -> Node: ...
    def permute(self, order: Sequence[int]) -> Node: ...
    def blur(self, gaussian: bool, radius_x: float, radius_y: float) -> Node:
        """Pillow's GaussianBlur or BoxBlur."""
    def blend(self, other: Node, alpha: float) -> Node: ...
    def paste(self, other: Node, box: Sequence[float]) -> Node:
        """Takes `box` from an image of the same size."""
    def erase(self, box: Sequence[float], fill: Sequence[float]) -> Node: ...
    def resize_nearest(self, size: Sequence[int], exact: bool) -> Node:
        """From here on the arithmetic is torchvision's, for tensors."""
    def grid_affine(
        self, size: Sequence[int], matrix: Sequence[float], bilinear: bool, fill: Sequence[float] | None
    ) -> Node: ...
    def grid_perspective(
        self, coefficients: Sequence[float], bilinear: bool, fill: Sequence[float] | None
    ) -> Node: ...
    def gaussian_blur(self, kernel: Sequence[int], sigma: Sequence[float]) -> Node: ...
    def erase_with_noise(self, box: Sequence[float], seed: int) -> Node: ...
    def add_noise(self, mean: float, sigma: float, clip: bool, seed: int) -> Node: ...
    def mix(self, other: Node, weight: float) -> Node: ...
    def as_form(self, form: _Form) -> Node: ...
    def cast(self, dtype: _DType) -> Node:
        """As `torch.Tensor.to(dtype)`. Floats cannot become integers."""

def open_path(path: str | bytes) -> Node | bytes | None:
    """Reads a file, or raises OSError. Returns its bytes where only Pillow can say what they hold.

    A large file that is no JPEG, PNG or WebP is left unread, and gives None.
    """

def each_decodes(nodes: Sequence[Node], /) -> list[bool]:
    """`Node.decodes` of each, on the pool's threads."""

def has_known_signature(start: bytes, /) -> bool:
    """Whether these first bytes, 12 or more, are those of a JPEG, PNG or WebP file."""

def lacked_memory() -> bool:
    """Whether the last failed call of the C library on this thread lacked memory. It clears `errno`."""

def open_bytes(data: bytes, name: str = "") -> Node | None:
    """Returns None where only Pillow can say what the bytes hold."""

def open_batch(
    sources: Sequence[object],
    shape: Sequence[int],
    mode: str | None,
    others: Callable[[list[object]], list[Node]],
) -> Batch:
    """Opens `bytes` and `str` paths on several threads, and converts them to `mode`.

    `others` gets the rest, and those that cannot be read or are for Pillow, and gives their nodes.
    """

def from_pixels(pixels: object, mode: str | None = None, name: str = "", stream: object = None) -> Node:
    """Copies an HW or HWC array of uint8 or float32, on its own device."""

def with_palette(indices: Node, colours: bytes, alphas: bytes, /) -> Node:
    """A source of mode P, with the palette that `convert` looks up."""

def check_file_size(width: int, height: int, name: str, /) -> None:
    """Raises DecodeError past the limit on pixels."""

def check_scans(data: bytes, name: str, /) -> None:
    """Raises DecodeError for a JPEG past the limit on scans."""

def stand_in(name: str, reason: str) -> Node:
    """An RGB image that keeps a bad file's error until pixels are asked for."""

@final
class Batch:
    """Picklable nodes in row-major order. Each `_Rows` argument is 2D, with one row or a row per image."""

    def __init__(self, nodes: Sequence[Node], shape: Sequence[int] | None = None) -> None: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    def __len__(self) -> int:
        """The number of images."""
    def __getitem__(self, index: int) -> Node: ...
    def nodes(self) -> list[Node]: ...
    @property
    def packed_bytes(self) -> int:
        """The size of its pickled state, in which shared sources and operations are written once."""
    @property
    def needs_host_decoder(self) -> bool:
        """Whether an image's header says that a GPU cannot decode it."""
    def take(self, start: int, shape: Sequence[int]) -> Batch: ...
    def convert(self, mode: str) -> Batch: ...
    def crop(self, boxes: _Rows) -> Batch: ...
    def resize(self, sizes: _Rows, filters: _Rows, boxes: _Rows | None = None) -> Batch: ...
    def transpose(self, methods: _Rows) -> Batch: ...
    def rotate(
        self,
        degrees: _Rows,
        filters: _Rows,
        expand: _Rows,
        centers: _Rows | None,
        translate: _Rows | None,
        fills: _Rows,
    ) -> Batch: ...
    def transform(self, sizes: _Rows, method: int, data: _Rows, filters: _Rows, fills: _Rows) -> Batch: ...
    def exif_transpose(self) -> Batch: ...
    def blur(self, blurs: _Rows) -> Batch:
        """A row holds the arguments of `Node.blur`."""
    def getchannel(self, channels: _Rows) -> Batch: ...
    def cast(self, dtype: _DType) -> Batch: ...
    def stacked(
        self, layout: str = "NCHW", padded: bool = False, dtype: object = None
    ) -> tuple[tuple[int, ...], _DType]:
        """The shape and type that `stack` gives. Refuses unequal images, and too large a result."""

@final
class Ring:
    """One process's end of a shared-memory file that carries batches from a worker."""

    SLOTS: int
    def __init__(self, descriptor: int, most_bytes: int, /) -> None:
        """Takes over the descriptor of a file of `SLOTS` zeros."""
    def start_worker(self) -> None:
        """Makes this process the sender, which reads image files into the ring from now on."""
    def send(self, batch: Batch, attached: bytes, /) -> list[int] | None:
        """Returns the batch's place, or None where there is no room."""
    def reclaim(self, unread_too: bool, /) -> None: ...
    def receive(self, place: list[int], /) -> tuple[Batch, bytes]:
        """The batch points into the ring, and is good until `release`."""
    def release(self, place: list[int], /) -> None: ...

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

def squeezed(tensor: Tensor, axis: int, /) -> Tensor:
    """A view without one dimension, whose length is 1."""

def with_axes(tensor: Tensor, axes: Sequence[int], /) -> Tensor:
    """A view with these of the tensor's dimensions, where -1 is a new one of length 1."""

def with_shape(tensor: Tensor, shape: Sequence[int], /) -> Tensor:
    """A view in another shape."""

def snapshot(tensors: Sequence[Tensor], stream: object) -> tuple[list[Node], Tensor]:
    """Copies the images of NHWC tensors in one job, and gives their nodes and the first copy."""

def stream_handle(stream: object) -> int: ...
def synchronize_stream(stream: object, /) -> None: ...
def strides_of(tensor: Tensor, /) -> tuple[int, ...]: ...
def empty(shape: Sequence[int], dtype: str, device: Device, /) -> Tensor: ...
def take_channels(node: Node, other: Node, mask: int, /) -> Node:
    """Replaces channel c with the other's wherever bit c of `mask` is set."""

_Table: TypeAlias = Sequence[Sequence[float]]
_Center: TypeAlias = Sequence[float] | None

class transforms:
    """A submodule. Sizes are (height, width). Values per role are in the order of `Role`."""

    class Unrecordable(ValueError):
        """Something that torchvision can do and no recorded operation can."""

    class Trace:
        def draws(self) -> list[tuple[str, int, list[tuple[str, float]]]]:
            """The transform, the sample's index and the parameters of each draw."""

    class Shared:
        """What became of an image where torchvision would return a view of its input, or write to it."""

        @property
        def node(self) -> Node: ...
        @property
        def is_input(self) -> bool:
            """Whether the result is the input itself."""
        @property
        def corner(self) -> tuple[int, int] | None:
            """The left and top of the result in the input, unless it has memory of its own."""
        @property
        def writes(self) -> list[tuple[int, int, Node]]:
            """The left, top and pixels of each write to the input, in order."""

    class Step:
        @property
        def positions(self) -> int:
            """How many positions its draws use."""
        def run_sample(
            self, nodes: Sequence[Node], position: int, index: int, trace: transforms.Trace | None
        ) -> list[Node | transforms.Shared | None]:
            """Gives None for a node that is passed on."""
        def run_items(
            self,
            items: Sequence[tuple[Node | transforms.Coordinates, transforms.Role | None]],
            position: int,
            index: int,
            trace: transforms.Trace | None,
        ) -> list[tuple[Any, transforms.Role | None]]:
            """As `run_sample`, with a role for each item that is no image."""
        def run_batch(
            self, batch: Batch, position: int, index: int, trace: transforms.Trace | None
        ) -> Batch: ...

    class Role(Enum):
        mask = 3
        tv_mask = 4
        boxes = 5
        keypoints = 6
        label = 7

    class Coordinates:
        """Boxes, or keypoints if `format` is empty. Without values, it lists the calls that would move it."""

        def __init__(
            self,
            canvas_size: Sequence[int],
            values: Sequence[float] | None,
            dtype: str,
            format: str,
            clamps: bool,
            /,
        ) -> None: ...
        canvas_size: tuple[int, int]
        values: list[float]
        dtype: str
        format: str
        deferred: bool
        def valid(self, min_size: float, min_area: float, /) -> list[bool]: ...
        def calls(self) -> list[tuple[str, list[float], str, list[float]]]:
            """The name, numbers, word and fill for each of torchvision's functions."""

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
    def in_place(step: transforms.Step, /) -> transforms.Step: ...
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
    def flip(horizontally: bool, /) -> Step: ...
    @staticmethod
    def crop(top: int, left: int, size: Sequence[int], /) -> Step: ...
    @staticmethod
    def five_crops(size: Sequence[int], /) -> list[Step]: ...
    @staticmethod
    def pad(padding: Sequence[int], mode: PaddingMode, fill: _Table, /) -> Step: ...
    @staticmethod
    def random_zoom_out(side_range: Sequence[float], p: float, fill: _Table, /) -> Step: ...
    @staticmethod
    def random_resize(min_size: int, max_size: int, how: Interpolation, /) -> Step: ...
    @staticmethod
    def random_shortest_size(lengths: Sequence[int], max_size: int | None, how: Interpolation, /) -> Step: ...
    @staticmethod
    def scale_jitter(width: int, height: int, scale: Sequence[float], how: Interpolation, /) -> Step: ...
    @staticmethod
    def rotate(center: _Center, angle: float, expand: bool, how: Interpolation, fill: _Table, /) -> Step: ...
    @staticmethod
    def random_rotation(
        center: _Center, degrees: Sequence[float], expand: bool, how: Interpolation, fill: _Table, /
    ) -> Step: ...
    @staticmethod
    def affine(
        center: _Center,
        angle: float,
        translate: Sequence[float],
        scale: float,
        shear: Sequence[float],
        how: Interpolation,
        fill: _Table,
        /,
    ) -> Step: ...
    @staticmethod
    def random_affine(center: _Center, bounds: _Table, how: Interpolation, fill: _Table, /) -> Step: ...
    @staticmethod
    def perspective_coefficients(start: _Table, end: _Table, /) -> list[float]: ...
    @staticmethod
    def perspective(inverse: Sequence[float], how: Interpolation, fill: _Table, /) -> Step: ...
    @staticmethod
    def random_perspective(distortion: float, p: float, how: Interpolation, fill: _Table, /) -> Step: ...
    @staticmethod
    def random_iou_crop(
        scale: Sequence[float], ratio: Sequence[float], overlaps: Sequence[float], trials: int, /
    ) -> Step: ...
    @staticmethod
    def convert_boxes(format: str, direct: bool, /) -> Step: ...
    @staticmethod
    def clamp_boxes(mode: str, /) -> Step: ...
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
    @staticmethod
    def color_jitter(*intervals: Sequence[float] | None) -> Step: ...
    @staticmethod
    def random_photometric_distort(
        brightness: Sequence[float],
        contrast: Sequence[float],
        saturation: Sequence[float],
        hue: Sequence[float],
        p: float,
        /,
    ) -> Step: ...
    @staticmethod
    def grayscale(channels: int, /) -> Step: ...
    @staticmethod
    def random_grayscale(p: float, /) -> Step: ...
    @staticmethod
    def to_rgb() -> Step: ...
    @staticmethod
    def random_channel_permutation() -> Step: ...
    @staticmethod
    def random_invert(p: float, /) -> Step: ...
    @staticmethod
    def random_posterize(bits: int, p: float, /) -> Step: ...
    @staticmethod
    def random_solarize(threshold: float, p: float, /) -> Step: ...
    @staticmethod
    def random_autocontrast(p: float, /) -> Step: ...
    @staticmethod
    def random_equalize(p: float, /) -> Step: ...
    @staticmethod
    def random_adjust_sharpness(factor: float, p: float, /) -> Step: ...
    @staticmethod
    def random_gaussian_blur(width_height: Sequence[int], sigma: Sequence[float], /) -> Step: ...
    @staticmethod
    def gaussian_noise(mean: float, sigma: float, clip: bool, /) -> Step: ...
    @staticmethod
    def random_erasing(
        p: float, scale: Sequence[float], ratio: Sequence[float], value: Sequence[float], /
    ) -> Step: ...
    @staticmethod
    def adjust_images(name: str, adjustment: Adjustment, amount: float, /) -> Step: ...
    @staticmethod
    def permute_images(order: Sequence[int], /) -> Step: ...
    @staticmethod
    def blur_images(width_height: Sequence[int], sigma_x: float, sigma_y: float, /) -> Step: ...
    @staticmethod
    def erase_images(rect: Sequence[int], value: Sequence[float], /) -> Step: ...
    class PolicyForm:
        def __init__(self, filter: int, fill: Sequence[Sequence[float]], /) -> None: ...

    @staticmethod
    def rand_augment(count: int, magnitude: int, bins: int, form: PolicyForm, /) -> Step: ...
    @staticmethod
    def trivial_augment_wide(bins: int, form: PolicyForm, /) -> Step: ...
    @staticmethod
    def auto_augment(policy: AutoAugmentPolicy, form: PolicyForm, /) -> Step: ...

    class Adjustment(Enum):
        adjust_brightness = 0
        adjust_contrast = 1
        adjust_saturation = 2
        adjust_sharpness = 3
        adjust_hue = 4
        invert = 5
        posterize = 6
        solarize = 7
        autocontrast = 8
        equalize = 9

    class AutoAugmentPolicy(Enum):
        imagenet = 0
        cifar10 = 1
        svhn = 2

    class Selector:
        @staticmethod
        def all_or_none(count: int, p: float, /) -> transforms.Selector: ...
        @staticmethod
        def one(count: int, weights: Sequence[float], /) -> transforms.Selector: ...
        @staticmethod
        def shuffled(count: int, /) -> transforms.Selector: ...
        def over(self, members: Sequence[transforms.Step], /) -> transforms.Step: ...
        def pick(self, position: int, index: int, trace: transforms.Trace | None, /) -> tuple[list[int], int]:
            """The members to run, and the position at which their draws start."""

    class Mixing:
        @staticmethod
        def check(name: str, alpha: float, /) -> None: ...
        @staticmethod
        def draw(
            alpha: float,
            size: Sequence[int] | None,
            position: int,
            index: int,
            trace: transforms.Trace | None,
            /,
        ) -> transforms.Mixing:
            """CutMix's draw for images of `size`, or else MixUp's."""
        @property
        def weight(self) -> float: ...
        @property
        def box(self) -> list[int] | None: ...
        def apply(self, batch: Batch, /) -> Batch: ...

class cv:
    """The steps of which `compat.cvcuda` makes its operators."""

    @staticmethod
    def scale_and_shift(
        node: Node, scale: Sequence[float], offset: Sequence[float], dtype: str, rounding: int, /
    ) -> Node: ...
    @staticmethod
    def combine_channels(node: Node, rows: Sequence[Sequence[float]], dtype: str, /) -> Node: ...
    @staticmethod
    def curve(
        node: Node, knee: float, power: Sequence[float], above: Sequence[float], below: Sequence[float], /
    ) -> Node: ...
    @staticmethod
    def hsv(node: Node, to_rgb: bool, turn: float, whole_hues: bool, /) -> Node: ...
    @staticmethod
    def weighted_sum(node: Node, weight: float, other: Node, other_weight: float, /) -> Node: ...
    @staticmethod
    def product(node: Node, other: Node, divides: bool, /) -> Node: ...
    @staticmethod
    def erase_channels(
        node: Node, rect: Sequence[int], mask: int, fill: Sequence[float], noisy: bool, seed: int, /
    ) -> Node: ...
    @staticmethod
    def levels(node: Node, method: int, /) -> Node: ...
    @staticmethod
    def window_sum(node: Node, width: int, height: int, weights: Sequence[float], /) -> Node: ...
    @staticmethod
    def window_mean(
        node: Node, width: int, height: int, space_falloff: float, colour_falloff: float, round: bool, /
    ) -> Node: ...
    @staticmethod
    def window_rank(node: Node, width: int, height: int, rank: int, /) -> Node: ...
    @staticmethod
    def scale(node: Node, size: Sequence[int], kernel: int, /) -> Node: ...
    @staticmethod
    def scale_random_part(
        node: Node,
        size: Sequence[int],
        kernel: int,
        scale: Sequence[float],
        ratio: Sequence[float],
        seed: int,
        index: int,
        /,
    ) -> Node: ...
    @staticmethod
    def resize_crop_convert(
        node: Node,
        size: Sequence[int],
        kernel: int,
        crop: Sequence[int],
        reverse: bool,
        scale: float,
        offset: float,
        is_float: bool,
        round_first: bool,
        /,
    ) -> Node: ...
    @staticmethod
    def scale_in_passes(
        node: Node,
        box: Sequence[float],
        size: Sequence[int],
        shrinking: int,
        enlarging: int,
        antialias: bool,
        repeats_edges: bool,
        /,
    ) -> Node: ...
    @staticmethod
    def resize_across_first(node: Node, size: Sequence[int], filter: int, /) -> Node: ...
    @staticmethod
    def crop_padded(node: Node, rect: Sequence[int], border: int, fill: Sequence[float], /) -> Node: ...
    @staticmethod
    def turn(node: Node, degrees: float, x: float, y: float, kernel: int, /) -> Node: ...
    @staticmethod
    def project(
        node: Node,
        size: Sequence[int],
        matrix: Sequence[float],
        backwards: bool,
        kernel: int,
        border: int,
        fill: Sequence[float],
        /,
    ) -> Node: ...
    @staticmethod
    def remap(
        node: Node,
        map: Node,
        size: Sequence[int],
        kernel: int,
        border: int,
        fill: Sequence[float],
        map_kernel: int,
        values: int,
        align_corners: bool,
        /,
    ) -> Node: ...
