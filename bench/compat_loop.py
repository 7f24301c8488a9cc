"""The loop of examples/cvcuda_loop.py as it is, Python included, from bytes in memory to a torch tensor."""

import argparse
import json
import statistics
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import torch
from headrace._cli import inputs
from headrace._cli.pool import Pool
from headrace.compat import cvcuda, nvimgcodec
from pipelines import parse, rate

BATCH = 48


def main() -> None:
    args = parse(argparse.ArgumentParser(description=__doc__))
    sys.path.append(str(Path(__file__).parents[1] / "examples"))
    job, loop = import_module("camera_job"), import_module("cvcuda_loop")
    pool = Pool(inputs.find([args.folder]), round(args.pool_mb * 1e6), BATCH, args.device)
    on_gpu = args.device.type == "cuda"
    if on_gpu:
        torch.cuda.set_device(args.device.ordinal)
    decoder, stream = nvimgcodec.Decoder(args.device, max_num_cpu_threads=8), cvcuda.Stream().current
    random = np.random.default_rng(0)

    def make() -> object:
        frames = loop.preprocess(decoder, [pool.take()[1]], job.draw(random, BATCH), stream).cuda()
        return torch.as_tensor(frames, device="cuda") if on_gpu else np.asarray(frames)

    pipeline = make, torch.cuda.synchronize if on_gpu else lambda: None
    rate(pipeline, args.seconds)
    runs = [rate(pipeline, args.seconds, BATCH) for _ in range(args.runs)]
    print(json.dumps({"images_per_second": statistics.median(runs), "runs": runs}))


if __name__ == "__main__":
    main()
