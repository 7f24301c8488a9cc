"""Random clips from H.264 files to training batches, with Headrace and with a CPU decoder in the workers.

The files are ten-second pans over photos, with a key frame every 60 frames. A clip is 16 frames at stride 4,
randomly cropped and resized to 224. Every sample opens its file.
"""

import argparse
import importlib.util
import itertools
import json
import random
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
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


def measure(paths: Sequence[Path], args: argparse.Namespace) -> Iterator[dict[str, Any]]:
    group = max(args.workers, 1)
    for reader in args.against:
        theirs = torch.utils.data.DataLoader(Clips(paths, reader), 2, num_workers=args.workers)
        yield {"name": reader, "clips_per_second": rate_of(theirs, args.device, args.seconds, group)}
    routes = {"headrace": _core.Routing.BY_COST, "headrace, NVDEC alone": _core.Routing.GPU}
    for name in list(routes)[: 1 if args.device == "cpu" else 2]:
        _core.set_routing(routes[name])
        before = Counter(_core.video_counts())
        clips = Clips(paths, "headrace")
        ours = DataLoader(clips, args.batch_size, num_workers=args.workers, device=args.device, strict=True)
        rate = rate_of(ours, args.device, args.seconds, group)
        yield {"name": name, "clips_per_second": rate, **(Counter(_core.video_counts()) - before)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", help="a folder of photos")
    parser.add_argument("--device", default=str(hr.default_device()))
    parser.add_argument("--sizes", nargs="+", default=["340x256", "1280x720"])
    peers = ["pyav", *(["torchcodec"] if importlib.util.find_spec("torchcodec") else [])]
    parser.add_argument("--against", nargs="*", choices=peers, default=peers)
    parser.add_argument("--files", type=int, default=16)
    parser.add_argument("--frames", type=int, default=10 * RATE, help="of each file")
    parser.add_argument("--workers", type=int, default=4)
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()

    photos = inputs.find([args.photos])[: args.files]
    for name in args.sizes:
        width, height = map(int, name.split("x"))
        with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as threads:
            paths = [Path(folder, f"{number}.mp4") for number in range(len(photos))]
            same = itertools.repeat((width, height)), paths, itertools.repeat(args.frames)
            list(threads.map(write_pan, photos, *same))
            best_peer = 0.0
            for row in measure(paths, args):
                rate = row["clips_per_second"]
                best_peer = max(best_peer, rate) if row["name"] in peers else best_peer
                ratio = f"  {rate / best_peer:5.1f}x" if best_peer and row["name"] not in peers else ""
                line = f"{name:10}{row['name']:24}{rate:8.1f} clips/s{ratio}"
                print(json.dumps({"size": name, **row}) if args.json else line, flush=True)


if __name__ == "__main__":
    main()
