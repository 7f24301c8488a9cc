"""Makes a training batch of real photos, checks it against Pillow, times it, and draws it in demo.png."""

import argparse
import importlib.util
import sys
from pathlib import Path

import headrace as hr
import numpy as np
from headrace import _cli
from headrace._cli import inputs, recipes
from headrace._cli.errors import CommandError, one_line
from PIL import Image, ImageOps

PHOTOS, VIEWS, SIDE, GAP = 4, 5, 224, 6


def shipped_photos() -> list[str]:
    """The JPEGs among scikit-learn's and Matplotlib's sample data."""
    photos: list[str] = []
    for package, folder in [("sklearn", "datasets/images"), ("matplotlib", "mpl-data/sample_data")]:
        if (spec := importlib.util.find_spec(package)) and spec.origin:
            photos += map(str, sorted((Path(spec.origin).parent / folder).glob("*.jpg")))
    return photos


def sheet(sources: list[str]) -> Image.Image:
    """A row for each of the first good photos: the photo, and several draws of the training recipe."""
    recipe, rows = recipes.load("imagenet-train", pictures=True), []
    for source in sources:
        views = hr.stack(recipe(hr.Batch([source] * VIEWS)), layout="NHWC", on_error="zeros")
        if not views.failures:
            photo = ImageOps.pad(hr.open_rgb(source), (SIDE, SIDE), color="white")
            rows.append([np.asarray(photo), *views.numpy()])
        if len(rows) == PHOTOS:
            break
    if not rows:
        raise CommandError(f"none of the {len(sources)} files can be decoded")
    cells = np.pad(np.array(rows), [(0, 0), (0, 0), (GAP, GAP), (GAP, GAP), (0, 0)], constant_values=255)
    return Image.fromarray(np.vstack([np.hstack(list(row)) for row in cells]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="*", help="folders or files (default: photos that dependencies ship)")
    parser.add_argument("--out", type=Path, default=Path("demo.png"))
    args = parser.parse_args()
    photos = [str(Path(path).expanduser()) for path in args.photos] or shipped_photos()
    try:
        with hr.seed(0):
            sheet(inputs.find(photos)).save(args.out)
    except (CommandError, OSError, hr.DeviceError) as error:
        sys.exit(f"demo: {one_line(error)}")
    status = _cli.main(["bench", "--runs=3", "--seconds=0.5", "--", *photos])
    print(f"{args.out} shows each photo on the left, and then {VIEWS} draws of the recipe")
    return status


if __name__ == "__main__":
    sys.exit(main())
