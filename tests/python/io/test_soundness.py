"""Files that are whole to the libraries but not to Pillow, and what `looks_whole` and `decodes` say."""

import struct
import zlib

import format_files as files
import headrace as hr
import numpy as np
import PIL.PngImagePlugin
import pytest
from checks import assert_computes_to, jpeg, pillow
from chunk_mutations import with_rows
from headrace import _core
from support import cjpeg, encode, failing_late, noise_photo

TOO_LONG = zlib.compress(bytes(PIL.PngImagePlugin.MAX_TEXT_CHUNK + 999))


def with_segment(marker, body, **options):
    data = jpeg(**options)
    return data[:2] + bytes([0xFF, marker]) + (2 + len(body)).to_bytes(2, "big") + body + data[2:]


def large_arithmetic():
    return cjpeg(noise_photo(400, 300), "-arithmetic", "-quality", 100)


def visibly_bad():
    entries = struct.pack("<H" + "2HI4s" * 2, 2, 0x11A, 2, 2, b"7", 0x128, 3, 1, b"\2")
    nearly_too_long = files.chunk(b"zTXt", b"note\0\0" + zlib.compress(bytes(10**6)))
    baseline = jpeg()
    first_dc_symbol = baseline.index(b"\xff\xc4") + 21
    return {
        "cut JPEG": baseline[:-90],
        "cut JPEG with a thumbnail": with_segment(0xFE, baseline)[:-90],
        "cut progressive JPEG": jpeg(progressive=True)[:-90],
        "impossible DC symbol": files.flipped(baseline, first_dc_symbol),
        "short JFIF": with_segment(0xE0, b"JFIF\0"),
        "short Adobe": with_segment(0xEE, b"Adobe", progressive=True),
        "short ICC": with_segment(0xE2, b"ICC_PROFILE\0\1"),
        "short Photoshop": with_segment(0xED, b"Photoshop 3.0\x008BIM\4\4"),
        "text for a resolution": with_segment(0xE1, b"Exif\0\0II*\0\x08\0\0\0" + entries + bytes(4)),
        "wrong checksum": files.flipped(files.png(), 41),
        "long profile": files.png(before=files.chunk(b"iCCP", b"name\0\0" + TOO_LONG)),
        "long text": files.png(after=files.chunk(b"zTXt", b"note\0\0" + TOO_LONG)),
        "long international text": files.png(before=files.chunk(b"iTXt", b"note\0\1\0\0\0" + TOO_LONG)),
        "much text": files.png(before=nearly_too_long * 68),
        "reserved key": files.png(before=files.chunk(b"tEXt", b"bbox\0none")),
    }


def invisibly_bad():
    last_filter = -(1 + 3 * files.SIZE[0])
    return {
        "bad last row": with_rows(files.png(), lambda rows: files.flipped(rows, last_filter)),
        "half a last row": with_rows(files.png(), lambda rows: rows[:-50]),
        "bad table after the scan": failing_late(jpeg()),
        "large arithmetic with junk": large_arithmetic()[:-2] + b"junk" * 9 + b"\xff\xd9",
    }


def test_what_pillow_refuses_fails_whatever_the_crop(device):
    for name, data in (visibly_bad() | invisibly_bad()).items():
        with pytest.raises((OSError, ValueError, TypeError)):
            pillow(data).load()
        assert not _core.open_bytes(data).decodes(), name
        corner = hr.Batch([data]).crop((0, 0, 4, 4))
        assert hr.stack(corner, device=device, on_error="zeros").failures, name


def test_looks_whole():
    assert not [name for name, data in visibly_bad().items() if _core.open_bytes(data).looks_whole]
    good = [*files.lazy_files().values(), jpeg() + bytes(99), with_segment(0xFE, jpeg())]
    nodes = [_core.open_bytes(data) for data in good]
    nodes.append(_core.from_pixels(np.zeros((2, 2), np.uint8)))
    assert all(node.looks_whole for node in nodes)
    assert _core.each_decodes([*nodes, _core.stand_in("name", "reason")]) == [True] * len(nodes) + [False]


def test_a_file_that_only_we_decode_is_not_vouched_for():
    data = large_arithmetic()
    with pytest.raises(OSError, match="broken data stream"):
        pillow(data).load()
    assert not _core.open_bytes(data).decodes()
    assert not hr.stack(hr.Batch([data]), device="cpu", on_error="zeros").failures


def test_pillows_limit_on_text_can_be_raised(device, monkeypatch):
    monkeypatch.setattr(PIL.PngImagePlugin, "MAX_TEXT_CHUNK", 2**21)
    data = visibly_bad()["long text"]
    assert_computes_to(hr.Batch([data]), [pillow(data)], device)


def test_a_fill_byte_within_data_is_read_as_pillow_does(device):
    data = encode(noise_photo(400, 300), quality=98)
    stuffed = [at for at in range(2**16 - 2500, 2**16 + 500) if data[at : at + 2] == b"\xff\0"]
    damaged = [data[:at] + b"\xff" + data[at:] for at in stuffed[:8]]
    assert damaged
    assert_computes_to(hr.Batch(damaged), [pillow(one) for one in damaged], device)
