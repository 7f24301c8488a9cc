"""Files of every kind that Pillow opens, including those that it cannot write."""

import struct
import zlib

import numpy as np
from support import encode, noise_photo

SIZE = (37, 29)
ADAM7 = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)]
DEPTHS = {0: (1, 2, 4, 8, 16), 2: (8, 16), 3: (1, 2, 4, 8), 4: (8, 16), 6: (8, 16)}


def chunk(kind, body=b""):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def png(colour=2, depth=8, interlaced=False, transparent=False, before=b"", after=b"", palette=True):
    """Random samples. A palette lacks its last entry."""
    rng = np.random.default_rng(colour * 100 + depth)
    samples = rng.integers(0, 2**depth, (*SIZE[::-1], {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}[colour]))
    samples[::2] %= 300  # so that not all of 16-bit grey clips
    rows = b""
    for x, y, across, down in ADAM7 if interlaced else [(0, 0, 1, 1)]:
        for row in samples[y::down, x::across]:
            bits = row.reshape(-1, 1) >> np.arange(depth)[::-1] & 1
            rows += b"\0" + np.packbits(bits).tobytes()
    head = chunk(b"IHDR", struct.pack(">2I5B", *SIZE, depth, colour, 0, 0, interlaced))
    if colour == 3 and palette:
        head += chunk(b"PLTE", rng.bytes(3 * (2**depth - 1)))
    if transparent:
        alphas = b"\0" if interlaced else rng.bytes(2 ** min(depth, 8) // 2)
        head += chunk(b"tRNS", alphas if colour == 3 else samples[0, 0].astype(">u2").tobytes())
    packed = zlib.compress(rows)
    data = chunk(b"IDAT", packed[:50]) + chunk(b"IDAT", packed[50:])
    return b"\x89PNG\r\n\x1a\n" + head + before + data + after + chunk(b"IEND")


def flipped(data, index):
    changed = bytearray(data)
    changed[index] ^= 0x55
    return bytes(changed)


def without_segments(data, marker):
    while (start := data.find(marker, 0, data.index(b"\xff\xda"))) >= 0:
        data = data[:start] + data[start + 2 + int.from_bytes(data[start + 2 : start + 4], "big") :]
    return data


def missing_scans(seed=0):
    data = encode(noise_photo(*SIZE, seed), progressive=True)
    return b"\xff\xda".join(data.split(b"\xff\xda")[:3]) + b"\xff\xd9"


def lazy_files():
    """What our own decoders take."""
    files = {
        f"png {colour} {depth} {interlaced} {transparent}": png(colour, depth, interlaced, transparent)
        for colour, depths in DEPTHS.items()
        for depth in depths
        for interlaced in (False, True)
        for transparent in ((False, True) if colour < 4 else (False,))
    }
    for mode in ("RGB", "RGBA"):
        photo = noise_photo(*SIZE, mode=mode)
        files[f"filtered png {mode}"] = encode(photo, "PNG")
        files[f"lossy webp {mode}"] = encode(photo, "WEBP")
        files[f"lossless webp {mode}"] = encode(photo, "WEBP", lossless=True)
    photo, cmyk = noise_photo(*SIZE), encode(noise_photo(*SIZE, mode="CMYK"))
    transform = cmyk.index(b"Adobe") + 11
    return files | {
        "cmyk": cmyk,
        "ycck": cmyk[:transform] + b"\2" + cmyk[transform + 1 :],
        "rgb-coded": encode(photo, keep_rgb=True),
        "progressive": encode(photo, progressive=True),
        "no DHT": without_segments(encode(photo), b"\xff\xc4"),
        "mpo": encode(photo, "MPO", save_all=True, append_images=[noise_photo(*SIZE, 1)]),
    }


def files_for_pillow():
    """What Pillow reads and our decoders refuse, at once or when pixels are made."""
    photo = noise_photo(*SIZE)
    frames = {"save_all": True, "append_images": [noise_photo(*SIZE, 1)]}
    return {format: encode(photo, format) for format in ("TIFF", "BMP", "GIF", "PPM")} | {
        "apng": encode(photo, "PNG", **frames),
        "animated webp": encode(photo, "WEBP", **frames),
        "transparent gif": encode(photo.quantize(9), "GIF", transparency=2),
        "no IEND": png()[:-12],
        "no PLTE": png(3, palette=False),
        "bad IDAT checksum": flipped(png(), -13),
        "bad IDAT checksum, palette": flipped(png(3, 4), -13),
        "bad IDAT checksum, 16-bit grey": flipped(png(0, 16), -13),
        "missing scans": missing_scans(),
    }


def truncated_files():
    photo = noise_photo(120, 160)
    whole = {format: encode(photo, format) for format in ("JPEG", "PNG", "WEBP", "BMP", "GIF")}
    whole["progressive"] = encode(photo, progressive=True)
    return {f"truncated {name}": data[: len(data) * 3 // 4] for name, data in whole.items()}


def bad_files():
    return truncated_files() | {
        "empty": b"",
        "bad IHDR checksum": flipped(png(), 30),
        "bad zlib header": flipped(png(), 41),
        "short gAMA": png(before=chunk(b"gAMA", b"\0")),
    }
