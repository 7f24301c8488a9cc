"""A file that is no image is not read whole, and lack of memory is not damage."""

import contextlib
import gzip
import io
import os
import subprocess
import sys
import threading

import headrace as hr
import numpy as np
import pytest
from checks import assert_same_image, limited, pillow
from headrace.compat import nvimgcodec
from PIL import Image
from support import encode, noise_photo
from versions import since

STARTS = [
    b"\0\0\0\x18ftypmp42",
    b"RIFF\0\0\0\x7fAVI ",
    b"\x89HDF\r\n\x1a\n",
    b"\0\0\1\xb3\x16\0\xf0",
    b"a,b\n1,2\n",
]


class Stream(io.RawIOBase):
    """Cannot seek, and gives a little at a time."""

    name = "stream"

    def __init__(self, file):
        self.file = file

    def readinto(self, buffer):
        return self.file.readinto(memoryview(buffer)[:1000])


def bytes_read():
    with open("/proc/self/io") as counters:
        return int(counters.readline().split()[1])


@pytest.mark.parametrize("start", STARTS)
def test_a_huge_file_that_is_no_image_is_refused_from_its_start(start, tmp_path):
    path = tmp_path / "film.jpg"
    path.write_bytes(start)
    os.truncate(path, 256 << 20)
    Image.init()
    before = bytes_read()
    with path.open("rb") as file, path.open("rb") as behind:
        for source, name in (path, str(path)), (file, str(path)), (Stream(behind), "stream"):
            with pytest.raises(hr.DecodeError) as caught:
                hr.open(source)
            assert caught.value.source == name
        failures = hr.stack(hr.Batch([str(path), file]), device="cpu", on_error="zeros").failures
    assert [failure.source for failure in failures] == [str(path)] * 2
    assert bytes_read() - before < 8 << 20


def test_a_device_without_an_end_is_refused_from_its_start():
    with pytest.raises(hr.DecodeError, match="not a readable image"):
        hr.open("/dev/zero")
    assert len(hr.stack(hr.Batch(["/dev/zero"]).resize((2, 2)), device="cpu", on_error="zeros").failures) == 1


@contextlib.contextmanager
def pipe(path, start, is_endless):
    def write():
        with contextlib.suppress(BrokenPipeError), open(path, "wb", buffering=0) as file:
            file.write(start)
            while is_endless:
                file.write(bytes(1 << 16))

    os.mkfifo(path)
    (writer := threading.Thread(target=write, daemon=True)).start()
    yield str(path)
    writer.join()


def through_file(open_source):
    def opened(path):
        with open(path, "rb") as file:
            return open_source(file)

    return opened


def stacked(path):
    return hr.stack(hr.Batch([path]), device="cpu", layout="NHWC").numpy()[0]


READERS = [hr.open, through_file(hr.open), stacked, nvimgcodec.CodeStream]


@pytest.mark.parametrize("format", ["JPEG", "BMP", "JPEG2000"])
@pytest.mark.parametrize("read", [*READERS, hr.open_video, through_file(hr.open_video)])
def test_an_endless_pipe_is_read_only_to_the_limit(read, format, tmp_path):
    with (
        limited(max_file_bytes=1 << 20),
        pipe(tmp_path / "endless", encode(noise_photo(9, 7), format), True) as path,
        pytest.raises(hr.DecodeError, match=r"endless.*settings\.max_file_bytes"),
    ):
        read(path)


@pytest.mark.parametrize("format", ["JPEG", "BMP"])
def test_the_limit_on_a_file_is_exact(format, tmp_path):
    data, path = encode(noise_photo(900, 700), format), tmp_path / "file"
    path.write_bytes(data)
    with limited(max_file_bytes=len(data)), pipe(tmp_path / "pipe", data, False) as piped:
        for source in str(path), piped, gzip.GzipFile(fileobj=io.BytesIO(gzip.compress(data))):
            assert np.array_equal(stacked(source), pillow(data))
    with limited(max_file_bytes=len(data) - 1):
        for read in READERS:
            with pytest.raises(hr.DecodeError, match="max_file_bytes"):
                read(str(path))
        with pytest.raises(hr.DecodeError, match="max_file_bytes"):
            hr.open(gzip.GzipFile(fileobj=io.BytesIO(gzip.compress(data))))


@pytest.mark.parametrize("format", ["TIFF", "BMP", "TGA", "PNG"])
def test_a_large_image_opens_from_any_source(format, tmp_path):
    options = {"TIFF": {"compression": "packbits"}, "PNG": {"compress_level": 0}}.get(format, {})
    photo = Image.fromarray(np.random.default_rng(0).integers(0, 256, (1200, 1300, 3), np.uint8))
    path, data = tmp_path / "large", encode(photo, format, **options)
    path.write_bytes(data)
    with path.open("rb") as file:
        for source in path, file, Stream(io.BytesIO(data)):
            assert hr.open(source).tobytes() == photo.tobytes()
    assert np.array_equal(hr.stack(hr.Batch([path]), device="cpu", layout="NHWC").numpy()[0], photo)


def test_a_source_may_have_nothing_but_read():
    data = encode(noise_photo(9, 7), "BMP")
    source = type("Source", (), {"read": lambda self: data})()
    assert_same_image(hr.open(source), pillow(data))


STARVED = """
import resource, sys
import headrace as hr, PIL.Image, PIL.ImageFile
from headrace import _core
from headrace._io import _pillow

def ours(data):
    assert _core.open_bytes(data).decodes()

def stacked(data):
    corner = hr.stack(hr.Batch([data]).crop((0, 0, 1, 1)), device="cpu", on_error="zeros")
    assert not corner.failures and corner.numpy().all(), corner.failures

def pillows(data):
    assert all(_pillow.decode(data, "").getpixel((0, 0)))

def forgiving(data):
    PIL.ImageFile.LOAD_TRUNCATED_IMAGES = True
    pillows(data)

PIL.Image.init()
hr.settings.threads = 1
files = {path: open(path, "rb").read() for path in sys.argv[1:]}
unlimited = resource.getrlimit(resource.RLIMIT_AS)
for decode in ours, stacked, pillows, forgiving:
    for path, data in files.items():
        for spare in range(1, 200, 2):
            used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (used + (spare << 20), unlimited[1]))
            try:
                decode(data)
                break
            except MemoryError:
                pass
            finally:
                resource.setrlimit(resource.RLIMIT_AS, unlimited)
        # Its markers show that this file is sound, which takes no memory.
        needs_none = decode is ours and path.endswith("rgb.jpg")
        assert (spare == 1) if needs_none else (1 < spare < 199), (decode, path, spare)
"""


@since("pillow", "12.2")
def test_lack_of_memory_is_not_damage(tmp_path):
    square = Image.new("RGBA", (1200, 1200), (90, 90, 90, 200))
    square.convert("RGB").save(tmp_path / "rgb.jpg", progressive=True, subsampling=0)
    Image.new("CMYK", square.size, (90, 90, 90, 200)).save(tmp_path / "cmyk.jpg", progressive=True)
    square.save(tmp_path / "lossless.webp", lossless=True, method=0)
    square.save(tmp_path / "lossy.webp", method=0)
    square.resize((10**6, 1)).save(tmp_path / "wide.png")
    # Freed memory goes back to the system, so that each attempt starts alike.
    env = os.environ | {"MALLOC_MMAP_THRESHOLD_": "65536"}
    subprocess.run([sys.executable, "-c", STARVED, *tmp_path.iterdir()], env=env, check=True)
