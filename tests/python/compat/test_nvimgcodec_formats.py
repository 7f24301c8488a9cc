"""nvImageCodec's formats at their full depth, against OpenCV, Pillow and the files' own arrays."""

import io
import json
import struct
import sys
import zlib

import cv2
import numpy as np
import pytest
from headrace.compat import nvimgcodec as nv
from headrace.compat.nvimgcodec._formats import _file
from numpy.testing import assert_allclose, assert_array_equal
from nvimgcodec_support import as_stored, decoded, noise, on_host, opencv_file, psnr, through_opencv
from PIL import Image, ImageOps
from support import encode, noise_photo

imagecodecs, tifffile = map(pytest.importorskip, ("imagecodecs", "tifffile"))

PHOTO = noise_photo(70, 50)
LOSSLESS = nv.EncodeParams(nv.LOSSLESS, 1)
KINDS = [
    *((".png", dtype, channels) for dtype in ("uint8", "uint16") for channels in (1, 3, 4)),
    *((".jp2", dtype, channels) for dtype in ("uint8", "uint16") for channels in (1, 3, 4)),
    *((".pnm", dtype, channels) for dtype in ("uint8", "uint16") for channels in (1, 3)),
    *((".bmp", "uint8", channels) for channels in (1, 3, 4)),
    *((".tiff", dtype, channels) for dtype in ("uint8", "uint16", "int16", "float32") for channels in (1, 3)),
    (".tiff", "uint16", 4),
    (".tiff", "int32", 1),
    (".tiff", "float64", 1),
]


def tiff(pixels, **options):
    tifffile.imwrite(file := io.BytesIO(), pixels, metadata=None, **options)
    return file.getvalue()


def region(data, top, left, bottom, right, fill=0):
    return nv.CodeStream(data).get_sub_code_stream(region=nv.Region(top, left, bottom, right, fill))


def test_every_depth_is_read_and_written(device):
    decoder, encoder = nv.Decoder(device), nv.Encoder(device)
    for suffix, dtype, channels in KINDS:
        pixels = noise(dtype, channels)
        options = {".jp2": (cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000), ".tiff": (259, 8)}.get(suffix, ())
        theirs = nv.CodeStream(opencv_file(pixels, suffix, *options))
        image = decoder.decode(theirs, params=nv.DecodeParams(color_spec=nv.UNCHANGED, allow_any_depth=True))
        assert_array_equal(on_host(image), through_opencv(theirs), strict=True, err_msg=suffix)
        assert (theirs.height, theirs.width, theirs.num_channels, theirs.dtype) == (*pixels.shape, dtype)
        assert theirs.precision == image.precision == 8 * pixels.itemsize
        assert image.device_id == decoder.device_id
        ours = encoder.encode(nv.as_image(pixels).cuda(device_id=device), suffix, params=LOSSLESS)
        assert_array_equal(through_opencv(ours), pixels, strict=True, err_msg=suffix)


def test_deep_values_are_scaled_to_bytes():
    for values, expected in [
        (np.uint16([0, 128, 129, 65535]), [0, 0, 1, 255]),
        (np.int16([-32768, 0, 32767]), [0, 128, 255]),
        (np.uint32([0, 2**30, 2**32 - 1]), [0, 64, 255]),
        (np.float32([-1, np.nan, 0.25, 2]), [0, 0, 64, 255]),
    ]:
        assert decoded(tiff(values[None]))[0].tolist() == [[level] * 3 for level in expected]
    white = np.full((40, 40, 3), 65535, np.uint16)
    for suffix in ".jp2", ".ppm", ".png", ".tiff":
        assert decoded(opencv_file(white, suffix)).min() == 255


def test_a_lower_precision_is_kept():
    twelve, five = noise(np.uint16, 3) >> 4, noise(np.uint8, 3) >> 3
    for data, pixels, bits in [
        (imagecodecs.jpeg2k_encode(twelve, bitspersample=12), twelve, 12),
        (imagecodecs.jpeg2k_encode(five, bitspersample=5), five, 5),
        (imagecodecs.jpeg8_encode(twelve, lossless=True, bitspersample=12), twelve, 12),
        (b"P6 45 37 4095\n" + twelve.astype(">u2").tobytes(), twelve, 12),
    ]:
        image = nv.Decoder("cpu").decode(data, params=nv.DecodeParams(allow_any_depth=True))
        assert_array_equal(image, pixels, strict=True)
        assert_array_equal(decoded(data), np.rint(pixels * (255 / (2**bits - 1))))
        for codec in "jpeg2k", "pnm":
            again = nv.Encoder("cpu").encode(image, codec, params=LOSSLESS)
            assert again.precision == image.precision == nv.CodeStream(data).precision == bits
            assert_array_equal(as_stored(again), pixels, strict=True)


def test_deep_pixels_take_every_change(device):
    rgba = noise(np.uint16, 4)
    data, deep = tiff(rgba, photometric="rgb", extrasamples=[2]), {"allow_any_depth": True}
    assert_array_equal(decoded(data, device, sample_format=nv.P_BGR, **deep), rgba.transpose(2, 0, 1)[2::-1])
    grey = cv2.cvtColor(rgba, cv2.COLOR_RGBA2GRAY).astype(int)
    assert_allclose(
        decoded(data, device, sample_format=nv.I_YA, **deep), np.dstack([grey, rgba[..., 3]]), atol=2
    )
    ycc = cv2.cvtColor(rgba[..., :3].copy(), cv2.COLOR_RGB2YCrCb)[..., [0, 2, 1]].astype(int)
    # OpenCV's factors have three digits.
    assert_allclose(decoded(data, device, color_spec=nv.SYCC, **deep), ycc, atol=24)
    padded = np.pad(rgba, [(2, 0), (0, 3), (0, 0)], constant_values=40000)
    assert_array_equal(as_stored(region(data, -2, 5, 9, 48, 40000), device), padded[:11, 5:])
    for orientation in range(2, 9):
        stored = Image.fromarray(rgba[..., 0].copy())
        stored.getexif()[0x112] = orientation
        turned = tiff(rgba[..., 0], extratags=[(0x112, "H", 1, orientation)])
        assert_array_equal(as_stored(turned, device)[..., 0], ImageOps.exif_transpose(stored))


@pytest.mark.parametrize("at", [33, -12])  # Before the pixels, and after.
def test_a_deep_png_is_turned_only_by_its_exif_chunk(at):
    def with_chunk(kind, body):
        chunk = struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        return file[:at] + chunk + file[at:]

    file, exif = opencv_file(pixels := noise(np.uint16, 3), ".png"), Image.Exif()
    exif[274] = 6
    assert_array_equal(as_stored(with_chunk(b"eXIf", exif.tobytes()[6:])), np.rot90(pixels, -1))
    assert_array_equal(as_stored(with_chunk(b"tEXt", b"Comment\0eXIf")), pixels)


def test_plain_and_packed_pnm():
    for data, expected in [
        (b"P1\n# two rows\n3 2\n011\n1 0 0", [[255, 0, 0], [0, 255, 255]]),
        (b"P4 3 2\n\x60\x80", [[255, 0, 0], [0, 255, 255]]),
        (b"P2 3 1 1000 0 200 # white\n1000", [[0, 51, 255]]),
        (b"P5 2 1 255\n\n ", [[10, 32]]),
    ]:
        assert decoded(data, color_spec=nv.GRAY)[..., 0].tolist() == expected


@pytest.mark.parametrize(
    "layout",
    [
        {"rowsperstrip": 5, "compression": "lzw", "predictor": True, "byteorder": ">"},
        {"tile": (16, 32), "compression": "zlib", "bigtiff": True},
        {"tile": (16, 16), "planarconfig": "separate"},
    ],
)
def test_regions_of_a_tiff(layout):
    pixels = noise(np.uint16, 6)
    stored = pixels.transpose(2, 0, 1) if "planarconfig" in layout else pixels
    data = tiff(stored, **{"photometric": "minisblack", "planarconfig": "contig"} | layout)
    assert_array_equal(as_stored(data), pixels)
    assert_array_equal(as_stored(region(data, 15, 31, 37, 44)), pixels[15:, 31:44])
    assert_array_equal(decoded(data, allow_any_depth=True), pixels[..., :3])
    stream, (height, width) = nv.CodeStream(data), layout.get("tile", (37, 45))
    assert (stream.tile_height, stream.tile_width, stream.num_tiles_x) == (height, width, -(-45 // width))


def test_a_large_tiff_is_read_only_where_it_is_needed(tmp_path, monkeypatch):
    pixels, path, reads = noise(np.uint8, 3, 64, 64), tmp_path / "slide.tif", []
    params = nv.EncodeParams(nv.LOSSLESS, tile_width=32, tile_height=16)
    nv.Encoder("cpu").write(path, pixels, params=params)
    assert_array_equal(Image.open(io.BytesIO(path.read_bytes())), pixels)
    read = _file.File.read
    monkeypatch.setattr(_file, "LARGE_FILE", 1000)
    monkeypatch.setattr(_file.File, "read", lambda file, at, size: reads.append(size) or read(file, at, size))
    assert_array_equal(decoded(region(path, 17, 33, 30, 60)), pixels[17:30, 33:60])
    assert [size for size in reads if size > 500] == [32 * 16 * 3]


@pytest.fixture(params=[True, False], ids=["with codecs", "without"])
def has_codecs(request, monkeypatch):
    if not request.param:
        monkeypatch.setitem(sys.modules, "imagecodecs", None)
    return request.param


def test_ordinary_files_have_pillows_pixels(has_codecs):
    exif = Image.Exif()
    exif[0x112] = 6
    files = [encode(PHOTO.convert(mode), "TIFF") for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "CMYK")]
    files += [encode(PHOTO.convert("YCbCr"), "TIFF", compression="jpeg"), encode(PHOTO, "TIFF", exif=exif)]
    files += [encode(PHOTO.convert("1"), "TIFF", compression="group4", tiffinfo={262: 0})]
    files += [encode(PHOTO.convert(mode), "JPEG2000") for mode in ("L", "LA", "RGB", "RGBA", "CMYK")]
    files += [encode(PHOTO.convert(mode), "BMP") for mode in ("1", "P")] + [encode(PHOTO, "GIF")]
    for data in files:
        assert_array_equal(decoded(data), Image.open(io.BytesIO(data)).convert("RGB"))
    pages = encode(PHOTO, "TIFF", save_all=True, append_images=[PHOTO.rotate(180)])
    assert_array_equal(decoded(nv.CodeStream(pages).get_sub_code_stream(1)), PHOTO.rotate(180))


def test_without_the_extra_no_bits_are_dropped(monkeypatch):
    monkeypatch.setitem(sys.modules, "imagecodecs", None)
    for suffix in ".png", ".tiff", ".jp2":
        with pytest.raises(ImportError, match=r"headrace\[codecs\]"):
            as_stored(opencv_file(noise(np.uint16, 3), suffix))
        grey = opencv_file(noise(np.uint16, 1), suffix)
        assert_array_equal(as_stored(grey), through_opencv(grey), strict=True)


def test_pages_and_their_directories():
    pages, file = [noise(np.uint8, 3, 20 + index, 30) for index in range(4)], io.BytesIO()
    with tifffile.TiffWriter(file, bigtiff=True) as writer:
        writer.write(pages[0], subifds=1, metadata=None)
        for page in pages[1:]:
            writer.write(page, metadata=None)
    stream = nv.CodeStream(file.getvalue())
    assert (stream.num_images, stream.size, stream.view) == (3, len(file.getvalue()), None)
    parts = [stream.get_sub_code_stream(index) for index in range(3)]
    parts.insert(1, nv.CodeStream(file.getvalue(), stream.subifd_offsets[0]))
    for part, page, image in zip(parts, pages, nv.Decoder("cpu").decode(parts), strict=True):
        assert (part.num_images, part.height, part.size) == (1, len(page), page.nbytes)
        assert_array_equal(image, page)
    assert [part.next_ifd_offset for part in parts] == [parts[2].ifd_offset, None, parts[3].ifd_offset, None]
    window = stream.get_sub_code_stream(limit_images=2)
    assert (window.num_images, window.next_bitstream_offset) == (2, parts[3].ifd_offset)
    assert window.get_sub_code_stream(1).height == 22
    with pytest.raises(RuntimeError, match="past its end"):
        _ = nv.CodeStream(file.getvalue(), 10**9).width


def test_a_circle_of_directories_ends():
    data = bytearray(encode(PHOTO, "TIFF"))
    struct.pack_into("<I", data, 10 + 12 * data[8], 8)
    assert nv.CodeStream(data).num_images == 1


def test_metadata():
    keys = [1, 1, 0, 3, 1024, 0, 1, 2, 2049, 34737, 7, 0, 2057, 34736, 1, 0]
    tags = [
        (34735, "H", 16, keys),
        (34736, "d", 1, 6378137.0),
        (34737, "s", 0, "WGS 84|"),
        (33550, "d", 2, (1, 2)),
    ]
    options = {"description": "Aperio 1", "iccprofile": b"a profile", "resolution": ((3, 2), (3, 2))}
    data, decoder = tiff(noise(np.uint8, 3), extratags=tags, byteorder=">", **options), nv.Decoder("cpu")
    geo, slide, profile = decoder.get_metadata(data)
    assert json.loads(geo.buffer) == {
        "MODEL_PIXEL_SCALE": [1, 2],
        "GT_MODEL_TYPE": 2,
        "GEODETIC_CITATION": "WGS 84",
        "ELLIPSOID_SEMI_MAJOR_AXIS": 6378137,
    }
    assert (slide.kind, slide.value, profile.buffer) == (nv.MED_APERIO, "Aperio 1", b"a profile")
    values = [decoder.get_metadata(data, id=tag).value for tag in (256, 258, 270, 282)]
    assert values == [45, [8, 8, 8], "Aperio 1", (3, 2)]
    assert decoder.get_metadata(data, id=999) is None
    listed = decoder.get_metadata(data, kind=nv.TIFF_TAG_LIST).value
    assert listed == sorted(Image.open(io.BytesIO(data)).tag_v2)
    assert decoder.get_metadata(
        encode(PHOTO, icc_profile=b"a profile"), kind=nv.MetadataKind.ICC_PROFILE
    ) == [profile]


def test_regions_of_jpeg_2000_decode_only_their_tiles(has_codecs):
    grid = {"tile_size": (24, 20), "offset": (9, 5), "tile_offset": (2, 1), "num_resolutions": 3}
    data = encode(PHOTO, "JPEG2000", irreversible=True, plt=True, **grid)
    stream, whole = nv.CodeStream(data), np.asarray(Image.open(io.BytesIO(data)))
    assert (stream.tile_offset_x, stream.tile_offset_y, stream.num_tiles_x, stream.num_tiles_y) == (
        7,
        4,
        4,
        3,
    )
    for top, left, bottom, right in (0, 0, 50, 70), (0, 0, 16, 17), (16, 17, 37, 66), (40, 60, 50, 70):
        assert_array_equal(decoded(region(data, top, left, bottom, right)), whole[top:bottom, left:right])
    assert stream._page._tiles_under((20, 20, 30, 30))[1] == (17, 16, 41, 36)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16"])
@pytest.mark.parametrize("ht", [False, True])
def test_the_quality_of_jpeg_2000(device, dtype, ht):
    pixels, encoder, own = noise(dtype, 3, 96, 128), nv.Encoder(device), nv.Jpeg2kEncodeParams(ht=ht)
    step = 2 ** (8 * pixels.itemsize) / 32
    for kind, value, wanted in (nv.PSNR, 33, 33), (nv.QUANTIZATION_STEP, step, 41), (nv.QUALITY, 50, 37):
        file = encoder.encode(pixels, "jpeg2k", params=nv.EncodeParams(kind, value, jpeg2k_encode_params=own))
        assert psnr(pixels, imagecodecs.jpeg2k_decode(bytes(file))) == pytest.approx(wanted, abs=2.5)
    file = encoder.encode(pixels, "jpeg2k", params=nv.EncodeParams(nv.LOSSLESS, jpeg2k_encode_params=own))
    assert_array_equal(as_stored(file, device), pixels, strict=True)
    assert bool(file[bytes(file).index(b"\xff\x4f\xff\x51") + 6] & 0x40) == ht


def test_the_layout_of_jpeg_2000(caplog):
    encoder, pixels = nv.Encoder("cpu"), noise(np.uint8, 3, 96, 128)
    own = nv.Jpeg2kEncodeParams((32, 16), 3, nv.J2K, nv.CPRL, 1)
    file = bytes(
        encoder.encode(pixels, ".j2k", params=nv.EncodeParams(nv.SIZE_RATIO, 0.25, jpeg2k_encode_params=own))
    )
    assert len(file) == pytest.approx(pixels.size / 4, rel=0.05)
    # The order, the layers, the colour transform, the levels and the blocks' sides as powers of two, less 2.
    assert struct.unpack_from(">BHBBBB", file, file.index(b"\xff\x52") + 5) == (4, 1, 1, 2, 3, 2)
    params = nv.EncodeParams(nv.LOSSLESS, tile_width=48, tile_height=32)
    assert encoder.encode(noise(np.uint16, 1, 96, 128), "jpeg2k", params=params) is None
    assert "need ht" in caplog.text
    for params.jpeg2k_params.ht, image in (False, pixels), (True, noise(np.uint16, 3, 96, 128)):
        tiled = encoder.encode(image, "jpeg2k", params=params)
        assert (tiled.tile_width, tiled.tile_height, tiled.num_tiles_x) == (48, 32, 3)
        assert_array_equal(through_opencv(tiled), image)
    planes = encoder.encode(
        np.asarray(PHOTO), "jpeg2k", params=nv.EncodeParams(nv.LOSSLESS, color_spec=nv.SYCC)
    )
    assert planes.color_spec == nv.SYCC
    assert_allclose(as_stored(planes), np.int16(PHOTO.convert("YCbCr")), atol=1)
    assert_allclose(decoded(planes), np.int16(PHOTO), atol=1)


def test_damaged_files_give_none(caplog):
    deep, rng = noise(np.uint16, 3), np.random.default_rng(0)
    files = [opencv_file(deep, suffix) for suffix in (".png", ".jp2", ".ppm")]
    files += [
        tiff(deep, tile=(16, 16), compression="zlib"),
        imagecodecs.jpeg8_encode(deep >> 4, bitspersample=12),
    ]
    decoder, params = nv.Decoder("cpu"), nv.DecodeParams(allow_any_depth=True)
    cut = [data[:size] for data in files for size in (5, 20, 70, len(data) // 2)]
    huge = [
        b"P5 99999 99999 255\n",
        files[3].replace(struct.pack("<HHII", 256, 4, 1, 45), struct.pack("<HHII", 256, 4, 1, 2**31)),
    ]
    assert decoder.decode(cut + huge, params=params) == [None] * (len(cut) + 2)
    assert caplog.text.count("max_pixels") == 2
    for data in files * 20:
        changed = bytearray(data)
        changed[rng.integers(200)] = rng.integers(256)
        assert isinstance(decoder.decode(changed, params=params), nv.Image | None)


def with_numbers(data, at, layout, *numbers):
    return data[:at] + struct.pack(layout, *numbers) + data[at + struct.calcsize(layout) :]


def test_small_files_that_claim_much_are_refused_by_their_headers(caplog):
    def grid(data, side, tile):
        return with_numbers(data, data.index(b"\xff\x4f\xff\x51") + 8, ">6I", side, side, 0, 0, tile, tile)

    def with_small_blocks(data):
        return with_numbers(data, data.index(b"\xff\x52\0") + 10, "2B", 0, 0)

    grey = np.asarray(PHOTO)[..., 0]
    jpeg, jpeg2k, png = (tiff(grey, compression=name) for name in ("jpeg", "jpeg2000", "png"))
    header = b"IHDR" + struct.pack(">2I5B", 5000, 5000, 8, 0, 0, 0, 0)
    plain = tiff(grey)
    for data, reason in [
        (with_numbers(jpeg, jpeg.index(b"\xff\xc0") + 5, ">2H", 5000, 5000), "image of 5000x5000"),
        (grid(jpeg2k, 5000, 5000), "image of 5000x5000"),
        (with_numbers(png, png.index(b"IHDR"), ">17sI", header, zlib.crc32(header)), "image of 5000x5000"),
        (grid(jpeg2k, 100, 1), "cannot hold its 10000 tiles"),
        (grid(encode(PHOTO, "JPEG2000"), 100, 1), "cannot hold its 10000 tiles"),
        (with_small_blocks(grid(jpeg2k, 8000, 8000)), "code blocks, but the limit"),
        (with_small_blocks(grid(encode(PHOTO, "JPEG2000"), 4000, 4000)), "code blocks, but the limit"),
        (with_numbers(plain, plain.index(b"\x15\1\3\0") + 2, "<H2I", 4, 1, 70000), "70000 samples"),
        (b"P5" + b" " * (1 << 18) + b"1 1 255 x", "longer than"),
        ("/dev/zero", "not a readable image"),
    ]:
        caplog.clear()
        assert nv.Decoder("cpu").decode(data) is None
        assert reason in caplog.text
    for data in jpeg2k, png:
        assert_array_equal(as_stored(data)[..., 0], grey)
    params = nv.EncodeParams(tile_width=1 << 30, tile_height=1 << 30)
    assert nv.Encoder("cpu").encode(np.asarray(PHOTO), "tiff", params=params) is None
    assert "max_pixels" in caplog.text


def test_a_large_jpeg_2000_file_need_not_suit_pillow(tmp_path, monkeypatch):
    pixels, path = noise("uint8", 5), tmp_path / "bands.j2k"
    path.write_bytes(imagecodecs.jpeg2k_encode(pixels, level=0, codecformat="j2k", planar=False))
    monkeypatch.setattr(_file, "LARGE_FILE", 1000)
    assert_array_equal(as_stored(path), pixels)
