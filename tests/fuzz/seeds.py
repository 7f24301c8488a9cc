"""Writes the fuzzers' first inputs into the folder given, FOLDER-deflate and FOLDER-video."""

import io
import itertools
import struct
import sys
import tarfile
from pathlib import Path

from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[1] / "python" / "helpers"))
from chunk_mutations import split
from png_files import broken_streams, deflated, odd_streams, random_rows
from scan_scripts import progressive_files
from support import encode, noise_photo

photo = noise_photo(41, 35)
exif = Image.Exif()
exif[0x0112] = 6
tagged = {"exif": exif.tobytes(), "xmp": b'<x tiff:Orientation="3"/>'}
files = [
    *(encode(photo, subsampling=n, optimize=n == 1, quality=100 - 30 * n) for n in range(3)),
    *(encode(photo, restart_marker_blocks=n, optimize=True) for n in (1, 4)),
    encode(photo, keep_rgb=True, subsampling=0),
    *progressive_files(41, 35),
    encode(photo, xmp=tagged["xmp"]),
    *(encode(photo.convert(mode), **tagged) for mode in ("L", "CMYK")),
    encode(Image.new("RGB", (300, 200), "teal"), optimize=True),
]
tiny = photo.resize((5, 4))
files += [encode(tiny.convert(mode), "PNG", exif=tagged["exif"]) for mode in ("1", "L", "P", "RGBA", "I;16")]
files += [encode(tiny.convert("P"), "PNG", transparency=1), encode(tiny, "WEBP")]
files += [encode(tiny, "WEBP", lossless=True), encode(noise_photo(5, 4, mode="RGBA"), "WEBP", **tagged)]
for format in tarfile.PAX_FORMAT, tarfile.GNU_FORMAT:
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w", format=format) as tar:
        first, link = tarfile.TarInfo("a" * 101), tarfile.TarInfo("b")
        first.size, link.type, link.linkname = 3, tarfile.LNKTYPE, first.name
        tar.addfile(first, io.BytesIO(b"abc"))
        tar.addfile(link)
    files.append(archive.getvalue()[:4096])

crafted = (odd_streams() | broken_streams()).values()
streams = [b"".join(body for kind, body in split(data) if kind == b"IDAT") for data in crafted]
streams += [deflated(random_rows((30, 20), spread=9), level, memory=1) for level in (0, 1, 9)]
streams.append(deflated(random_rows((30, 9)) * 900))


def with_lengths(units, size):
    return b"".join(len(unit).to_bytes(size, "big") + unit for unit in units)


def videos(number, codec, record, packets):
    """A stream with lengths and with start codes, each in both forms that video.cpp takes."""
    for extradata, framed in (
        (record, [with_lengths(units, 4) for units in packets]),
        (b"", [b"".join(b"\0\0\1" + unit for unit in units) for units in packets]),
    ):
        yield bytes([number]) + with_lengths([extradata, *framed], 1)
        header = struct.pack("<32s32s2i20x2i8x", codec, b"yuv420p", 2, 2, len(framed), len(extradata))
        ends = itertools.accumulate(map(len, framed), initial=len(header) + 8 * len(framed) + len(extradata))
        yield header + struct.pack(f"<{len(framed)}Q", *[*ends][1:]) + extradata + b"".join(framed)


# A record of parameter sets, then a key frame, a frame that others need, and two that none does.
avc = b"\1d\0\n\xff\xe1\0\2gs\1\0\2hp", [[b"\6\6\1\x80", b"e" * 140], [b"Ab"], [b"\tc", b"\1d"], [b"\1e"]]
hevc = b"\1" * 21 + b"\3\1 \0\1\0\2@v", [[b"F\1", b"*\1a"], [b"\x12\1b"], [b"\0\2c"], [b"\0\1d"]]

for name, seeds in {
    "": files,
    "-deflate": [stream[2:-4] for stream in streams],
    "-video": [*videos(0, b"h264", *avc), *videos(1, b"hevc", *hevc)],
}.items():
    folder = Path(sys.argv[1] + name)
    folder.mkdir(parents=True, exist_ok=True)
    for index, data in enumerate(seeds):
        (folder / f"{index:02}").write_bytes(data)
