"""A loop written for CV-CUDA and nvImageCodec, in which only the import has changed. Each batch is fused.

torchrun --nproc-per-node 8 examples/cvcuda_loop.py FOLDER
"""

import math
from contextlib import ExitStack
from importlib.util import find_spec
from typing import Any

from camera_job import LOCAL_RANK, Draws, arguments, batches, train_on
from headrace.compat import cvcuda, nvimgcodec  # was: import cvcuda; from nvidia import nvimgcodec


def preprocess(decoder: Any, clips: list[list[bytes]], draws: Draws, stream: Any) -> Any:
    images = decoder.decode([frame for clip in clips for frame in clip], cuda_stream=stream)
    frames = []
    for image, size, crop, angle in zip(images, *draws, strict=True):
        frame = cvcuda.as_tensor(image, "HWC")
        frame = cvcuda.resize_crop_convert_reformat(
            frame,
            (size[0], size[1]),
            cvcuda.Interp.LINEAR,
            cvcuda.RectI(crop[0], crop[1], crop[2], crop[3]),
            stream=stream,
        )
        # CV-CUDA turns about the origin, so this shift puts the centre back.
        y, x = (frame.shape[0] - 1) / 2, (frame.shape[1] - 1) / 2
        cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
        shift = (x - x * cos - y * sin, y + x * sin - y * cos)
        frames.append(cvcuda.rotate(frame, angle, shift, cvcuda.Interp.LINEAR, stream=stream))
    return cvcuda.reformat(cvcuda.stack(frames), "NCHW", stream=stream)


def main() -> None:
    import torch
    from torch.utils.dlpack import from_dlpack

    args = arguments(__doc__)
    device = torch.device("cpu") if args.cpu else torch.device("cuda", LOCAL_RANK)
    with ExitStack() as entered:
        if not args.cpu:
            torch.cuda.set_device(device)
            if find_spec("pycuda"):
                import pycuda.driver as cuda  # type: ignore[import-not-found]

                cuda.init()
                context = cuda.Device(LOCAL_RANK).retain_primary_context()
                context.push()
                entered.callback(context.pop)
        stream = entered.enter_context(cvcuda.Stream().current)
        if not args.cpu:
            external = torch.cuda.ExternalStream(stream.handle)  # type: ignore[no-untyped-call]
            entered.enter_context(torch.cuda.stream(external))
        decoder = nvimgcodec.Decoder(device_id="cpu" if args.cpu else LOCAL_RANK)
        for clips, draws in batches(args):
            frames = from_dlpack(preprocess(decoder, clips, draws, stream).cuda())
            train_on(frames.view(len(clips), -1, *frames.shape[1:]))


if __name__ == "__main__":
    main()
