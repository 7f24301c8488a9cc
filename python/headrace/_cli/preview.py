"""Draw a contact sheet of each source beside several draws of a recipe."""

import argparse
import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

import headrace as hr
from headrace import _core
from headrace._cli import disk, inputs, options, recipes, videos
from headrace._cli.errors import CommandError, is_too_large, needing_memory, reason_for_one
from headrace._io import _pillow, _saving

_GAP, _CAPTION = 8, 16
_LONGEST_SIDES = {"PNG": 2**31 - 1, "JPEG": _saving.LONGEST_JPEG_SIDE, "WEBP": 16_383}
_PAPER, _INK = "white", "black"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "A video is shown by its middle frame. "
        "Normalising is undone. Draw k, counted from 0, is what the command run gives with the seed plus k."
    )
    options.add_inputs(parser, "a folder, an image, a video, or @list.txt")
    options.add_recipe(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="a .png, .jpg or .webp file")
    options.add_device(parser, batches=False)
    count = options.positive(int)
    parser.add_argument("--rows", type=count, default=8, metavar="N", help="sources shown (default: 8)")
    parser.add_argument(
        "--draws", type=count, default=6, metavar="N", help="draws of each source (default: 6)"
    )
    parser.add_argument(
        "--size", type=count, default=224, metavar="PIXELS", help="a cell's side (default: 224)"
    )


def _picture(batch: hr.Batch, device: hr.Device) -> Image.Image:
    """The batch's one image in RGB, with any scaling and normalising undone."""
    node = batch._batch[0]
    if node.dtype == "uint8":
        pixels = hr.stack(batch, device=device, layout="NHWC").numpy()[0]
        return _pillow.to_image(pixels, node.as_form("picture").mode).convert("RGB")
    values = hr.stack(batch, device=device, dtype="float32", layout="NHWC").numpy()[0]
    levels = np.rint(np.nan_to_num(_as_levels(values, node))).clip(0, 255).astype(np.uint8)
    return Image.fromarray(levels[..., :3] if levels.shape[2] >= 3 else levels[..., 0]).convert("RGB")


def _as_levels(values: NDArray[np.float32], node: _core.Node) -> NDArray[np.float32]:
    if node.source().dtype != "uint8":  # A function computed these floats, so their range is unknown.
        low, high = float(values.min(initial=0)), float(values.max(initial=1))
        return np.asarray((values - low) * (255 / (high - low)))
    channels = values.shape[2]
    for name, fields in reversed(node.operations()):
        if name == "normalize":
            values = values * fields["deviation"][:channels] + fields["mean"][:channels]
        elif name == "multiply":
            values = values / fields["factor"]
        elif fields.get("dtype") == "uint8":  # ToPILImage made levels again.
            break
    return values


def _row(source: str, position: int, recipe: recipes.Recipe, args: argparse.Namespace) -> list[Image.Image]:
    """The source and its draws. The first draw is what `headrace run` gives with this seed."""
    pictures, batch = [], videos.middle_frame(source) if videos.is_video(source) else hr.Batch([source])
    for draw in range(-1, args.draws):
        shown = batch if draw < 0 else recipe.at(args.seed + draw, position, batch)
        pictures.append(_picture(shown, args.device))
        pictures[-1].thumbnail((args.size, args.size))
    return pictures


def _check_out(out: Path, sources: list[str], size: tuple[int, int]) -> None:
    kind = Image.registered_extensions().get(out.suffix.lower())
    if kind not in _LONGEST_SIDES:
        raise CommandError(f"--out is {str(out)!r}, but must end in .png, .jpg or .webp")
    if max(size) > _LONGEST_SIDES[kind]:
        raise CommandError(
            f"the sheet would be {size[0]}x{size[1]}, but a side of a {out.suffix} file is at most "
            f"{_LONGEST_SIDES[kind]:,}; lower --rows, --draws or --size, or write a .png"
        )
    if size[0] * size[1] > hr.settings.max_pixels:
        raise CommandError(
            f"the sheet would be {size[0]}x{size[1]}, which is over the limit of "
            f"{hr.settings.max_pixels:,} pixels; lower --rows, --draws or --size"
        )
    if out.is_dir():
        raise CommandError(f"--out is {str(out)!r}, which is a folder; name a file")
    if out.exists() and any(os.path.exists(source) and out.samefile(source) for source in sources):
        raise CommandError(f"--out is {str(out)!r}, which is one of the inputs; write the sheet elsewhere")


def main(args: argparse.Namespace) -> None:
    recipe = recipes.load(args.recipe)
    args.device = options.device_of(args)
    sources = inputs.find(args.inputs, with_videos=True)
    rows = min(args.rows, len(sources))
    across, down = args.size + _GAP, args.size + _CAPTION + _GAP
    size = _GAP + across * (1 + args.draws), _GAP + down * rows
    _check_out(args.out, sources, size)
    sheet = Image.new("RGB", size, _PAPER)
    errors = []
    for row in range(rows):
        position = row * len(sources) // rows
        caption, top = sources[position], _GAP + row * down
        try:
            with needing_memory([sources[position]]):
                pictures = _row(sources[position], position, recipe, args)
            for column, picture in enumerate(pictures):
                sheet.paste(picture, (_GAP + column * across, top + _CAPTION))
        except hr.DecodeError as error:
            errors.append(error)
            caption += f": {error.reason}"
        except ValueError as error:
            if not is_too_large(error):
                raise
            errors.append(hr.DecodeError(sources[position], reason_for_one(error)))
            caption += f": {errors[-1].reason}"
        printable = caption.encode("ascii", "backslashreplace").decode().replace("\n", " ")
        ImageDraw.Draw(sheet).text((_GAP, top), printable, _INK)
    if len(errors) == rows:
        raise CommandError(
            f"none of the {rows} files could be decoded; {errors[0].source}: {errors[0].reason}"
        )
    args.out.parent.mkdir(parents=True, exist_ok=True)
    with disk.writing(args.out):
        data = _saving.saved(sheet, Image.registered_extensions()[args.out.suffix.lower()])
    disk.write(args.out.resolve(), [data])
    print(f"{rows - len(errors)} of {len(sources):,} sources drawn, {len(errors)} failed; see {args.out}")
