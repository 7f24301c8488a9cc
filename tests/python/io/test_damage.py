"""Damaged JPEG, PNG and WebP files give Pillow's pixels or its refusal, and leave their neighbours alone.

HEADRACE_TEST_MUTANTS sets how many there are, and HEADRACE_TEST_COMPARED about how many of those Pillow
decodes too. This does not import torch, so it can run under compute-sanitizer.
"""

import multiprocessing
import os
import zlib
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from random import Random

import headrace as hr
import numpy as np
import pytest
import simulation
from checks import assert_computes_to, jpeg, limited, pillow
from chunk_mutations import PNG_MUTATIONS, WEBP_MUTATIONS
from format_files import chunk, lazy_files, png
from headrace import _core
from mutations import MUTATIONS, segments
from PIL import Image
from support import encode, noise_photo

MUTANTS = int(os.environ.get("HEADRACE_TEST_MUTANTS", 480))
COMPARED = int(os.environ.get("HEADRACE_TEST_COMPARED", 4000))
IN_BATCH = 48
MOST_PIXELS = 4_000_000

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::PIL.Image.DecompressionBombWarning")


def generated():
    return [
        *(
            jpeg(150, 110, n, quality=(50, 85, 98)[n // 3], subsampling=n % 3, optimize=n % 2)
            for n in range(9)
        ),
        *(jpeg(150, 110, n, restart_marker_blocks=n, subsampling=n % 3) for n in (1, 5, 30)),
        jpeg(97, 61, mode="L"),
        jpeg(97, 61, mode="L", restart_marker_rows=1),
        jpeg(60, 50, mode="CMYK"),
        jpeg(60, 50, progressive=True),
        jpeg(90, 70, progressive=True, subsampling=0, restart_marker_rows=2),
        encode(noise_photo(400, 300), quality=97),  # several groups of pieces
        encode(Image.new("RGB", (300, 200), "teal"), optimize=True),
    ]


def real(photos):
    files = [path.read_bytes() for path in photos if path.stat().st_size < 300_000]
    files = [data for data in files if pillow(data).format == "JPEG"][:48]
    return files + [
        encode(pillow(data), restart_marker_blocks=1 + 9 * n) for n, data in enumerate(files[:12])
    ]


def pngs():
    text = chunk(b"zTXt", b"note\0\0" + zlib.compress(b"words " * 9))
    return [
        *(data for name, data in lazy_files().items() if "png" in name),
        *(
            encode(noise_photo(90, 70, mode=mode), "PNG", icc_profile=bytes(300))
            for mode in ("L", "RGB", "RGBA")
        ),
        png(before=text + chunk(b"gAMA", bytes(4)), after=text),
    ]


def webps():
    return [
        encode(noise_photo(70, 50, mode=mode), "WEBP", lossless=lossless, exif=exif)
        for mode in ("RGB", "RGBA")
        for lossless in (False, True)
        for exif in (b"", b"II*\0\x08\0\0\0\0\0")
    ] + [encode(noise_photo(70, 50).quantize(12).convert("RGB"), "WEBP", lossless=True)]


def mutant_of(data, index, random):
    """A damaged copy, and how it was damaged."""
    if not data.startswith(b"\xff"):
        mutate = random.choice(WEBP_MUTATIONS if data.startswith(b"RIFF") else PNG_MUTATIONS)
        return mutate(data, random), mutate.__name__
    mutate, mutant = MUTATIONS[index % len(MUTATIONS)], bytearray(data)
    mutate(mutant, segments(data)[-1][2], random)
    return bytes(mutant), mutate.__name__


def verdict(data, box, tensor):
    try:
        image = pillow(data)
        expected = image.convert("RGB") if image.width * image.height <= MOST_PIXELS else None
    except (OSError, SyntaxError, ValueError, IndexError, AssertionError, Image.DecompressionBombError):
        expected = None
    if tensor.failures:
        assert expected is None, f"Pillow opens it, but: {tensor.failures[0]}"
        assert not tensor.numpy().any()
        assert not is_vouched_for(data), "it is said to decode"
        return "refused"
    assert expected is not None, "Pillow refuses it"
    assert np.array_equal(tensor.numpy(), expected.crop(box)), "the pixels differ"
    return "equal"


def is_vouched_for(data):
    try:
        node = _core.open_bytes(data)
    except hr.DecodeError:
        return False
    return node is not None and node.decodes()


def try_batch(seed, originals, device):
    random = Random(seed)
    files, boxes, kinds = [], [], []
    for index in range(IN_BATCH):
        data, pixels = random.choice(originals)
        height, width, _ = pixels.shape
        if index % 12 == 6:
            files, boxes, kinds = [*files, data], [*boxes, (0, 0, width, height)], [*kinds, pixels]
        mutant, kind = mutant_of(data, index, random)
        (left, right), (top, bottom) = (sorted(random.sample(range(n + 1), 2)) for n in (width, height))
        files.append(mutant)
        boxes.append((left, top, right, bottom) if random.random() < 0.5 else (0, 0, width, height))
        kinds.append(kind)

    tensors = hr.compute(hr.Batch(files).crop(boxes), device=device, layout="HWC", on_error="zeros")
    verdicts = Counter()
    for index, (data, box, kind, tensor) in enumerate(zip(files, boxes, kinds, tensors, strict=True)):
        if isinstance(kind, np.ndarray):
            assert not tensor.failures
            assert np.array_equal(tensor.numpy(), kind), f"the good image {index} of batch {seed} changed"
        elif random.random() * MUTANTS < COMPARED:
            try:
                verdicts[verdict(data, box, tensor)] += 1
            except AssertionError as error:
                verdicts[f"wrong: batch {seed}, image {index}, {kind}: {str(error).splitlines()[0]}"] += 1
    return verdicts


def try_batches(seeds, files, device):
    originals = [(data, np.asarray(pillow(data).convert("RGB"))) for data in files]
    # A damaged header may give any size.
    with limited(max_pixels=MOST_PIXELS, threads=2), ThreadPoolExecutor(2) as threads:
        return sum(threads.map(lambda seed: try_batch(seed, originals, device), seeds), Counter())


@pytest.mark.parametrize("source", ["generated", "photos", "png", "webp"])
def test_mutants(source, device, request):
    makers = {"generated": generated, "png": pngs, "webp": webps}
    files = makers[source]() if source in makers else real(request.getfixturevalue("photos"))
    assert all(_core.open_bytes(data).looks_whole and is_vouched_for(data) for data in files)
    seeds, attempt = range(-(-MUTANTS // IN_BATCH)), partial(try_batches, files=files, device=device)
    if MUTANTS <= 5000:
        verdicts = attempt(seeds)
    else:  # Pillow has the last word on each refused file, and threads would queue for the GIL.
        count = min(hr.settings.threads, 12)
        with ProcessPoolExecutor(count, multiprocessing.get_context("spawn")) as processes:
            verdicts = sum(processes.map(attempt, [seeds[i::count] for i in range(count)]), Counter())
    print(f"{len(seeds) * IN_BATCH} mutants; of those compared: {dict(verdicts)}")
    assert not [text for text in verdicts if text.startswith("wrong")]
    assert verdicts["equal"] > verdicts.total() / (5 if source in ("png", "webp") else 2)
    assert verdicts["refused"] > 0


def with_quantisers(data, values):
    """The same file with one table of 16-bit quantisers for all components."""
    table = b"".join(bytes([0x10 + slot]) + np.array(values, ">u2").tobytes() for slot in (0, 1))
    at = segments(data)[-1][1] - 4
    return data[:at] + b"\xff\xdb" + (2 + len(table)).to_bytes(2, "big") + table + data[at:]


def test_blocks_that_overflow_have_pillows_pixels(device):
    rng = np.random.default_rng(0)
    noise = rng.integers(0, 256, (48, 64), dtype=np.uint8)
    stripes = np.repeat(noise[:6], 8, axis=0)  # Only the first row of each block has coefficients.
    originals = [encode(Image.fromarray(pixels), quality=100) for pixels in (noise, stripes)]
    originals += [jpeg(64, 48, quality=95, restart_marker_blocks=5), jpeg(64, 48, progressive=True)]
    originals += [encode(Image.fromarray(stripes), quality=100, progressive=True)]
    first_row = np.isin(np.arange(64), [0, 1, 5, 6, 14, 15, 27, 28])  # in zigzag order
    tables = [rng.integers(0, 2**bits, 64) for bits in (4, 5, 6, 7, 8, 10, 13, 16)]
    # These make products of zero from coefficients that are not.
    tables += [np.where(first_row, table, rest) for table in tables[3:] for rest in (0, 2**15)]
    files = [with_quantisers(data, table) for data in originals for table in tables]
    assert_computes_to(hr.Batch(files, None), [pillow(data) for data in files], device)


def test_blocks_that_overflow_on_the_simulated_gpu():
    simulation.run(test_blocks_that_overflow_have_pillows_pixels, "cuda:0", execute=True)
