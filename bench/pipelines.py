"""The ImageNet training recipe in DALI, and in CV-CUDA with nvImageCodec, where they are installed.

Each is timed as `headrace bench` times us: from bytes in memory to float16 NCHW on the GPU. The best of
several set-ups counts, and may use every core.
"""

import argparse
import json
import os
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import headrace as hr
import numpy as np
from headrace._cli import inputs
from headrace._cli.pool import Pool
from numpy.typing import NDArray
from recipes import MEAN, STD

BATCH, SIDE = 256, 224

_Files = Callable[[], list[NDArray[np.uint8]]]
# A function that makes a batch, and one that waits for all batches.
_Pipeline = tuple[Callable[[], object], Callable[[], object]]


def _dali_recipe(encoded: object, engines_share: float | None = None, **output: object) -> object:
    from nvidia.dali import fn

    crops = fn.decoders.image_random_crop(
        encoded,
        device="mixed",
        hw_decoder_load=engines_share,
        random_area=[0.08, 1.0],
        random_aspect_ratio=[3 / 4, 4 / 3],
    )
    return fn.crop_mirror_normalize(
        fn.resize(crops, size=[SIDE, SIDE]),
        mean=[255 * value for value in MEAN],
        std=[255 * value for value in STD],
        mirror=fn.random.coin_flip(),
        **output,
    )


def dali(files: _Files, ordinal: int, threads: int) -> _Pipeline:
    from nvidia.dali import Pipeline, fn, types

    pipeline = Pipeline(BATCH, threads, ordinal, prefetch_queue_depth=2)
    with pipeline:
        encoded = fn.external_source(files, dtype=types.UINT8, no_copy=True)
        pipeline.set_outputs(_dali_recipe(encoded, dtype=types.FLOAT16))
    pipeline.build()
    return pipeline.run, lambda: None


def dali_loader(root: Path, args: argparse.Namespace, engines_share: float | None) -> Iterator[Any]:
    """Batches of float32 with the channels last, and their labels, from a folder of classes, without end.

    `engines_share` of the files go to the GPU's JPEG engines, which spare the cores. None is DALI's default.
    """
    from nvidia.dali import Pipeline, fn
    from nvidia.dali.plugin.pytorch import DALIGenericIterator

    pipeline = Pipeline(args.batch_size, args.workers, args.device.index or 0)
    with pipeline:
        encoded, labels = fn.readers.file(file_root=str(root), random_shuffle=True)
        pipeline.set_outputs(_dali_recipe(encoded, engines_share, output_layout="HWC"), labels.gpu())
    for (batch,) in DALIGenericIterator(pipeline, ["images", "labels"]):
        yield batch["images"].permute(0, 3, 1, 2), batch["labels"].flatten().long()


def cvcuda(files: _Files, ordinal: int, threads: int) -> _Pipeline:
    """Its random crop has no antialiasing, which is less work. It mirrors every image, not half of them."""
    import torch

    gpu = torch.device("cuda", ordinal)
    torch.cuda.set_device(gpu)
    import cvcuda as cv
    from nvidia import nvimgcodec

    decoder, stream = nvimgcodec.Decoder(device_id=ordinal, max_num_cpu_threads=threads), cv.Stream()
    mean, deviation = (
        cv.as_tensor(255 * torch.tensor(values, device=gpu).view(1, 1, 1, 3), "NHWC")
        for values in (MEAN, STD)
    )
    mirror = cv.as_tensor(torch.ones(BATCH, dtype=torch.int32, device=gpu), "N")

    def make() -> object:
        with stream, torch.cuda.stream(torch.cuda.ExternalStream(stream.handle)):  # type: ignore[no-untyped-call]
            images = cv.as_images(decoder.decode(files(), cuda_stream=stream.handle))
            crops = cv.random_resized_crop(images, [(SIDE, SIDE)] * BATCH)
            floats = cv.convertto(cv.stack(cv.flip(crops, mirror)), np.float32)
            normal = cv.normalize(floats, mean, deviation, cv.NormalizeFlags.SCALE_IS_STDDEV)
            return torch.as_tensor(cv.reformat(normal, "NCHW").cuda(), device=gpu).half()

    return make, stream.sync


PEERS = {"dali": ("DALI", dali), "cvcuda": ("CV-CUDA with nvImageCodec", cvcuda)}


def rate(pipeline: _Pipeline, seconds: float, batch: int = BATCH) -> float:
    make, wait = pipeline
    batches, start = 0, time.perf_counter()
    while not batches or time.perf_counter() - start < seconds:
        make()
        batches += 1
    wait()
    return batches * batch / (time.perf_counter() - start)


def parse(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """Adds the options that run.py passes."""
    parser.add_argument("folder")
    parser.add_argument("--device", type=hr.Device, default="cuda:0")
    parser.add_argument("--seconds", type=float, default=1.0)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--pool-mb", type=float, default=1000.0)
    return parser.parse_args()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    args = parse(parser)
    name, build = PEERS[args.peer]
    if args.device.ordinal is None:
        raise SystemExit(f"{name} needs a GPU")
    pool = Pool(inputs.find([args.folder]), round(args.pool_mb * 1e6), BATCH, args.device)

    def files() -> list[NDArray[np.uint8]]:
        return [np.frombuffer(file, np.uint8) for file in pool.take()[1]]

    cores, rates = len(os.sched_getaffinity(0)), {}
    for threads in sorted({min(8, cores), cores}):
        pipeline = build(files, args.device.ordinal, threads)
        rate(pipeline, 0)
        rate(pipeline, args.seconds)
        rates[threads] = statistics.median(rate(pipeline, args.seconds) for _ in range(args.runs))
    best = max(rates, key=rates.__getitem__)
    print(json.dumps({"name": f"{name}, {best} threads", "images_per_second": rates[best], "setups": rates}))


if __name__ == "__main__":
    main()
