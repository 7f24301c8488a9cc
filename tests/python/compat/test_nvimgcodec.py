"""nvImageCodec's decoder and encoder, against Pillow."""

import io
import pickle

import cv2
import numpy as np
import pytest
from cvcuda_support import Put
from format_files import missing_scans
from headrace.compat import cvcuda
from headrace.compat import nvimgcodec as nv
from numpy.testing import assert_allclose, assert_array_equal
from nvimgcodec_support import decoded, noise, on_host, opencv_file, through_opencv
from PIL import Image, ImageOps
from support import encode, failing_late, noise_photo

PHOTO = noise_photo(70, 50)
JPEG = encode(PHOTO)


def pixels(data, mode="RGB"):
    return np.atleast_3d(Image.open(io.BytesIO(data)).convert(mode))


def test_every_kind_of_source(device, tmp_path):
    path, decoder = tmp_path / "a.jpg", nv.Decoder(device_id=device)
    path.write_bytes(JPEG)
    sources = [JPEG, np.frombuffer(JPEG, np.uint8), path, str(path), nv.CodeStream(path), JPEG + bytes(99)]
    for image in [*decoder.decode(sources, cuda_stream=cvcuda.Stream()), decoder.read(path)]:
        assert (image.shape, image.strides, image.width, image.height) == ((50, 70, 3), (210, 3, 1), 70, 50)
        assert (image.dtype, image.device_id) == (np.uint8, decoder.device_id)
        assert hasattr(image, "__cuda_array_interface__") == (device != "cpu")
        assert_array_equal(np.from_dlpack(image.cpu()), pixels(JPEG))
    stream = nv.CodeStream(JPEG)
    assert (stream.width, stream.height, stream.num_channels, stream.codec_name) == (70, 50, 3, "jpeg")


def test_colours_and_orientation(device):
    exif = Image.Exif()
    exif[0x112] = 6
    for format in "JPEG", "PNG", "WEBP":
        data = encode(PHOTO, format, exif=exif)
        assert_array_equal(decoded(data, device), ImageOps.exif_transpose(Image.open(io.BytesIO(data))))
        assert_array_equal(decoded(data, device, apply_exif_orientation=False), pixels(data))
    for mode, format in ("L", "JPEG"), ("CMYK", "JPEG"), ("RGB", "JPEG"), ("RGBA", "PNG"):
        data = encode(PHOTO.convert(mode), format)
        for spec, wanted in (nv.ColorSpec.RGB, "RGB"), (nv.GRAY, "L"), (nv.ColorSpec.UNCHANGED, mode):
            if (mode, wanted) != ("RGB", "L"):
                assert_array_equal(decoded(data, device, color_spec=spec), pixels(data, wanted))
    assert_array_equal(decoded(JPEG, device, sample_format=nv.P_BGR), pixels(JPEG).transpose(2, 0, 1)[::-1])
    assert decoded(encode(Image.fromarray(np.uint16([[0, 32896, 65535]])), "PNG"))[0, :, 0].tolist() == [
        0,
        128,
        255,
    ]


def test_bad_files_warn_and_give_none(device, caplog, tmp_path):
    thumbnail = JPEG[:2] + b"\xff\xfe" + (len(JPEG) + 2).to_bytes(2, "big") + JPEG + JPEG[2:]
    whole = [JPEG, thumbnail, encode(PHOTO, progressive=True), encode(PHOTO, "PNG")]
    bad = [b"", b"no image", tmp_path / "absent.jpg", JPEG[:100], *(data[:-200] for data in whole)]
    counts = JPEG.index(b"\xff\xc4") + 5
    too_many_codes = (
        JPEG[:counts]
        + JPEG[counts + 2 : counts + 3]
        + JPEG[counts + 1 : counts + 2]
        + b"\0"
        + JPEG[counts + 3 :]
    )
    bad += [too_many_codes, *map(failing_late, whole[:3])]
    *failed, good = nv.Decoder(device).decode([*bad, thumbnail])
    assert failed == [None] * len(bad)
    assert [record.levelname for record in caplog.records] == ["WARNING"] * len(bad)
    assert [message.count("cannot decode") for message in caplog.messages] == [1] * len(bad)
    assert_array_equal(good.cpu(), pixels(JPEG))


def test_damage_that_pillow_forgives_gives_its_pixels(device):
    files = [missing_scans(), JPEG[:900] + b"\xff\xd3" + JPEG[900:], JPEG[:900] + JPEG[-2:]]
    for data, image in zip(files, nv.Decoder(device).decode(files), strict=True):
        assert_array_equal(image.cpu(), pixels(data))


def test_encoding(device, tmp_path):
    encoder, image = nv.Encoder(device), nv.as_image(Put(cvcuda, device).array(PHOTO))
    assert encoder.encode(image, "jpeg") == encode(PHOTO, quality=75, subsampling=0)
    params = nv.EncodeParams(nv.QUALITY, 90, chroma_subsampling=nv.CSS_420)
    params.jpeg_params.progressive = True
    assert encoder.encode([image, None], ".jpg", params=params) == [
        encode(PHOTO, quality=90, progressive=True),
        None,
    ]
    assert_array_equal(pixels(encoder.encode(image, "webp", params=nv.EncodeParams(nv.LOSSLESS))), PHOTO)
    names = [str(tmp_path / name) for name in ("a.png", "b.png")]
    planar = cvcuda.reformat(cvcuda.as_tensor(image, "HWC"), "NCHW")
    assert encoder.write(names, [np.asarray(PHOTO), planar]) == names
    for name in names:
        with Image.open(name, formats=["PNG"]) as written:
            assert_array_equal(written, PHOTO)


@pytest.mark.parametrize("options", [{}, {"subsampling": 0}, {"progressive": True}])
def test_grey_and_ycc_of_a_jpeg_are_its_own_planes(device, options):
    data = encode(Image.fromarray(noise(np.uint8, 3) // 128 * 255), **options)
    for spec, mode in (nv.GRAY, "L"), (nv.SYCC, "YCbCr"):
        planes = Image.open(io.BytesIO(data))
        planes.draft(mode, None)
        image = nv.Decoder(device).decode(data, params=nv.DecodeParams(color_spec=spec))
        assert_array_equal(on_host(image), np.atleast_3d(planes))
        assert (image.color_spec, image.sample_format) == (spec, nv.I_Y if mode == "L" else nv.I_YCC)


def test_other_colours_are_converted(device):
    png = encode(PHOTO, "PNG")
    assert_allclose(decoded(png, device, color_spec=nv.SYCC), np.int16(PHOTO.convert("YCbCr")), atol=1)
    assert_array_equal(decoded(png, device, color_spec=nv.CMYK), PHOTO.convert("CMYK"))
    assert_array_equal(decoded(png, device, sample_format=nv.I_RGBA), PHOTO.convert("RGBA"))
    grey = encode(PHOTO.convert("L"))
    assert_array_equal(
        decoded(grey, device, color_spec=nv.SYCC), np.dstack([pixels(grey, "L"), np.full((50, 70, 2), 128)])
    )
    with pytest.raises(ValueError, match="the colour specs are"):
        decoded(png, device, color_spec=nv.PALETTE)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_region_is_cut_before_the_image_is_turned(device, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    data = encode(PHOTO, exif=exif)
    expected = Image.new("RGB", (80, 20), (1, 2, 255))
    expected.paste(Image.open(io.BytesIO(data)), (3, -40))
    expected.info["exif"] = exif.tobytes()
    part = nv.CodeStream(data).get_sub_code_stream(region=nv.Region(40, -3, 60, 77, [1, 2, 300]))
    assert_array_equal(decoded(part, device), ImageOps.exif_transpose(expected))
    assert (part.width, part.height, part.view.region.start) == (70, 50, (40, -3))


def test_regions_and_their_limits(caplog):
    assert nv.Region((1, 2), (3, 4), 7) == nv.Region(
        start_y=1, start_x=2, end_y=3, end_x=4, out_of_bounds_sample=7
    )
    for bad in [((1, 2), (1, 4)), ((1, 2), (3,)), (0, 0, 1, 1, [0] * 6)]:
        with pytest.raises(RuntimeError, match="Region"):
            nv.Region(*bad)
    for data in JPEG, encode(PHOTO, "PNG"), encode(PHOTO, "TIFF"), encode(PHOTO, "JPEG2000"):
        stream = nv.CodeStream(data)
        outside = stream.get_sub_code_stream(nv.CodeStreamView(region=nv.Region(90, 90, 92, 93, 9)))
        assert_array_equal(decoded(outside.get_sub_code_stream(0)), np.full((2, 3, 3), 9))
        assert nv.Decoder("cpu").decode(stream.get_sub_code_stream(0, nv.Region(0, 0, 10**6, 10**6))) is None
        assert "max_pixels" in caplog.messages[-1]
        with pytest.raises(RuntimeError, match="a region already"):
            outside.get_sub_code_stream(region=nv.Region(0, 0, 1, 1))
        with pytest.raises(RuntimeError, match="out of range"):
            stream.get_sub_code_stream(1)


def test_decoding_into_an_array(device):
    decoder, put, deep = nv.Decoder(device), Put(cvcuda, device), noise(np.uint16, 3)
    any_depth = nv.DecodeParams(allow_any_depth=True)
    for data, expected in (JPEG, pixels(JPEG)), (opencv_file(deep, ".ppm"), deep):
        rows = expected.view(np.uint8).reshape(len(expected), -1)
        # Rows keep the array's pitch if they fit, and are packed if only their sum does.
        for shape in (60, 500), (500, 60):
            array = put.array(np.full(shape, 37, np.uint8))
            target = nv.as_image(array)
            assert decoder.decode(data, image=target, params=any_depth, cuda_stream=cvcuda.Stream()) is target
            assert_array_equal(on_host(target), expected)
            assert (target.size, target.capacity, target.dtype) == (expected.nbytes, 30000, expected.dtype)
            wanted = np.full(shape, 37, np.uint8)
            if shape == (60, 500):
                wanted[: len(rows), : rows.shape[1]] = rows
            else:
                wanted.reshape(-1)[: rows.size] = rows.ravel()
            assert_array_equal(np.asarray(array), wanted)
    arrays = [put.array(np.zeros(shape, np.uint8)) for shape in [(50, 70, 3), (50, 69, 3)]]
    with pytest.raises(ValueError, match="does not fit"):
        decoder.decode([JPEG, JPEG], images=nv.as_images(arrays))
    assert not np.asarray(arrays[0]).any()


def test_decoding_into_a_slice_or_an_earlier_image(device):
    decoder, canvas = nv.Decoder(device), np.zeros((60, 90, 3), np.uint8)
    decoder.decode(JPEG, image=nv.as_image(canvas[5:, 10:]))
    assert_array_equal(canvas, np.pad(pixels(JPEG), [(5, 5), (10, 10), (0, 0)]))
    image = decoder.decode(JPEG)
    view = cvcuda.as_tensor(image, "HWC")
    assert decoder.decode([encode(PHOTO, "PNG"), b"bad"], images=[image, image]) == [image, None]
    assert_array_equal(np.asarray(view.cuda()), PHOTO)
    for size in (9, 8), (100, 90):
        decoder.decode(encode(PHOTO.resize(size), "BMP"), image=image)
        assert_array_equal(on_host(image), PHOTO.resize(size))
        assert (image.device_id, image.capacity) == (decoder.device_id, 3 * max(3500, size[0] * size[1]))


def test_images_describe_and_export_themselves(device):
    array = noise(np.uint8, 3)
    image = nv.as_image(array)
    assert_array_equal(Image.fromarray(image), array)
    assert_array_equal(Image.fromarray(nv.Decoder(device).decode(JPEG).cpu()), pixels(JPEG))
    assert np.shares_memory(nv.from_dlpack(array.__dlpack__()), array)
    moved = nv.as_image(np.uint16(array), sample_format=nv.I_BGR, precision=12).cuda(device_id=device)
    assert (moved.sample_format, moved.color_spec, moved.precision) == (nv.I_BGR, nv.SRGB, 12)
    assert hasattr(moved, "__array_interface__") == (moved.cuda_stream is None) == (device == "cpu")
    assert_array_equal(on_host(nv.from_dlpack(image.cuda(device_id=device).to_dlpack())), array)
    planes = nv.as_image(array.transpose(2, 0, 1), sample_format=nv.P_RGB)
    assert (planes.width, planes.height, planes.num_channels) == (45, 37, 3)
    for options in {"sample_format": nv.I_RGBA}, {"precision": 9}:
        with pytest.raises(ValueError, match="as_image"):
            nv.as_image(array, **options)


def test_backends_and_options(device):
    with nv.Decoder(device, backends=[nv.Backend(nv.CPU_ONLY)], options=":fancy_upsampling=1") as decoder:
        assert decoder.decode(JPEG).buffer_kind == nv.STRIDED_HOST
    both = nv.Decoder(device, backends=[nv.Backend(nv.GPU_ONLY, 0.5), nv.CPU_ONLY], options="a_decoder:b=2")
    assert both.decode(JPEG).device_id == nv.Decoder(device).device_id
    with pytest.raises(ValueError, match="an option is 'fast'"):
        nv.Decoder(device, options="fast")


def test_a_code_stream_is_filled_in_place_and_is_bytes_like():
    stream, encoder = nv.CodeStream(20000, False), nv.Encoder("cpu")
    assert (stream.capacity, stream.pin_memory, stream.size) == (20000, False, 0)
    assert encoder.encode(np.asarray(PHOTO), "png", code_stream_s=stream) is stream
    first = stream.get_sub_code_stream(0)
    encoder.encode([np.asarray(PHOTO)], "bmp", code_stream_s=[stream])
    assert (first.codec_name, stream.codec_name, stream.capacity) == ("png", "bmp", 20000)
    assert (
        bytes(stream)
        == bytes(memoryview(stream))
        == pickle.loads(pickle.dumps(stream))
        == encode(PHOTO, "BMP")
    )
    with pytest.raises(ValueError, match="code_stream_s"):
        encoder.encode([np.asarray(PHOTO)] * 2, "png", code_stream_s=[stream])
    with pytest.raises(RuntimeError, match="not a readable image"):
        _ = nv.CodeStream(b"no image").width


def test_the_encoder_follows_an_images_colours(device):
    encoder, put, rgb = nv.Encoder(device), Put(cvcuda, device), np.asarray(PHOTO)
    for array, sample_format in [
        (rgb[..., ::-1], nv.I_BGR),
        (rgb.transpose(2, 0, 1), nv.P_RGB),
        (np.dstack([rgb, rgb[..., 0]]), nv.I_RGB),
    ]:
        for scale in np.uint8(1), np.uint16(257):
            image = nv.as_image(put.array(array * scale), sample_format=sample_format)
            assert_array_equal(through_opencv(encoder.encode(image, "pnm")), rgb * scale)
    planes = PHOTO.convert("YCbCr")
    ycc = nv.as_image(put.array(planes), color_spec=nv.SYCC)
    assert encoder.encode(ycc, "jpeg") == encode(planes, quality=75, subsampling=0)
    assert_allclose(pixels(encoder.encode(ycc, "png")), np.int16(planes.convert("RGB")), atol=1)
    assert_array_equal(
        through_opencv(encoder.encode(rgb, "png", params=nv.EncodeParams(color_spec=nv.GRAY))),
        np.atleast_3d(PHOTO.convert("L")),
    )


def test_options_of_png_and_jpeg():
    encoder, array = nv.Encoder("cpu"), np.asarray(PHOTO)
    for level in 0, 9:
        file = encoder.encode(array, "png", params=nv.EncodeParams(nv.LOSSLESS, level))
        assert file == encode(PHOTO, "PNG", compress_level=level)
    pytest.importorskip("imagecodecs")
    for name in "440", "411":
        chroma = nv.ChromaSubsampling[f"CSS_{name}"]
        file = encoder.encode(array, "jpeg", params=nv.EncodeParams(chroma_subsampling=chroma))
        factor = getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{name}")
        expected = opencv_file(
            array, ".jpg", cv2.IMWRITE_JPEG_SAMPLING_FACTOR, factor, cv2.IMWRITE_JPEG_QUALITY, 75
        )
        assert_array_equal(pixels(file), pixels(expected))
        assert file.chroma_subsampling == chroma


def test_what_a_codec_cannot_hold_warns_and_gives_none(caplog, tmp_path):
    encoder, array = nv.Encoder("cpu"), np.asarray(PHOTO)
    for image, codec, params, reason in [
        (np.uint16(array), "jpeg", None, "the type is uint16"),
        (array.astype(">u2"), "jpeg2k", None, ">u2"),
        (noise(np.uint8, 4), "jpeg", None, "the colours are RGBA"),
        (noise(np.uint8, 5), "png", None, "5 channels"),
        (np.zeros((1, 20000), np.uint8), "webp", None, "up to 16383"),
        (array, "jpeg", nv.EncodeParams(nv.PSNR, 30), "quality_type is PSNR"),
        (array, "jpeg", nv.EncodeParams(nv.QUALITY, 101), "1 to 100"),
        (array, "jpeg", nv.EncodeParams(chroma_subsampling=nv.CSS_410), "the chroma is 410"),
        (array, "png", nv.EncodeParams(tile_width=16, tile_height=16), "tiles are for"),
        (
            array[..., 0],
            "jpeg2k",
            nv.EncodeParams(jpeg2k_encode_params=nv.Jpeg2kEncodeParams(mct_mode=1)),
            "mct",
        ),
        (array, "gif", None, "must be one of"),
    ]:
        assert encoder.encode(image, codec, params=params) is None
        assert reason in caplog.messages[-1]
    names = [str(tmp_path / name) for name in ("a.jpg", "b.jpg")]
    assert encoder.write(names, [np.float32(array), array]) == [None, names[1]]
    assert [path.name for path in tmp_path.iterdir()] == ["b.jpg"]
    with pytest.raises(ValueError, match="must be one of"):
        encoder.write(tmp_path / "a.xyz", array)
