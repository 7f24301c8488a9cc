"""Batches of PNG files whose streams are damaged under right chunk checksums, so that they reach the GPU."""

import functools
import zlib
from collections import Counter
from random import Random

import headrace as hr
import numpy as np
from checks import hwc, pillow
from chunk_mutations import damage_rows, join, scramble, split
from format_files import DEPTHS
from png_files import deflated, odd_streams, packed, random_rows
from routes import forced_to_gpu
from support import encode, noise_photo

IN_BATCH = 100


@functools.cache
def originals():
    kinds = [(colour, depth) for colour, depths in DEPTHS.items() for depth in depths]
    options = [{}, {"memory": 1}, {"level": 0}, {"strategy": zlib.Z_FIXED}, {"strategy": zlib.Z_RLE}]
    return [
        *(
            packed(deflated(random_rows((45, 35), *kind, spread=3 + n), **options[n % 5]), (45, 35), *kind)
            for n, kind in enumerate(kinds)
        ),
        encode(noise_photo(160, 150), "PNG"),
        encode(noise_photo(9, 7).resize((400, 300), 0).quantize(19), "PNG"),
        odd_streams()["one distance"],
    ]


def damage_stream(data, random):
    chunks = split(data)
    stream = b"".join(body for kind, body in chunks if kind == b"IDAT")
    *head, end = (one for one in chunks if one[0] != b"IDAT")
    return join([*head, (b"IDAT", scramble(stream, random)), end], data)


def damage_size(data, random):
    (kind, body), *rest = split(data)
    sides = [max(side + random.choice([-9, -1, 0, 1, 30]), 1) for side in pillow(data).size]
    return join([(kind, b"".join(side.to_bytes(4, "big") for side in sides) + body[8:]), *rest], data)


def batch_of_mutants(seed):
    """Each file's label, bytes, crop, and a checksum of Pillow's pixels or None. Every fifth file is good."""
    random, batch = Random(seed), []
    for index in range(IN_BATCH * 5 // 4):
        data = random.choice(originals())
        mutate = random.choice([damage_stream] * 4 + [damage_rows, damage_size])
        data, kind = (data, "neighbour") if index % 5 == 2 else (mutate(data, random), "mutant")
        image = pillow(data)
        (left, right), (top, bottom) = (sorted(random.sample(range(side + 1), 2)) for side in image.size)
        box = random.choice([(left, top, right, bottom), (0, 0, *image.size)])
        try:
            expected = zlib.crc32(hwc(image.crop(box)).tobytes())
        except OSError:
            expected = None
        batch.append((f"{kind} {index} of batch {seed}", data, box, expected))
    return batch


def verdicts_on(batch, device):
    labels, files, boxes, answers = zip(*batch, strict=True)
    with forced_to_gpu() as counts:
        images = hr.Batch(files, mode=None).crop(boxes)
        tensors = hr.compute(images, device=device, layout="HWC", on_error="zeros")
    verdicts = Counter({"kept by the GPU": counts["png"]})
    for label, tensor, expected in zip(labels, tensors, answers, strict=True):
        pixels = np.ascontiguousarray(tensor.numpy())
        is_right = (
            (not pixels.any() and expected is None) if tensor.failures else zlib.crc32(pixels) == expected
        )
        outcome = f"{label.split()[0]} {'refused' if tensor.failures else 'equal'}"
        verdicts[outcome if is_right else f"wrong: {label}"] += 1
    return verdicts
