"""Compares operators with real CV-CUDA on one GPU: their results, and the time of a call.

It needs torch and cvcuda-cu12 or cvcuda-cu13. Both sides get the same wrapped tensors, and a stream of their
own. A time is the median of runs of calls that end by waiting for the GPU. It is that of the `_into` form,
and a second ratio is that of the plain form. The status is 1 if a result misses its measure.
"""

import argparse
import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cvcuda as original
import numpy as np
import torch
from headrace.compat import cvcuda as ours
from numpy.typing import NDArray
from PIL import Image

Array = NDArray[Any]
Results = list[torch.Tensor]
# Given a module and a way to wrap an array, the arguments that follow the outputs.
Arguments = Callable[[Any, Callable[..., Any]], Sequence[Any]]
BOXES = 40
CALLS_IN_RUN = 20


def largest_difference(own: Results, other: Results) -> float:
    return max(float((a.float() - b).abs().max()) for a, b in zip(own, other, strict=True))


def differing_extremes(own: Results, other: Results) -> float:
    """How many images differ in a value, a count, or the set of places. CV-CUDA lists those in any order."""

    def summary(results: Results, image: int) -> list[object]:
        sides = (results[:3], results[3:])
        return [
            (value[image].item(), sorted(places[image, : count[image].item()].tolist()))
            for value, places, count in sides
        ]

    return sum(summary(own, image) != summary(other, image) for image in range(len(own[0])))


class Case(NamedTuple):
    operator: str
    variant: str
    arguments: Arguments
    allowed: float
    measure: Callable[[Results, Results], float] = largest_difference


def colour_cases(rgb: Array) -> Iterator[Case]:
    count, height, width, _ = rgb.shape
    random = np.random.default_rng(0)
    packed = random.integers(0, 256, (count, height // 2 * 3, width, 1), np.uint8)

    def case(operator: str, source: Array, code: str, *spec: str, allowed: int) -> Case:
        def arguments(cv: Any, wrap: Callable[..., Any]) -> Sequence[Any]:
            return (
                wrap(source),
                getattr(cv.ColorConversion, code),
                *(getattr(cv.ColorSpec, one) for one in spec),
            )

        return Case(operator, " ".join([code, *spec]), arguments, allowed)

    for code in ("YUV2RGB_NV12", "YUV2BGRA_NV21", "YUV2RGB_I420", "YUV2BGR_YV12"):
        yield case("cvtcolor", packed, code, allowed=0)
    for code in ("YUV2RGB_UYVY", "YUV2BGR_YUY2"):
        yield case(
            "cvtcolor", random.integers(0, 256, (count, height, 2 * width, 1), np.uint8), code, allowed=0
        )
    for code in ("RGB2YUV_NV12", "BGR2YUV_I420"):
        yield case("cvtcolor", rgb, code, allowed=0)
    for spec in ("BT601", "BT709", "BT2020"):
        yield case("advcvtcolor", packed, "YUV2RGB_NV12", spec, allowed=1)
        yield case("advcvtcolor", rgb, "YUV2BGR", spec, allowed=1)
        yield case("advcvtcolor", rgb, "RGB2YUV", spec, allowed=1)
        yield case("advcvtcolor", rgb, "RGB2YUV_NV12", spec, allowed=1)


def box_cases(rgb: Array) -> Iterator[Case]:
    count, height, width, _ = rgb.shape
    random = np.random.default_rng(1)
    # CV-CUDA leaves it to chance which of two blurs shows, so these lie in the cells of a grid.
    cell = width // 8, height // 5
    apart = [
        (i % 8 * cell[0], i // 8 * cell[1], *random.integers(np.divide(cell, 2), cell).tolist())
        for i in range(BOXES)
    ]
    frames = random.integers(
        (0, 0, 20, 20), (width - 20, height - 20, width // 3, height // 3), (BOXES, 4)
    ).tolist()

    def drawn(cv: Any, wrap: Callable[..., Any]) -> Sequence[Any]:
        boxes = [
            cv.BndBoxI(tuple(box), 1 + i % 5, (255, 6 * i, 0), (0, 90, 255, i % 2 * 80))
            for i, box in enumerate(frames)
        ]
        return wrap(rgb), cv.BndBoxesI([boxes] * count)

    yield Case("bndbox", f"{BOXES} boxes an image", drawn, 1)
    yield Case(
        "boxblur",
        f"{BOXES} boxes an image",
        lambda cv, wrap: (wrap(rgb), cv.BlurBoxesI([[cv.BlurBoxI(box, 7) for box in apart]] * count)),
        0,
    )
    proposals = random.integers((0, 0, 10, 10), (width, height, 300, 300), (count, 8400, 4)).astype(np.int16)
    scores = random.random((count, 8400), np.float32) ** 8
    yield Case(
        "nms",
        "8400 boxes an image",
        lambda _, wrap: (wrap(proposals, "NWC"), wrap(scores, "NW"), 0.25, 0.45),
        0,
    )


def cases(rgb: Array) -> Iterator[Case]:
    grey = np.ascontiguousarray(rgb[..., 1:2])
    # Noise leaves few places with an extreme, so that all are listed.
    heat = grey + np.random.default_rng(2).random(grey.shape, np.float32)
    yield from colour_cases(rgb)
    yield from box_cases(rgb)
    yield Case("clahe", "8x8 tiles", lambda _, wrap: (wrap(grey), 4.0, (8, 8)), 1)
    yield Case("histogram", "", lambda _, wrap: (wrap(grey),), 0)
    yield Case("histogram", "with a mask", lambda _, wrap: (wrap(grey), wrap(grey[::-1] // 128)), 0)
    yield Case("min_max_loc", "float32", lambda _, wrap: (wrap(heat),), 0, differing_extremes)
    yield Case("jpeg_compression_distortion", "RGB", lambda _, wrap: (wrap(rgb), 75), 1)
    yield Case("jpeg_compression_distortion", "grey", lambda _, wrap: (wrap(grey), 30), 1)
    yield Case(
        "joint_bilateral_filter",
        "diameter 7",
        lambda cv, wrap: (wrap(rgb), wrap(255 - rgb), 7, 30.0, 3.0, cv.Border.REPLICATE),
        1,
    )


def on_gpu(array: Array) -> torch.Tensor:
    return torch.as_tensor(np.ascontiguousarray(array), device="cuda")


def arguments_for(cv: Any, case: Case) -> Sequence[Any]:
    return case.arguments(cv, lambda array, layout="NHWC": cv.as_tensor(on_gpu(array), layout))


def seconds_of(call: Callable[[], object], stream: Any, seconds: float) -> float:
    durations: list[float] = []
    torch.cuda.synchronize()
    end = time.perf_counter() + seconds
    while len(durations) < 4 or time.perf_counter() < end:
        start = time.perf_counter()
        for _ in range(CALLS_IN_RUN):
            call()
        stream.sync()
        durations.append((time.perf_counter() - start) / CALLS_IN_RUN)
    return statistics.median(durations[1:])


def made_by(cv: Any, case: Case, arguments: Sequence[Any], stream: Any = None) -> Sequence[Any]:
    made = getattr(cv, case.operator)(*arguments, stream=stream)
    results = made if isinstance(made, tuple) else [made]
    if cv is ours:
        results[0].cuda()  # Headrace only records until then.
    return results


def run(cv: Any, case: Case, like: Sequence[Any], seconds: float) -> tuple[Results, float, float | None]:
    """The results, written to tensors `like` these, and the seconds of the `_into` and the plain form."""
    memories = [torch.zeros_like(torch.as_tensor(one.cuda(), device="cuda")) for one in like]
    targets = [
        cv.as_tensor(memory, one.layout and str(one.layout))
        for memory, one in zip(memories, like, strict=True)
    ]
    arguments, operator, stream = arguments_for(cv, case), getattr(cv, f"{case.operator}_into"), cv.Stream()
    into = seconds_of(lambda: operator(*targets, *arguments, stream=stream), stream, seconds)
    try:
        with stream:
            return memories, into, seconds_of(lambda: made_by(cv, case, arguments, stream), stream, seconds)
    except RuntimeError:
        if cv is ours:
            raise
        return memories, into, None  # For some codes CV-CUDA cannot work out the output's shape.


def compare(case: Case, seconds: float) -> dict[str, Any]:
    like = made_by(ours, case, arguments_for(ours, case))
    (own, own_into, own_plain), (other, into, plain) = (
        run(cv, case, like, seconds) for cv in (ours, original)
    )
    return {
        "measure": case.measure.__name__,
        "difference": case.measure(own, other),
        "allowed": case.allowed,
        "headrace_us": round(own_into * 1e6),
        "cvcuda_us": round(into * 1e6),
        "speed_ratio": round(into / own_into, 2),
        "plain_speed_ratio": plain and own_plain and round(plain / own_plain, 2),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder of photos")
    parser.add_argument("--batch", type=int, default=16)
    parser.add_argument("--size", type=int, nargs=2, default=(1920, 1080), metavar=("WIDTH", "HEIGHT"))
    parser.add_argument("--seconds", type=float, default=0.2, help="for each side of each case")
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the operators' names")
    args = parser.parse_args()
    paths = sorted(path for path in args.folder.rglob("*") if path.is_file())[: args.batch]
    rgb = np.stack([np.asarray(Image.open(path).convert("RGB").resize(args.size)) for path in paths])
    ratios, missed = [], []
    for case in cases(rgb):
        if not any(part in case.operator for part in args.only):
            continue
        name = f"{case.operator} {case.variant}".strip()
        try:
            row = compare(case, args.seconds)
            ratios.append(row["speed_ratio"])
        except (RuntimeError, TypeError, ValueError) as error:
            row = {"error": repr(error)}
        print(json.dumps({"case": name} | row), flush=True)
        if "error" in row or not row["difference"] <= case.allowed:
            missed.append(name)
    summary = {
        "median_speed_ratio": statistics.median(ratios),
        "least_speed_ratio": min(ratios),
        "missed": missed,
    }
    print(json.dumps({"gpu": torch.cuda.get_device_name(), "cvcuda": original.__version__} | summary))
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
