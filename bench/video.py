"""Random clips from H.264 files to training batches, with Headrace and with a CPU decoder in the workers.

The files are ten-second pans over photos, with a key frame every 60 frames. A clip is 16 frames at stride 4,
randomly cropped and resized to 224. Every sample opens its file. `--against nvdec` takes PyNvVideoCodec
as the peer, which only decodes.
"""

import argparse
import ctypes.util
import importlib.util
import itertools
import json
import random
import tempfile
import threading
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import av
import headrace as hr
import numpy as np
import torch
from headrace import _core
from headrace import transforms as T
from headrace._cli import inputs
from headrace.torch import DataLoader
from PIL import Image
from torchvision.transforms import v2

FRAMES, STRIDE, SIDE, RATE = 16, 4, 224, 30
SPAN = (FRAMES - 1) * STRIDE + 1


def write_pan(photo: str, size: tuple[int, int], path: Path, frames: int) -> None:
    width, height = size
    larger = Image.open(photo).convert("RGB").resize((width * 3 // 2 & ~1, height * 3 // 2 & ~1))
    planes = av.VideoFrame.from_ndarray(np.asarray(larger)).to_ndarray(format="yuv420p")
    luma, chroma = planes[: larger.height], planes[larger.height :].reshape(2, larger.height // 2, -1)
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", RATE, {"preset": "veryfast", "x264-params": "keyint=60"})
        stream.width, stream.height, stream.pix_fmt = width, height, "yuv420p"
        for number in range(frames):
            x, y = width * number // frames // 4, height * number // frames // 4
            parts = luma[2 * y :, 2 * x :][:height, :width], chroma[:, y:, x:][:, : height // 2, : width // 2]
            shown = np.concatenate([part.reshape(-1, width) for part in parts])
            file.mux(stream.encode(av.VideoFrame.from_ndarray(shown.astype(np.uint8, copy=False), "yuv420p")))
        file.mux(stream.encode(None))


class Clips(torch.utils.data.Dataset[Any]):
    """`reader` names the method that gives a clip."""

    def __init__(self, paths: Sequence[Path], reader: str) -> None:
        self.paths, self.reader = paths, reader
        self.ours = T.Compose([T.RandomResizedCrop(SIDE), T.PILToTensor()])
        self.theirs = v2.RandomResizedCrop(SIDE)

    def __len__(self) -> int:
        return 1 << 20

    def __getitem__(self, index: int) -> Any:
        return getattr(self, self.reader)(self.paths[index % len(self.paths)])

    def headrace(self, path: Path) -> Any:
        video = hr.open_video(path)
        start = random.randint(0, len(video) - SPAN)
        return self.ours(video[start : start + SPAN : STRIDE])

    def torchcodec(self, path: Path) -> Any:
        from torchcodec.decoders import VideoDecoder

        decoder = VideoDecoder(path)
        start = random.randint(0, len(decoder) - SPAN)
        return self.theirs(decoder[start : start + SPAN : STRIDE])

    def pyav(self, path: Path) -> Any:
        """It trusts the header's count and rate, and so reads no index."""
        with av.open(path) as file:
            stream = file.streams.video[0]
            stream.thread_count = 1
            ticks = round(1 / (RATE * (stream.time_base or 1)))
            start = random.randint(0, stream.frames - SPAN) * ticks
            file.seek(start, stream=stream)
            later = (frame for frame in file.decode(stream) if (frame.pts or 0) >= start)
            converter = av.video.reformatter.VideoReformatter()
            frames = [
                converter.reformat(frame, format="rgb24", threads=1).to_ndarray()
                for frame in itertools.islice(later, 0, SPAN, STRIDE)
            ]
        return self.theirs(torch.from_numpy(np.stack(frames)).permute(0, 3, 1, 2))


def rate_of(loader: Iterable[torch.Tensor], device: str, seconds: float, group: int) -> float:
    """Clips a second. Workers finish their batches together, so whole groups of batches are timed."""
    batches = iter(loader)

    def take(least_seconds: float) -> float:
        start, clips = time.perf_counter(), 0
        while not clips or time.perf_counter() - start < least_seconds:
            for batch in itertools.islice(batches, group):
                clips += len(batch.to(device))
        if device != "cpu":
            torch.cuda.synchronize(device)
        return clips / (time.perf_counter() - start)

    take(seconds / 2)
    return take(seconds)


def has_torchcodec() -> bool:
    """It brings no FFmpeg of its own."""
    return bool(importlib.util.find_spec("torchcodec") and ctypes.util.find_library("avcodec"))


def cpu_rates(paths: Sequence[Path], args: argparse.Namespace) -> dict[str, float]:
    rates = {}
    for reader in ["pyav", *(["torchcodec"] if has_torchcodec() else [])]:
        loader = torch.utils.data.DataLoader(Clips(paths, reader), 2, num_workers=args.workers)
        rates[f"{reader} on the CPU"] = rate_of(loader, args.device, args.seconds, max(args.workers, 1))
    return rates


def nvdec_rates(paths: Sequence[Path], args: argparse.Namespace) -> dict[str, float]:
    """Each thread keeps one decoder for all files, and leaves its frames on the GPU as NV12."""
    import PyNvVideoCodec

    def rate(decoder: Any, seconds: float) -> float:
        began, frames = time.perf_counter(), 0
        while not frames or time.perf_counter() - began < seconds:
            decoder.reconfigure_decoder(random.choice(paths))
            start = random.randint(0, args.frames - SPAN)
            frames += len(decoder[start : start + SPAN : STRIDE])
        return frames / FRAMES / (time.perf_counter() - began)

    def warm_rate(_: int) -> float:
        decoder = PyNvVideoCodec.SimpleDecoder(paths[0], gpu_id=torch.device(args.device).index or 0)
        rate(decoder, args.seconds / 2)
        together.wait(timeout=60)
        return rate(decoder, args.seconds)

    rates = {}
    for count in 7, 14, 28:
        together = threading.Barrier(count)
        with ThreadPoolExecutor(count) as threads:
            rates[f"PyNvVideoCodec, {count} threads"] = sum(threads.map(warm_rate, range(count)))
    return rates


PEERS = {"cpu": cpu_rates, "nvdec": nvdec_rates}


def measure(paths: Sequence[Path], args: argparse.Namespace) -> dict[str, Any]:
    """Our rate, who decoded the clips, and the rate of the fastest peer."""
    peers = PEERS[args.against](paths, args)
    clips = Clips(paths, "headrace")
    ours = DataLoader(clips, args.batch_size, num_workers=args.workers, device=args.device, strict=True)
    best = max(peers, key=peers.__getitem__)
    return {
        "images_per_second": rate_of(ours, args.device, args.seconds, max(args.workers, 1)),
        "counts": _core.video_counts(),
        "peer": {"name": best, "images_per_second": peers[best], "readers": peers},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", help="a folder of photos")
    parser.add_argument("--device", default=str(hr.default_device()))
    parser.add_argument("--against", choices=PEERS, default="cpu")
    parser.add_argument("--size", default="340x256")
    parser.add_argument("--files", type=int, default=16)
    parser.add_argument("--frames", type=int, default=10 * RATE, help="of each file")
    parser.add_argument("--workers", type=int, default=4)
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()

    photos = inputs.find([args.photos])[: args.files]
    width, height = map(int, args.size.split("x"))
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.mp4") for number in range(len(photos))]
        same = itertools.repeat((width, height)), paths, itertools.repeat(args.frames)
        # These threads must end before the workers fork, which would hang in freeing PyAV's state for them.
        with ThreadPoolExecutor() as threads:
            list(threads.map(write_pan, photos, *same))
        result = measure(paths, args)
    ours, peer = result["images_per_second"], result["peer"]
    line = f"{ours:,.1f} clips/s, and {peer['images_per_second']:,.1f} with {peer['name']}"
    print(json.dumps(result) if args.json else line)


if __name__ == "__main__":
    main()
