"""The compiled module. `make stub` writes this file from src/bindings, so do not edit it."""

import enum
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Final, Literal

import numpy
import numpy.typing
from numpy.typing import NDArray

from headrace._runtime._errors import DecodeError as DecodeError
from headrace._runtime._errors import DeviceError as DeviceError
from headrace._runtime._errors import OutOfMemoryError as OutOfMemoryError

class Settings:
    """
    Process-wide limits. Each starts from HEADRACE_ plus its name in capitals.
    """

    @property
    def threads(self) -> int:
        """
        Host threads for one call, the caller's included. By default, this rank's share of the cores that its CPU affinity and its cgroup's quota allow. The number of ranks is LOCAL_WORLD_SIZE, or with only LOCAL_RANK, as under Lightning, the number of GPUs, at most WORLD_SIZE.
        """

    @threads.setter
    def threads(self, arg: int, /) -> None: ...
    @property
    def scratch_bytes(self) -> int:
        """Working memory on a GPU, for all batches in flight."""

    @scratch_bytes.setter
    def scratch_bytes(self, arg: int, /) -> None: ...
    @property
    def locked_bytes(self) -> int:
        """
        Loaders' shared memory that is page-locked, so that GPUs read files from it. Other files are copied first.
        """

    @locked_bytes.setter
    def locked_bytes(self, arg: int, /) -> None: ...
    @property
    def max_pixels(self) -> int:
        """Pixels of one image, decoded or computed."""

    @max_pixels.setter
    def max_pixels(self, arg: int, /) -> None: ...
    @property
    def max_file_bytes(self) -> int:
        """A file or stream that is read whole into memory."""

    @max_file_bytes.setter
    def max_file_bytes(self, arg: int, /) -> None: ...
    @property
    def max_scans(self) -> int:
        """Scans in one JPEG file."""

    @max_scans.setter
    def max_scans(self, arg: int, /) -> None: ...
    @property
    def max_output_bytes(self) -> int:
        """The result that one call allocates."""

    @max_output_bytes.setter
    def max_output_bytes(self, arg: int, /) -> None: ...
    @property
    def pillow_version(self) -> int:
        """The major version of Pillow whose pixels to give."""

    @pillow_version.setter
    def pillow_version(self, arg: int, /) -> None: ...

settings: Settings = ...

class Device:
    """
    The CPU, or one CUDA context on one GPU. "cuda:1" is that GPU's primary context, which torch uses too.

    `ordinal` counts the GPUs that this process sees, and is all that a pickle keeps, so send `uuid` to other processes. `physical_index` is the one that nvidia-smi shows, or None without NVML. `type` is "cpu" or "cuda".
    """

    def __init__(self, device: object | None) -> None: ...
    @staticmethod
    def from_context(handle: object) -> Device:
        """
        The device of a CUDA context that you made. Keep the context alive, and call `empty_cache` before you destroy it.
        """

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
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...
    def __str__(self) -> str: ...
    def __repr__(self) -> str: ...
    def __reduce__(self) -> tuple[object, tuple[str]]: ...

class Stream:
    """
    A new non-blocking queue of work on a device.

    Wherever a stream is taken, one of torch, CuPy, pycuda or cuda.core works too, and so does a handle. A stream decides the device, except for the handles 0, 1 and 2, which exist in every context. A green context's stream counts as one of the primary context.
    """

    def __init__(self, device: object | None = None) -> None: ...
    @property
    def device(self) -> Device | None: ...
    @property
    def handle(self) -> int: ...
    def synchronize(self) -> None:
        """Waits for all work queued so far."""

    def __cuda_stream__(self) -> tuple[int, int]: ...

class MemoryInfo:
    """Bytes of a device's memory that Headrace holds."""

    @property
    def in_use(self) -> int: ...
    @property
    def reserved(self) -> int: ...
    @property
    def peak(self) -> int: ...
    def __repr__(self) -> str: ...

def default_device() -> Device:
    """
    The thread's current CUDA context, else the only GPU, GPU LOCAL_RANK, GPU 0, or the CPU without one. It starts CUDA.

    Where LOCAL_RANK names a visible GPU, the current context counts only if you made it, or if the thread has selected a GPU other than 0. The reason is that torch also changes the context when a program merely uses a GPU.
    """

def memory_info(device: object | None = None) -> MemoryInfo:
    """
    The bytes that Headrace holds on a device: `in_use`, `reserved` and their `peak`.
    """

def empty_cache(device: object | None = None) -> None:
    """
    Waits for Headrace's own work, and frees the tensors, scratch memory and page-locked memory kept for reuse.
    """

class Gpu:
    """A GPU or MIG instance of the machine, visible or not."""

    @property
    def uuid(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def physical_index(self) -> int | None: ...
    @property
    def memory(self) -> int | None: ...

def devices() -> list[Device]:
    """
    The visible GPUs. It does not start CUDA in this process, so you can still fork or change CUDA_VISIBLE_DEVICES.

    It reads NVML, and asks a short-lived subprocess where only CUDA knows: with unlike GPUs, with MIG, or without NVML. Once the process has started CUDA, CUDA's list holds.
    """

def machine_gpus() -> list[Gpu]: ...
def driver_release() -> str: ...
def driver_cuda_version() -> int | None: ...
def share_of_cores() -> int: ...
def relax_capture_mode() -> None: ...
def work_ahead() -> None:
    """
    Has this thread's later calls spare processor time, though they take longer.
    """

class Routing(enum.Enum):
    """Where the files go that either the host or a GPU can decode."""

    BY_COST = 0

    GPU = 1

    HOST = 2

    SHARED = 3

def set_routing(arg: Routing, /) -> None:
    """For tests and benchmarks."""

def decoded_loads() -> dict[str, int]:
    """How many sources each decoder has loaded for a GPU."""

def push_range(arg: str, /) -> None: ...
def pop_range() -> None: ...

class Tensor:
    """
    A strided array on a device, with no arithmetic. `Tensor(array)` refers to another library's array without copying it.

    Other libraries take it through DLPack, or through `__cuda_array_interface__`, which has no bfloat16 and needs the producer's object kept alive. An array that offers only that interface is read after the work on the stream that it names, else on `stream`, else on torch's or CuPy's current stream. A tensor of a read-only array is read-only, and consumers before DLPack 1 need `copy.copy(tensor)`.

    A pickle holds the values and `failures`. A GPU's tensor unpickles on the reader's default device.

    Through a `multiprocessing` queue, pipe or pool, a tensor stays on its GPU, at the cost of one copy there. The sender must live until the tensor is received, and holds an unread message's memory until it ends. A receiver that cannot use that GPU raises DeviceError: send it `tensor.to("cpu")`.
    """

    def __init__(self, array: object, *, stream: object | None = None) -> None: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> Literal["uint8", "uint16", "int32", "int64", "float16", "bfloat16", "float32"]: ...
    @property
    def device(self) -> Device: ...
    @property
    def failures(self) -> list[DecodeError]:
        """The errors of the images whose place was filled with zeros."""

    def to(self, device: object, *, stream: object = None) -> Tensor:
        """This tensor if it is on the device, else a copy there."""

    def __len__(self) -> int: ...
    def __array__(self, dtype: object = None, copy: bool | None = None) -> numpy.typing.NDArray[Any]: ...
    def numpy(self) -> numpy.typing.NDArray[Any]:
        """
        The values on the host, once they are complete. bfloat16 becomes float32.
        """

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    @property
    def __cuda_array_interface__(self) -> dict[str, Any]: ...
    def __copy__(self) -> Tensor: ...
    def __deepcopy__(self, arg: object, /) -> Tensor: ...
    def __reduce__(self) -> tuple[Any, ...]: ...
    def __repr__(self) -> str: ...

def with_axes(arg0: Tensor, arg1: Sequence[int], /) -> Tensor:
    """
    A view with these of the tensor's dimensions, where -1 is a new one of length 1.
    """

def with_shape(arg0: Tensor, arg1: Sequence[int], /) -> Tensor:
    """A view in another shape."""

def squeezed(arg0: Tensor, arg1: int, /) -> Tensor: ...
def tensor_bytes(tensor: Tensor, /) -> bytes: ...
def tensor_from_bytes(
    arg0: bytes, arg1: Device, arg2: Sequence[int], arg3: object, arg4: object, /
) -> Tensor: ...
def share_tensor(tensor: Tensor, /) -> tuple[int, int, str, int, tuple[int, ...]] | None: ...
def receive_tensor(
    arg0: int,
    arg1: int,
    arg2: str,
    arg3: int,
    arg4: Sequence[int],
    arg5: Sequence[int],
    arg6: object,
    arg7: object,
    /,
) -> Tensor: ...

class Node:
    """
    One immutable, picklable image: a source and the operations recorded on it.
    """

    def record(self, name: str, other: Node | None = None, **fields: object) -> Node:
        """
        Records any operation, by the name and fields in its header. A binary one also takes `other`.
        """

    def ipp_affine(
        self,
        inverse: Sequence[float],
        size: Sequence[float],
        linear: bool,
        border: int,
        fill: Sequence[float],
        threads: int,
    ) -> Node | None:
        """
        OpenCV's `warpAffine` where it uses IPP, or None where that cannot be matched.
        """

    def crop(self, box: Sequence[float], fill: Sequence[float] = [0.0, 0.0, 0.0, 0.0]) -> Node:
        """Here and in `rotate`, `transform` and `erase`, a fill has four values."""

    def resize(self, size: Sequence[float], filter: int, box: Sequence[float] | None = None) -> Node: ...
    def transpose(self, arg: int, /) -> Node: ...
    def transform(
        self, arg0: Sequence[float], arg1: int, arg2: Sequence[float], arg3: int, arg4: Sequence[float], /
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

    def with_orientation(self, arg: int, /) -> Node: ...
    def exif_transpose(self) -> Node: ...
    def convert(self, arg: str, /) -> Node: ...
    def contrast(self, arg: float, /) -> Node: ...
    def invert(self) -> Node: ...
    def posterize(self, arg: int, /) -> Node: ...
    def solarize(self, arg: float, /) -> Node: ...
    def autocontrast(self) -> Node: ...
    def equalize(self) -> Node: ...
    def permute(self, arg: Sequence[int], /) -> Node: ...
    def blur(self, arg0: bool, arg1: float, arg2: float, /) -> Node:
        """Pillow's GaussianBlur or BoxBlur."""

    def paste(self, arg0: Node, arg1: Sequence[float], /) -> Node:
        """Takes `box` from an image of the same size."""

    def paste_at(self, patch: Node, x: int, y: int, mask: Node | None = None) -> Node:
        """
        Pillow's paste, on any type. The last channel of `mask` weighs the patch, from 0 to 255.
        """

    def erase(self, arg0: Sequence[float], arg1: Sequence[float], /) -> Node: ...
    def as_form(self, arg: str, /) -> Node: ...
    def cast(self, arg: object, /) -> Node:
        """As `torch.Tensor.to(dtype)`. Floats cannot become integers."""

    def resize_nearest(self, arg0: Sequence[float], arg1: bool, /) -> Node:
        """torch's "nearest" resize, or its "nearest-exact"."""

    def resize_bytes(self, arg0: Sequence[float], arg1: int, /) -> Node:
        """torch's antialiased resize of uint8."""

    def gaussian_blur(self, arg0: Sequence[float], arg1: Sequence[float], /) -> Node: ...
    def erase_with_noise(self, arg0: Sequence[float], arg1: int, /) -> Node: ...
    def mix(self, arg0: Node, arg1: float, /) -> Node: ...
    @property
    def size(self) -> tuple[int, int]: ...
    @property
    def mode(self) -> str:
        """Pillow's mode. It is empty unless the form is a picture."""

    @property
    def channels(self) -> int: ...
    @property
    def dtype(self) -> str: ...
    @property
    def form(self) -> str:
        """
        What it stands for in Python: a Pillow image, a CHW tensor, or a `tv_tensors.Image`.
        """

    @property
    def wide(self) -> bool:
        """
        Whether it holds integers up to 65535. Other integer nodes hold bytes, whatever their type.
        """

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
        """
        A copy of the source's file, or None where the source is pixels or a frame.
        """

    @property
    def first_byte(self) -> int | None:
        """
        The first byte of the source's file, which tells the formats that we decode apart.
        """

    @property
    def depth(self) -> int:
        """The number of operations in its longest chain."""

    @property
    def looks_whole(self) -> bool:
        """
        A cheap check of the source file's structure, which proves nothing. True where there is no file.
        """

    def decodes(self) -> bool:
        """
        True only if our decoders and Pillow are both certain to give the source's pixels; else ask Pillow.

        It reads the markers of a baseline JPEG, and decodes any other file.
        """

    def stacked(self) -> tuple[tuple[int, ...], str]:
        """Its shape as CHW, and its type."""

    @property
    def decoder(self) -> str:
        """
        What takes the source: "gpu", "libjpeg", "libwebp", "host" or "pixels". It may scan the file.
        """

    @property
    def decoder_reason(self) -> str:
        """Why a JPEG is not for the GPU, or nothing."""

    @property
    def transparent(self) -> bool:
        """Whether the file names transparent colours or palette entries."""

    @property
    def palette(self) -> bytes:
        """The RGB entries of the source's palette."""

    def source(self) -> Node: ...
    def operations(self) -> list[tuple[str, dict[str, Any]]]:
        """The name and fields of each recorded operation, from the source on."""

    def can_convert(self, arg: str, /) -> bool: ...
    def __getstate__(self) -> bytes: ...
    def __setstate__(self, arg: bytes, /) -> None: ...
    @property
    def suits_jpeg(self) -> bool:
        """Whether `encode_jpeg` takes it."""

    @property
    def comment(self) -> bytes | None:
        """
        The comment in the source's file, which is empty if it has none. None where only Pillow can tell.
        """

def constant(
    size: Sequence[float], values: float | Sequence[float], mode: str, dtype: object = "uint8"
) -> Node:
    """An image of one value, or of one for each channel."""

def join_channels(images: Sequence[Node], mode: str | None = None) -> Node:
    """The channels of images of one size and type, one after another."""

class Batch:
    """
    Picklable nodes in row-major order. An array argument is 2D, with one row or a row per image.
    """

    def __init__(self, nodes: Sequence[Node], shape: Sequence[int] | None = None) -> None: ...
    def record(self, name: str, other: Node | None = None, **fields: object) -> Batch:
        """As `Node.record`, with the same arguments for every image."""

    def convert(self, arg: str, /) -> Batch: ...
    def crop(
        self,
        arg: Annotated[
            NDArray[numpy.float64], dict(shape=(None, None), order="C", device="cpu", writable=False)
        ],
        /,
    ) -> Batch: ...
    def resize(
        self,
        sizes: Annotated[
            NDArray[numpy.float64], dict(shape=(None, None), order="C", device="cpu", writable=False)
        ],
        filters: Annotated[
            NDArray[numpy.float64], dict(shape=(None, None), order="C", device="cpu", writable=False)
        ],
        boxes: Annotated[
            NDArray[numpy.float64], dict(shape=(None, None), order="C", device="cpu", writable=False)
        ]
        | None = None,
    ) -> Batch: ...
    def transpose(
        self,
        arg: Annotated[
            NDArray[numpy.float64], dict(shape=(None, None), order="C", device="cpu", writable=False)
        ],
        /,
    ) -> Batch: ...
    def rotate(
        self,
        degrees: Annotated[
            NDArray[numpy.float64], dict(shape=(None, None), order="C", device="cpu", writable=False)
        ],
        filters: Annotated[
            NDArray[numpy.float64], dict(shape=(None, None), order="C", device="cpu", writable=False)
        ],
        expand: Annotated[
            NDArray[numpy.float64], dict(shape=(None, None), order="C", device="cpu", writable=False)
        ],
        centers: Annotated[
            NDArray[numpy.float64], dict(shape=(None, None), order="C", device="cpu", writable=False)
        ]
        | None,
        translate: Annotated[
            NDArray[numpy.float64], dict(shape=(None, None), order="C", device="cpu", writable=False)
        ]
        | None,
        fills: Annotated[
            NDArray[numpy.float64], dict(shape=(None, None), order="C", device="cpu", writable=False)
        ],
    ) -> Batch: ...
    def transform(
        self,
        arg0: Annotated[
            NDArray[numpy.float64], dict(shape=(None, None), order="C", device="cpu", writable=False)
        ],
        arg1: int,
        arg2: Annotated[
            NDArray[numpy.float64], dict(shape=(None, None), order="C", device="cpu", writable=False)
        ],
        arg3: Annotated[
            NDArray[numpy.float64], dict(shape=(None, None), order="C", device="cpu", writable=False)
        ],
        arg4: Annotated[
            NDArray[numpy.float64], dict(shape=(None, None), order="C", device="cpu", writable=False)
        ],
        /,
    ) -> Batch: ...
    def exif_transpose(self) -> Batch: ...
    def blur(
        self,
        arg: Annotated[
            NDArray[numpy.float64], dict(shape=(None, None), order="C", device="cpu", writable=False)
        ],
        /,
    ) -> Batch:
        """A row holds the arguments of `Node.blur`."""

    def getchannel(
        self,
        arg: Annotated[
            NDArray[numpy.float64], dict(shape=(None, None), order="C", device="cpu", writable=False)
        ],
        /,
    ) -> Batch: ...
    def cast(self, arg: object, /) -> Batch: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    def __len__(self) -> int:
        """The number of images."""

    def __getitem__(self, arg: int, /) -> Node: ...
    def nodes(self) -> list[Node]: ...
    def take(self, arg0: int, arg1: Sequence[int], /) -> Batch: ...
    @property
    def needs_host_decoder(self) -> bool:
        """Whether a call may have to wait while one of its files is decoded."""

    @property
    def images_from_files(self) -> int:
        """How many images have an encoded file among their sources."""

    @property
    def packed_bytes(self) -> int:
        """
        The size of its pickled state, in which shared sources and operations are written once.
        """

    def __getstate__(self) -> bytes: ...
    def __setstate__(self, arg: bytes, /) -> None: ...
    def stacked(
        self, layout: str = "NCHW", padded: bool = False, dtype: object = None
    ) -> tuple[tuple[int, ...], str]:
        """
        The shape and type that `stack` gives. Refuses unequal images, and too large a result.
        """

def open_path(path: str | bytes, /) -> Node | bytes | None:
    """
    Reads a file, or raises OSError. Returns its bytes where only Pillow can say what they hold.

    A large file of a format that C++ does not decode is left unread, and gives None.
    """

def read_ahead(paths: list[str], /) -> bool:
    """
    Starts to read the files that `open_path` will probably get next, and drops those of the last call. Says whether storage made any of those wait.
    """

def open_read_ahead(path: str, descriptor: int, /) -> Node | bytes | None:
    """
    As `open_path` for a file that is open, but gives None unless it was read ahead.
    """

def open_bytes(data: bytes, name: object = "") -> Node | None:
    """Returns None where only Pillow can say what the bytes hold."""

def from_pixels(
    pixels: object, mode: str | None = None, name: object = "", stream: object | None = None
) -> Node:
    """
    Copies an HW or HWC array of uint8, uint16 or float32, on its own device.
    """

def with_palette(arg0: Node, arg1: bytes, arg2: bytes, /) -> Node:
    """A source of mode P, with the palette that `convert` looks up."""

def check_file_size(arg0: int, arg1: int, arg2: object, /) -> None:
    """Raises DecodeError past the limit on pixels."""

def check_file_bytes(arg0: int, arg1: object, /) -> None:
    """Raises DecodeError past the limit on a file's bytes."""

def check_scans(arg0: bytes, arg1: object, /) -> None:
    """
    Raises DecodeError for a file past a limit of its format, such as that on scans.
    """

def each_decodes(arg: Sequence[Node], /) -> list[bool]:
    """`Node.decodes` of each, on the pool's threads."""

def has_known_signature(arg: bytes, /) -> bool:
    """
    Whether these first bytes, 12 or more, are those of a format that C++ decodes.
    """

def lacked_memory() -> bool:
    """
    Whether the last failed call of the C library on this thread lacked memory. It clears `errno`.
    """

def stand_in(arg0: object, arg1: object, /) -> Node:
    """An RGB image that keeps a bad file's error until pixels are asked for."""

def open_batch(sources: object, shape: Sequence[int], mode: str | None, others: object) -> Batch:
    """
    Opens `bytes` and `str` paths on several threads, and converts them to `mode`.

    `others` gets the rest, and those that cannot be read or are for Pillow, and gives their nodes.
    """

def use_ffmpeg_of(arg: object, /) -> None:
    """
    Names one of PyAV's compiled modules, whose FFmpeg decodes videos on the host.
    """

def video_frames(
    format: object,
    data: bytes,
    places: Sequence[Sequence[int]],
    wanted: Sequence[int],
    leading: Sequence[int],
    name: object,
) -> list[Node]:
    """
    The nodes of the `wanted` packets, which are listed in the order of showing.

    `places` gives the offset and size of each packet from a key frame on. `leading` lists those that are shown before the key frame.
    """

def picture_numbers(format: object, packets: Iterable[bytes]) -> list[int]:
    """
    Numbers that order the frames between two key frames. The least int32 stands for none.
    """

def check_frame(arg: Node, /) -> None:
    """
    Decodes the node's source if that is a video's frame, and raises DecodeError if it is bad.
    """

def video_counts() -> dict[str, int]:
    """
    Who has decoded runs of packets for a GPU, and why NVDEC left some to the host.
    """

def video_support(arg: Device, /) -> tuple[int, list[str], str]:
    """
    How many video engines a GPU has, their codecs, and why there are none.
    """

def starts_cleanly(arg0: str, arg1: bytes, arg2: bytes, /) -> bool:
    """
    Whether decoding can start at a packet that its container calls a key frame.
    """

def heading_of_packet(arg0: str, arg1: bytes, arg2: bytes, /) -> bytes:
    """As much of a packet as a decoder needs to tell its frame's format."""

class BufferExporter:
    """Has the buffer of `self._force()`, on every version of Python."""

def deny_sequence(arg: type, /) -> None:
    """Keeps compiled code from taking a class's instances for lists."""

def hook_indexing(arg0: type, arg1: type, arg2: object, /) -> None:
    """
    Sends `array[index]` to `recorder(array, index)` where the index is of this type.

    NumPy has no protocol for an index. Any other costs one comparison more.
    """

def hook_constructor(arg0: type, arg1: tuple[type, ...], arg2: object, /) -> None:
    """
    Sends `type(value)` to `recorder(type, value)` where the value is of one of these types.

    The type itself stays in place. It is called as usual if the recorder returns NotImplemented.
    """

class Ring:
    """
    One process's end of a shared-memory file that carries batches from a worker.
    """

    def __init__(self, arg0: int, arg1: int, /) -> None: ...

    SLOTS: Final[int] = ...
    """How many batches can be on their way at once."""

    def start_worker(self) -> None:
        """
        Makes this process the sender, which reads image files into the ring from now on.
        """

    def send(self, arg0: Batch, arg1: bytes, /) -> list[int] | None:
        """Returns the batch's place, or None where there is no room."""

    def reclaim(self, arg: bool, /) -> None: ...
    def receive(self, place: Sequence[int], owner: object = None) -> tuple[Batch, bytes]:
        """
        The batch points into the ring. Its sources keep their place there, and keep `owner` alive.
        """

def stack(
    batch: Batch,
    device: object | None,
    stream: object | None,
    dtype: object | None,
    layout: str,
    pad: float | None,
    out: object | None,
    on_error: str,
) -> Tensor: ...
def compute(
    batch: Batch,
    device: object | None,
    stream: object | None,
    dtype: object | None,
    layout: str,
    on_error: str,
) -> list[Tensor]: ...
def stack_into(
    batches: Sequence[Batch],
    outs: Sequence[object],
    pads: Sequence[float | None],
    stream: object,
    on_error: str,
) -> list[list[DecodeError]]:
    """
    Stacks each batch into its channels-first array in one job, so that shared sources are decoded once.

    Returns each batch's failures. A batch of shape () holds one image and fills a CHW array.
    """

def borrow_images(
    arrays: object, channels_last: bool | None, prefers_last: bool, stream: object | None
) -> list[Node]:
    """
    The images in arrays of uint8, without a copy. They must not change while the nodes are in use.
    """

def encode_jpeg(
    nodes: Sequence[Node],
    device: object,
    stream: object,
    raises: bool,
    quality: int,
    subsampling: int | None = None,
    optimize: bool = False,
    openings: Sequence[bytes] = (),
) -> tuple[list[bytes], list[DecodeError]]:
    """
    The files, and unless it `raises` the errors of those that hold zeros.

    An opening that is not empty replaces all that comes before its file's first table.
    """

def set_class(arg0: object, arg1: type, /) -> None:
    """
    Changes an instance's class to a base or subclass with the same layout.
    """

def file_sizes(paths: Iterable[str], /) -> list[int]:
    """The size of each file, or 0 where it has none."""

def footprints(nodes: Sequence[Node], dtype: str | None, /) -> list[int]:
    """
    The bytes of each node's sources and of its pixels, or 0 for a stand-in.
    """

def list_tars(paths: Iterable[str], /) -> list[tuple[list[tuple[str, int, int]], str]]:
    """
    Each archive's members as name, offset and size, and why the rest cannot be listed.

    The offset is -1 for a member that is no plain file.
    """

def read_ranges(path: str, ranges: Sequence[tuple[int, int]], /) -> list[bytes]:
    """The bytes of a file at each offset and size."""

def digest_of(chunks: Iterable[bytes], /) -> bytes:
    """The XXH3 hash of 128 bits of the chunks, one after the other."""

def content_digests(nodes: Sequence[Node], /) -> list[bytes]:
    """
    The digest of each node's pickled state without its sources' names. Equal digests mean equal pixels.
    """

class NewFile:
    """
    A file that the first write creates, for one thread at a time. Failures raise OSError.
    """

    def __init__(self, path: object) -> None: ...
    def add_members(self, names: object, contents: Sequence[bytes]) -> None:
        """Appends them as in a tar archive."""

    def finish(self, data: bytes) -> bytes:
        """
        Appends the last bytes. Returns the file's digest once it is on the disk.
        """

def snapshot(tensors: Sequence[Tensor], written: Sequence[Tensor], stream: object | None) -> list[Node]:
    """
    Nodes for a copy of the images of NHWC tensors. If they serve only to fill the tensors `written`, and lie apart from those, nothing is copied.
    """

def release_inputs(written: Tensor, stream: object | None) -> None:
    """Lets the caller change what was read to fill `written`."""

def stream_handle(stream: object | None) -> int: ...
def synchronize_stream(arg: object, /) -> None: ...
def in_context(device: Device, function: object, /) -> Any:
    """
    Calls a function while the GPU's context is current, as another library's kernels need.
    """

def strides_of(arg: Tensor, /) -> tuple[int, ...]: ...
def hold_array(arg: object, /) -> Tensor:
    """As `Tensor(array)`, for any type of number."""

def strided_view(arg0: Tensor, arg1: Sequence[int], arg2: Sequence[int], arg3: int, /) -> Tensor:
    """
    The tensor's memory with a shape and strides, from an element on. Nothing checks that they fit.
    """

def empty(arg0: Sequence[int], arg1: str, arg2: Device, /) -> Tensor: ...

class transforms:
    """Sizes are (height, width). Values per role are in the order of `Role`."""

    class Unrecordable(ValueError):
        pass

    class Trace:
        def __init__(self) -> None: ...
        def draws(self) -> list[tuple[str, int, list[tuple[str, float]]]]:
            """The transform, the sample's index and the parameters of each draw."""

    class Shared:
        @property
        def node(self) -> Node: ...
        @property
        def is_input(self) -> bool:
            """Whether the result is the input itself."""

        @property
        def corner(self) -> tuple[int, int] | None:
            """
            The left and top of the result in the input, unless it has memory of its own.
            """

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

    @staticmethod
    def derive(arg0: int, arg1: int, /) -> int: ...
    @staticmethod
    def first_position(arg: int, /) -> int: ...
    @staticmethod
    def compose(arg: Sequence[transforms.Step], /) -> transforms.Step: ...
    @staticmethod
    def by_role(arg: Sequence[transforms.Step], /) -> transforms.Step: ...
    @staticmethod
    def in_place(arg: transforms.Step, /) -> transforms.Step: ...
    @staticmethod
    def unrecordable(arg: str, /) -> transforms.Step: ...

    class Role(enum.Enum):
        mask = 3

        tv_mask = 4

        boxes = 5

        keypoints = 6

        label = 7

    class Coordinates:
        """
        Boxes, or keypoints if `format` is empty. Without values, it lists the calls that would move it.
        """

        def __init__(
            self, arg0: Sequence[int], arg1: Sequence[float] | None, arg2: str, arg3: str, arg4: bool, /
        ) -> None: ...
        @property
        def canvas_size(self) -> tuple[int, int]: ...
        @property
        def values(self) -> list[float]: ...
        @property
        def dtype(self) -> str: ...
        @property
        def format(self) -> str: ...
        @property
        def deferred(self) -> bool: ...
        def valid(self, arg0: float, arg1: float, /) -> list[bool]: ...
        def calls(self) -> list[tuple[str, list[float], str, list[float]]]:
            """The name, numbers, word and fill for each of torchvision's functions."""

    class Interpolation:
        def __init__(self, arg0: int, arg1: bool, /) -> None: ...

    class PaddingMode(enum.Enum):
        constant = 0

        edge = 1

        reflect = 2

        symmetric = 3

    @staticmethod
    def resize(arg0: Sequence[int], arg1: transforms.Interpolation, /) -> transforms.Step: ...
    @staticmethod
    def resize_shorter_edge(
        arg0: int, arg1: int | None, arg2: transforms.Interpolation, /
    ) -> transforms.Step: ...
    @staticmethod
    def resize_longer_edge(arg0: int, arg1: transforms.Interpolation, /) -> transforms.Step: ...
    @staticmethod
    def center_crop(arg: Sequence[int], /) -> transforms.Step: ...
    @staticmethod
    def random_crop(
        arg0: Sequence[int],
        arg1: Sequence[int],
        arg2: bool,
        arg3: Sequence[Sequence[float]],
        arg4: transforms.PaddingMode,
        /,
    ) -> transforms.Step: ...
    @staticmethod
    def random_resized_crop(
        arg0: Sequence[int], arg1: Sequence[float], arg2: Sequence[float], arg3: transforms.Interpolation, /
    ) -> transforms.Step: ...
    @staticmethod
    def random_horizontal_flip(arg: float, /) -> transforms.Step: ...
    @staticmethod
    def random_vertical_flip(arg: float, /) -> transforms.Step: ...
    @staticmethod
    def flip(arg: bool, /) -> transforms.Step: ...
    @staticmethod
    def crop(arg0: int, arg1: int, arg2: Sequence[int], /) -> transforms.Step: ...
    @staticmethod
    def five_crops(arg: Sequence[int], /) -> list[transforms.Step]: ...
    @staticmethod
    def pad(
        arg0: Sequence[int], arg1: transforms.PaddingMode, arg2: Sequence[Sequence[float]], /
    ) -> transforms.Step: ...
    @staticmethod
    def random_zoom_out(
        arg0: Sequence[float], arg1: float, arg2: Sequence[Sequence[float]], /
    ) -> transforms.Step: ...
    @staticmethod
    def random_resize(arg0: int, arg1: int, arg2: transforms.Interpolation, /) -> transforms.Step: ...
    @staticmethod
    def random_shortest_size(
        arg0: Sequence[int], arg1: int | None, arg2: transforms.Interpolation, /
    ) -> transforms.Step: ...
    @staticmethod
    def scale_jitter(
        arg0: int, arg1: int, arg2: Sequence[float], arg3: transforms.Interpolation, /
    ) -> transforms.Step: ...
    @staticmethod
    def rotate(
        arg0: Sequence[float] | None,
        arg1: float,
        arg2: bool,
        arg3: transforms.Interpolation,
        arg4: Sequence[Sequence[float]],
        /,
    ) -> transforms.Step: ...
    @staticmethod
    def random_rotation(
        arg0: Sequence[float] | None,
        arg1: Sequence[float],
        arg2: bool,
        arg3: transforms.Interpolation,
        arg4: Sequence[Sequence[float]],
        /,
    ) -> transforms.Step: ...
    @staticmethod
    def affine(
        arg0: Sequence[float] | None,
        arg1: float,
        arg2: Sequence[float],
        arg3: float,
        arg4: Sequence[float],
        arg5: transforms.Interpolation,
        arg6: Sequence[Sequence[float]],
        /,
    ) -> transforms.Step: ...
    @staticmethod
    def random_affine(
        arg0: Sequence[float] | None,
        arg1: Sequence[Sequence[float]],
        arg2: transforms.Interpolation,
        arg3: Sequence[Sequence[float]],
        /,
    ) -> transforms.Step: ...
    @staticmethod
    def perspective_coefficients(
        arg0: Sequence[Sequence[float]], arg1: Sequence[Sequence[float]], /
    ) -> list[float]: ...
    @staticmethod
    def perspective(
        arg0: Sequence[float], arg1: transforms.Interpolation, arg2: Sequence[Sequence[float]], /
    ) -> transforms.Step: ...
    @staticmethod
    def random_perspective(
        arg0: float, arg1: float, arg2: transforms.Interpolation, arg3: Sequence[Sequence[float]], /
    ) -> transforms.Step: ...
    @staticmethod
    def random_iou_crop(
        arg0: Sequence[float], arg1: Sequence[float], arg2: Sequence[float], arg3: int, /
    ) -> transforms.Step: ...
    @staticmethod
    def convert_boxes(arg0: str, arg1: bool, /) -> transforms.Step: ...
    @staticmethod
    def clamp_boxes(arg: str, /) -> transforms.Step: ...
    @staticmethod
    def to_tensor() -> transforms.Step: ...
    @staticmethod
    def pil_to_tensor() -> transforms.Step: ...
    @staticmethod
    def to_image() -> transforms.Step: ...
    @staticmethod
    def to_pure_tensor() -> transforms.Step: ...
    @staticmethod
    def to_dtype(arg0: str, arg1: bool, /) -> transforms.Step: ...
    @staticmethod
    def cast_targets(arg: str, /) -> transforms.Step: ...
    @staticmethod
    def normalize(arg0: Sequence[float], arg1: Sequence[float], /) -> transforms.Step: ...
    @staticmethod
    def color_jitter(
        arg0: Sequence[float] | None,
        arg1: Sequence[float] | None,
        arg2: Sequence[float] | None,
        arg3: Sequence[float] | None,
        /,
    ) -> transforms.Step: ...
    @staticmethod
    def random_photometric_distort(
        arg0: Sequence[float],
        arg1: Sequence[float],
        arg2: Sequence[float],
        arg3: Sequence[float],
        arg4: float,
        /,
    ) -> transforms.Step: ...
    @staticmethod
    def grayscale(arg: int, /) -> transforms.Step: ...
    @staticmethod
    def random_grayscale(arg: float, /) -> transforms.Step: ...
    @staticmethod
    def to_rgb() -> transforms.Step: ...
    @staticmethod
    def random_channel_permutation() -> transforms.Step: ...
    @staticmethod
    def random_invert(arg: float, /) -> transforms.Step: ...
    @staticmethod
    def random_posterize(arg0: int, arg1: float, /) -> transforms.Step: ...
    @staticmethod
    def random_solarize(arg0: float, arg1: float, /) -> transforms.Step: ...
    @staticmethod
    def random_autocontrast(arg: float, /) -> transforms.Step: ...
    @staticmethod
    def random_equalize(arg: float, /) -> transforms.Step: ...
    @staticmethod
    def random_adjust_sharpness(arg0: float, arg1: float, /) -> transforms.Step: ...
    @staticmethod
    def random_gaussian_blur(arg0: Sequence[int], arg1: Sequence[float], /) -> transforms.Step: ...
    @staticmethod
    def gaussian_noise(arg0: float, arg1: float, arg2: bool, /) -> transforms.Step: ...
    @staticmethod
    def random_erasing(
        arg0: float, arg1: Sequence[float], arg2: Sequence[float], arg3: Sequence[float], /
    ) -> transforms.Step: ...

    class Adjustment(enum.Enum):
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

    @staticmethod
    def adjust_images(arg0: str, arg1: transforms.Adjustment, arg2: float, /) -> transforms.Step: ...
    @staticmethod
    def permute_images(arg: Sequence[int], /) -> transforms.Step: ...
    @staticmethod
    def blur_images(arg0: Sequence[int], arg1: float, arg2: float, /) -> transforms.Step: ...
    @staticmethod
    def erase_images(arg0: Sequence[int], arg1: Sequence[float], /) -> transforms.Step: ...

    class Selector:
        @staticmethod
        def all_or_none(arg0: int, arg1: float, /) -> transforms.Selector: ...
        @staticmethod
        def one(arg0: int, arg1: Sequence[float], /) -> transforms.Selector: ...
        @staticmethod
        def shuffled(arg: int, /) -> transforms.Selector: ...
        def over(self, arg: Sequence[transforms.Step], /) -> transforms.Step: ...
        def pick(self, arg0: int, arg1: int, arg2: transforms.Trace | None, /) -> tuple[list[int], int]:
            """The members to run, and the position at which their draws start."""

    class Mixing:
        @staticmethod
        def check(arg0: str, arg1: float, /) -> None: ...
        @staticmethod
        def draw(
            arg0: float, arg1: Sequence[int] | None, arg2: int, arg3: int, arg4: transforms.Trace | None, /
        ) -> transforms.Mixing:
            """CutMix's draw for images of `size`, or else MixUp's."""

        @property
        def weight(self) -> float: ...
        @property
        def box(self) -> list[int] | None: ...
        def apply(self, arg: Batch, /) -> Batch: ...

    class AutoAugmentPolicy(enum.Enum):
        imagenet = 0

        cifar10 = 1

        svhn = 2

    class PolicyForm:
        def __init__(self, arg0: int, arg1: Sequence[Sequence[float]], /) -> None: ...

    @staticmethod
    def rand_augment(arg0: int, arg1: int, arg2: int, arg3: transforms.PolicyForm, /) -> transforms.Step: ...
    @staticmethod
    def trivial_augment_wide(arg0: int, arg1: transforms.PolicyForm, /) -> transforms.Step: ...
    @staticmethod
    def auto_augment(
        arg0: transforms.AutoAugmentPolicy, arg1: transforms.PolicyForm, /
    ) -> transforms.Step: ...

class cv:
    """The steps of which `compat.cvcuda` makes its operators."""

    @staticmethod
    def scale_and_shift(
        arg0: Node, arg1: Sequence[float], arg2: Sequence[float], arg3: str, arg4: int, /
    ) -> Node: ...
    @staticmethod
    def combine_channels(arg0: Node, arg1: Sequence[Sequence[float]], arg2: str, /) -> Node: ...
    @staticmethod
    def scale(arg0: Node, arg1: Sequence[int], arg2: int, /) -> Node: ...
    @staticmethod
    def scale_random_part(
        arg0: Node,
        arg1: Sequence[int],
        arg2: int,
        arg3: Sequence[float],
        arg4: Sequence[float],
        arg5: int,
        arg6: int,
        /,
    ) -> Node: ...
    @staticmethod
    def resize_crop_convert(
        arg0: Node,
        arg1: Sequence[int],
        arg2: int,
        arg3: Sequence[int],
        arg4: bool,
        arg5: float,
        arg6: float,
        arg7: str,
        arg8: bool,
        /,
    ) -> Node: ...
    @staticmethod
    def scale_in_passes(
        arg0: Node,
        arg1: Sequence[float],
        arg2: Sequence[int],
        arg3: int,
        arg4: int,
        arg5: bool,
        arg6: bool,
        arg7: str,
        /,
    ) -> Node: ...
    @staticmethod
    def scale_vertically(
        arg0: Node, arg1: float, arg2: float, arg3: int, arg4: int, arg5: int, arg6: bool, arg7: str, /
    ) -> Node: ...
    @staticmethod
    def resize_across_first(arg0: Node, arg1: Sequence[int], arg2: int, /) -> Node: ...
    @staticmethod
    def crop_padded(arg0: Node, arg1: Sequence[int], arg2: int, arg3: Sequence[float], /) -> Node: ...
    @staticmethod
    def turn(arg0: Node, arg1: float, arg2: float, arg3: float, arg4: int, /) -> Node: ...
    @staticmethod
    def project(
        arg0: Node,
        arg1: Sequence[int],
        arg2: Sequence[float],
        arg3: bool,
        arg4: int,
        arg5: int,
        arg6: Sequence[float],
        /,
    ) -> Node: ...
    @staticmethod
    def remap(
        arg0: Node,
        arg1: Node,
        arg2: Sequence[int],
        arg3: int,
        arg4: int,
        arg5: Sequence[float],
        arg6: int,
        arg7: int,
        arg8: bool,
        /,
    ) -> Node: ...
    @staticmethod
    def copy(to: Tensor, source: Tensor, stream: object | None) -> None: ...
    @staticmethod
    def convert_yuv(
        to: Tensor,
        source: Tensor,
        to_yuv: bool,
        layout: int,
        black: int,
        weights: Sequence[int],
        averages: bool,
        stream: object | None,
    ) -> bool: ...
    @staticmethod
    def equalise(
        to: Tensor, source: Tensor, across: int, down: int, limit: int, stream: object | None
    ) -> bool: ...
    @staticmethod
    def distort(to: Tensor, source: Tensor, qualities: Sequence[int], stream: object | None) -> bool: ...
    @staticmethod
    def filter_jointly(
        to: Tensor,
        source: Tensor,
        guide: Tensor,
        weights: Sequence[tuple[int, float, float]],
        border: int,
        stream: object | None,
    ) -> bool: ...
    @staticmethod
    def count_levels(counts: Tensor, images: Tensor, masks: Tensor | None, stream: object | None) -> None: ...
    @staticmethod
    def find_extremes(
        least: tuple[Tensor, Tensor, Tensor] | None,
        greatest: tuple[Tensor, Tensor, Tensor] | None,
        images: Sequence[Tensor],
        stream: object | None,
    ) -> None: ...
    @staticmethod
    def new_extremes(
        least: bool, greatest: bool, images: Sequence[Tensor], room: int, stream: object | None
    ) -> list[Tensor]: ...
    @staticmethod
    def suppress(
        kept: Tensor,
        boxes: Tensor,
        scores: Tensor,
        least_score: float,
        most_overlap: float,
        stream: object | None,
    ) -> None: ...
    @staticmethod
    def mark_boxes(
        images: Tensor, source: Tensor, boxes: bytes, marking: int, stream: object | None
    ) -> None: ...

__version__: str
built_with_cuda: bool
modes: tuple[str, ...]
chosen_settings: dict[str, int]
