"""nvImageCodec's decoder and encoder, against Pillow."""

import io

import numpy as np
import pytest
from cvcuda_support import Put
from format_files import missing_scans
from headrace.compat import cvcuda
from headrace.compat import nvimgcodec as nv
from numpy.testing import assert_array_equal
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
    def decoded(data, **params):
        return np.asarray(nv.Decoder(device).decode(data, params=nv.DecodeParams(**params)).cpu())

    exif = Image.Exif()
    exif[0x112] = 6
    for format in "JPEG", "PNG", "WEBP":
        data = encode(PHOTO, format, exif=exif)
        assert_array_equal(decoded(data), ImageOps.exif_transpose(Image.open(io.BytesIO(data))))
        assert_array_equal(decoded(data, apply_exif_orientation=False), pixels(data))
    for mode, format in ("L", "JPEG"), ("CMYK", "JPEG"), ("RGB", "JPEG"), ("RGBA", "PNG"):
        data = encode(PHOTO.convert(mode), format)
        for spec, wanted in (nv.ColorSpec.RGB, "RGB"), (nv.GRAY, "L"), (nv.ColorSpec.UNCHANGED, mode):
            assert_array_equal(decoded(data, color_spec=spec), pixels(data, wanted))
    assert_array_equal(decoded(JPEG, sample_format=nv.P_BGR), pixels(JPEG).transpose(2, 0, 1)[::-1])
    assert decoded(encode(Image.fromarray(np.uint16([[0, 32896, 65535]])), "PNG"))[0, :, 0].tolist() == [
        0,
        128,
        255,
    ]


def test_missing_attributes_say_so(device):
    decoder = nv.Decoder(device)
    owners = {"get_metadata": decoder, "tile_width": nv.CodeStream(JPEG), "capacity": decoder.decode(JPEG)}
    for name, owner in owners.items():
        assert not hasattr(owner, name)
        with pytest.raises(NotImplementedError, match=f"{name} is not supported"):
            getattr(owner, name)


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


def test_options_that_we_lack_raise():
    decoder, encoder, array = nv.Decoder("cpu"), nv.Encoder("cpu"), np.asarray(PHOTO)
    deep = encode(Image.new("I;16", (4, 4)), "PNG")
    for call in [
        lambda: nv.Region,
        lambda: nv.Decoder(backends=[1]),
        lambda: nv.Decoder(options=":fancy_upsampling=0"),
        lambda: decoder.decode(JPEG, params=nv.DecodeParams(color_spec=nv.SYCC)),
        lambda: decoder.decode(deep, params=nv.DecodeParams(allow_any_depth=True)),
        lambda: decoder.decode(JPEG, image=nv.as_image(array)),
        lambda: encoder.encode(array, "jpeg2k"),
        lambda: encoder.encode(array, "jpeg", params=nv.EncodeParams(nv.PSNR, 30)),
        lambda: encoder.encode(array, "jpeg", params=nv.EncodeParams(chroma_subsampling=nv.CSS_411)),
    ]:
        with pytest.raises(NotImplementedError, match="not supported"):
            call()
