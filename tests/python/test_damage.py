"""Damaged JPEG files give Pillow's pixels or its refusal, and leave their neighbours alone.

HEADRACE_TEST_MUTANTS sets how many there are, and HEADRACE_TEST_COMPARED about how many of those Pillow
decodes too. This does not import torch, so it can run under compute-sanitizer.
"""

import ctypes
import multiprocessing
import os
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from random import Random

import headrace as hr
import numpy as np
import pytest
from checks import jpeg, limited, pillow
from mutations import MUTATIONS, segments
from PIL import Image
from simulation import FOLDER
from support import encode, noise_photo

MUTANTS = int(os.environ.get("HEADRACE_TEST_MUTANTS", 480))
COMPARED = int(os.environ.get("HEADRACE_TEST_COMPARED", 4000))
IN_BATCH = 48
MOST_PIXELS = 4_000_000
LIBRARY = FOLDER / "liboverflow.so"

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::PIL.Image.DecompressionBombWarning")


def overflows(data):
    """The pixels that libjpeg-turbo's 16-bit arithmetic may get wrong, judged by the file's coefficients."""
    mask = np.zeros(pillow(data).size[::-1], bool)
    address = ctypes.c_void_p(mask.ctypes.data)
    ctypes.CDLL(LIBRARY).mark_overflows(data, ctypes.c_size_t(len(data)), address)
    return Image.fromarray(mask)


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
        encode(noise_photo(400, 300), quality=97),  # several groups of pieces
        encode(Image.new("RGB", (300, 200), "teal"), optimize=True),
    ]


def real(photos):
    files = [path.read_bytes() for path in photos if path.stat().st_size < 300_000]
    files = [data for data in files if pillow(data).format == "JPEG"][:48]
    return files + [
        encode(pillow(data), restart_marker_blocks=1 + 9 * n) for n, data in enumerate(files[:12])
    ]


def verdict(data, box, tensor):
    try:
        image = pillow(data)
        expected = image.convert("RGB") if image.width * image.height <= MOST_PIXELS else None
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        expected = None
    if tensor.failures:
        assert expected is None, f"Pillow opens it, but: {tensor.failures[0]}"
        assert not tensor.numpy().any()
        return "refused"
    assert expected is not None, "Pillow refuses it"
    differs = tensor.numpy() != np.asarray(expected.crop(box))
    if not differs.any():
        return "equal"
    assert not differs[~np.asarray(overflows(data).crop(box))].any(), "it differs where nothing overflows"
    return "overflowed"


def try_batch(seed, originals, device):
    random = Random(seed)
    files, boxes, kinds = [], [], []
    for index in range(IN_BATCH):
        data, scan, pixels = random.choice(originals)
        height, width, _ = pixels.shape
        if index % 12 == 6:
            files, boxes, kinds = [*files, data], [*boxes, (0, 0, width, height)], [*kinds, pixels]
        mutate, mutant = MUTATIONS[index % len(MUTATIONS)], bytearray(data)
        mutate(mutant, scan, random)
        (left, right), (top, bottom) = (sorted(random.sample(range(n + 1), 2)) for n in (width, height))
        files.append(bytes(mutant))
        boxes.append((left, top, right, bottom) if random.random() < 0.3 else (0, 0, width, height))
        kinds.append(mutate.__name__)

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
    originals = [(data, segments(data)[-1][2], np.asarray(pillow(data).convert("RGB"))) for data in files]
    # A damaged header may give any size.
    with limited(max_pixels=MOST_PIXELS, threads=2), ThreadPoolExecutor(2) as threads:
        return sum(threads.map(lambda seed: try_batch(seed, originals, device), seeds), Counter())


@pytest.mark.parametrize("source", ["generated", "photos"])
def test_mutants(source, device, request):
    files = generated() if source == "generated" else real(request.getfixturevalue("photos"))
    seeds, attempt = range(-(-MUTANTS // IN_BATCH)), partial(try_batches, files=files, device=device)
    if MUTANTS <= 5000:
        verdicts = attempt(seeds)
    else:  # Pillow has the last word on each refused file, and threads would queue for the GIL.
        count = min(hr.settings.threads, 12)
        with ProcessPoolExecutor(count, multiprocessing.get_context("spawn")) as processes:
            verdicts = sum(processes.map(attempt, [seeds[i::count] for i in range(count)]), Counter())
    print(f"{len(seeds) * IN_BATCH} mutants; of those compared: {dict(verdicts)}")
    assert not [text for text in verdicts if text.startswith("wrong")]
    assert verdicts["equal"] > verdicts.total() / 2
    assert verdicts["refused"] > 0


def test_only_damage_counts_as_overflow():
    board = Image.fromarray(np.random.default_rng(0).integers(0, 2, (64, 64), dtype=np.uint8) * 255)
    for data in [*generated(), encode(board, quality=100), encode(board, quality=1)]:
        assert overflows(data).getbbox() is None

    image = Image.new("L", (24, 16), 128)
    image.paste(255, (8, 8, 16, 16))
    data = bytearray(encode(image, quality=100))
    first_quantiser = next(start for marker, start, _ in segments(data) if marker == 0xDB) + 1
    for quantiser, box in [(4, None), (5, (8, 8, 16, 16))]:  # The column pass gives 4 * 1016 times it.
        data[first_quantiser] = quantiser
        assert overflows(bytes(data)).getbbox() == box
