"""PNG equals Pillow on both routes. On a GPU the files are forced onto it, and must stay there."""

import zlib

import headrace as hr
import numpy as np
import pytest
import simulation
from checks import assert_computes_to, jpeg, limited, pillow
from format_files import DEPTHS, lazy_files
from headrace import _core
from headrace.compat.pil import Image as LazyImage
from PIL import Image
from png_files import END, broken_streams, deflated, fixed_block, odd_streams, one_row, packed, random_rows
from png_mutants import batch_of_mutants, verdicts_on
from routes import forced_to_gpu, routed
from support import encode, noise_photo

STRATEGIES = [zlib.Z_DEFAULT_STRATEGY, zlib.Z_FILTERED, zlib.Z_HUFFMAN_ONLY, zlib.Z_RLE, zlib.Z_FIXED]


def assert_decodes(files, device, view=lambda image: image, on_host=0):
    with forced_to_gpu() as counts:
        images = [view(hr.open(data)) for data in files.values()]
        assert_computes_to(images, [view(pillow(data)) for data in files.values()], device, files)
    if device != "cpu":
        assert (counts["png"], counts["host"]) == (len(files) - on_host, on_host)


def inner(image):
    return image.crop(
        (
            image.width // 3,
            image.height // 4,
            image.width - image.width // 5,
            image.height - image.height // 3,
        )
    )


def mask(width, height):
    return noise_photo(12, 8).resize((width, height), Image.Resampling.BICUBIC).quantize(19)


def test_every_colour_type_depth_and_filter(device):
    files = {
        (colour, depth, size): packed(deflated(random_rows(size, colour, depth, spread)), size, colour, depth)
        for colour, depths in DEPTHS.items()
        for depth in depths
        for size, spread in [((1, 1), 256), ((37, 35), 256), ((70, 9), 3)]
    }
    assert_decodes(files, device)
    assert_decodes(files, device, inner)


def test_palettes_transparency_and_interlacing(device):
    files = {name: data for name, data in lazy_files().items() if "png" in name}
    interlaced = sum(data[28] for data in files.values())
    assert_decodes(files, device, inner, on_host=interlaced)
    with forced_to_gpu():
        expected = [pillow(data).convert("RGBA") for data in files.values()]
        assert_computes_to(
            [hr.open(data).convert("RGBA") for data in files.values()], expected, device, files
        )


def test_every_level_and_strategy(device):
    photo = np.asarray(noise_photo(60, 50)).reshape(50, -1)
    rows = np.insert(photo // 32 * 32, 0, 4, axis=1).tobytes()
    options = [{"level": level, "strategy": strategy} for level in range(10) for strategy in STRATEGIES]
    options += [{"memory": 1}, {"window": 9}, {"flush_every": 181}]
    assert_decodes({str(given): packed(deflated(rows, **given), (60, 50), 2) for given in options}, device)


def test_files_of_opencv(device):
    cv2 = pytest.importorskip("cv2")
    pixels = np.asarray(noise_photo(90, 70, mode="RGBA"))
    arrays = [
        pixels,
        pixels[..., :3],
        pixels[..., 0],
        pixels.view(np.uint16)[..., 0],
        pixels * np.uint16(251),
    ]
    options = [
        [],
        [cv2.IMWRITE_PNG_COMPRESSION, 9],
        [cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_FIXED],
    ]
    files = [cv2.imencode(".png", array, given)[1] for array in arrays for given in options]
    files.append(cv2.imencode(".png", pixels[..., 0] // 128 * 255, [cv2.IMWRITE_PNG_BILEVEL, 1])[1])
    assert_decodes(dict(enumerate(map(bytes, files))), device)


def test_streams_of_many_blocks_tiles_and_bands(device):
    noise, tall = random_rows((300, 250)), random_rows((9, 2100), 2)
    files = {
        "photo": encode(noise_photo(260, 200), "PNG"),
        "mask": encode(mask(500, 300), "PNG"),
        "flat": encode(Image.new("RGB", (300, 200), "teal"), "PNG"),
        "stored": packed(deflated(noise, level=0), (300, 250)),
        "far matches": packed(deflated(noise[: 301 * 100] * 3, level=9), (300, 300)),
        "one long block": one_row(fixed_block(0, *noise, END), b"\0" + noise),
        "never in step": packed(deflated(random_rows((300, 150), spread=128)), (300, 150)),
        "tall": packed(deflated(tall), (9, 2100), 2, in_chunk=100),
    }
    assert_decodes(files, device)
    assert_decodes(files, device, lambda image: inner(image).transpose(Image.Transpose.ROTATE_90))


def test_streams_that_zlib_takes_but_never_writes(device):
    assert_decodes(odd_streams(), device)


def test_streams_that_zlib_refuses(device):
    good = encode(noise_photo(20, 10), "PNG")
    broken = broken_streams()
    for name, data in broken.items():
        with pytest.raises(OSError, match=r"broken|truncated|unrecognized|decoder error"):
            pillow(data).load()
        assert not _core.open_bytes(data).decodes(), name
    # The damage counts although it lies outside the crop.
    batch = hr.Batch([one for data in broken.values() for one in (data, good)]).crop((0, 0, 9, 1))
    with forced_to_gpu() as counts:
        tensors = hr.compute(batch, device=device, layout="HWC", on_error="zeros")
    for name, bad, neighbour in zip(broken, tensors[::2], tensors[1::2], strict=True):
        assert bad.failures, name
        assert not bad.numpy().any(), name
        assert np.array_equal(neighbour.numpy(), pillow(good).crop((0, 0, 9, 1))), name
    assert counts["png"] == (0 if device == "cpu" else len(broken))


def test_files_that_the_gpu_gives_up_have_pillows_pixels(device):
    rows = random_rows((40, 30))
    files = {
        "tiny blocks": packed(deflated(rows, flush_every=2), (40, 30)),
        "no checksum": packed(deflated(rows)[:-4], (40, 30)),
        "a row too many": packed(deflated(rows), (40, 29)),
        "a bomb": packed(deflated(rows + bytes(20_000_000)), (40, 30)),
    }
    assert_decodes(files, device, on_host=len(files))
    assert [name for name, data in files.items() if _core.open_bytes(data).decodes()] == ["tiny blocks"]


def test_a_given_up_file_that_is_mixed_with_others(device):
    files = [
        packed(deflated(random_rows((40, 31), 2)), (40, 30), 2, 8),
        encode(noise_photo(40, 30), "PNG"),
        jpeg(),
    ]

    def blends(images, blend):
        return [blend(images[n], images[n - 1], 0.3) for n in range(3)] + images

    with forced_to_gpu():
        assert_computes_to(
            blends([*map(hr.open, files)], LazyImage.blend),
            blends([*map(pillow, files)], Image.blend),
            device,
        )


def test_mutants_and_their_neighbours(device):
    verdicts = verdicts_on(batch_of_mutants(0), device)
    assert not [verdict for verdict in verdicts if verdict.startswith("wrong")]
    assert verdicts["neighbour equal"] == 25
    assert min(verdicts["mutant equal"], verdicts["mutant refused"]) > 10
    assert device == "cpu" or verdicts["kept by the GPU"] > 25


def test_parts_stay_within_the_scratch_limit(device):
    if device == "cpu":
        pytest.skip("the limit is for GPUs")
    files = {seed: encode(noise_photo(8, 8, seed).resize((150, 120), 0), "PNG") for seed in range(24)}
    # Its rows would not fit, so it stays on the host.
    files["large"] = encode(Image.new("RGB", (800, 600), "teal"), "PNG")
    hr.empty_cache(device)
    before = hr.memory_info(device).reserved
    with limited(scratch_bytes=1 << 20):
        assert_decodes(files, device, lambda image: image.crop((50, 50, 70, 70)), on_host=1)
    assert hr.memory_info(device).reserved - before <= 4 << 20


def test_the_route_is_chosen_by_cost(device):
    if device == "cpu":
        pytest.skip("the CPU has one route")
    small, photo = encode(noise_photo(32, 32), "PNG"), encode(noise_photo(120, 100), "PNG")
    thin = encode(Image.new("L", (1, 20_000)), "PNG")

    def routes(files):
        with limited(threads=2), routed(_core.Routing.BY_COST) as counts:
            assert_computes_to(hr.Batch(files, mode=None), [*map(pillow, files)], device)
        return counts

    assert routes([small]) == {"host": 1}
    assert routes([jpeg(), small, jpeg()]) == {"host": 1, "jpeg": 2}
    assert routes([photo] * 12 + [thin]) == {"png": 12, "host": 1}


def test_the_suite_of_png_files(device, shared_data):
    files = {}
    for path in sorted(shared_data.rglob("*.png")):
        try:
            pillow(data := path.read_bytes()).load()
        except (OSError, SyntaxError):
            continue
        if _core.open_bytes(data) is not None:
            files[path.name] = data
    assert len(files) > 150
    # One file has a wrong checksum that Pillow ignores.
    assert_decodes(files, device, on_host=sum(data[28] for data in files.values()) + 1)


def test_photos(device, photos):
    chosen = photos[:: 50 if device == "cpu" else 5]
    assert_decodes({path.name: encode(Image.open(path).convert("RGB"), "PNG") for path in chosen}, device)


def run_on_gpu(names):
    for name in names:
        globals()[name]("cuda:0")


@pytest.mark.parametrize("reverse", [False, True])
def test_on_the_simulated_gpu(reverse):
    names = [
        name
        for name, test in globals().items()
        if name.startswith("test_") and test.__code__.co_varnames[: test.__code__.co_argcount] == ("device",)
    ]
    if reverse:
        names = ["test_streams_of_many_blocks_tiles_and_bands", "test_streams_that_zlib_refuses"]
    simulation.run(run_on_gpu, names, execute=True, reverse=reverse)
