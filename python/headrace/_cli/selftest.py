"""The doctor's test of one device, in a process of its own, since a bad GPU may crash or hang it."""

import io
import json
import os
import subprocess
import sys
from typing import Any

import numpy as np
from PIL import Image

import headrace as hr
from headrace._cli import recipes, verify, videos
from headrace._cli.errors import one_line
from headrace._processes import gpus

_LIMIT_SECONDS = 120


def findings_on(uuid: str) -> dict[str, Any]:
    """`error` says why the GPU with this UUID, or the CPU, does not give Pillow's pixels, or is None.

    A GPU that passes also has `video`.
    """
    device = "cpu" if uuid == gpus.CPU else "cuda:0"
    try:
        test = subprocess.run(
            [sys.executable, "-c", f"import {__name__} as test; test.main({device!r})"],
            env=os.environ | gpus.variables(uuid, [uuid]),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_LIMIT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return {"error": f"no answer in {_LIMIT_SECONDS} s"}
    if test.returncode == 0:
        return {"error": None, **json.loads(test.stdout.splitlines()[-1])}
    last_words = test.stderr.strip().rpartition("\n")[2]
    status = "" if test.returncode == 1 else f"it ended with status {test.returncode} "
    return {"error": (status + last_words).strip()}


def _samples() -> dict[str, bytes]:
    picture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (45, 67, 3), np.uint8))
    files = {}
    for name, mode, subsampling in ("4:2:0", "RGB", 2), ("4:4:4", "RGB", 0), ("grey", "L", 0):
        picture.convert(mode).save(file := io.BytesIO(), "JPEG", subsampling=subsampling)
        files[f"a {name} JPEG"] = file.getvalue()
    return files


def main(device: str) -> None:
    """Decodes and augments a few JPEGs, and exits with a message unless they equal Pillow's."""
    try:
        files = _samples()
        with hr.seed(0):
            batch = recipes.load("imagenet-train")(hr.Batch(list(files.values())))
        pixels = hr.stack(batch, device=device).numpy()
        for row, name in enumerate(files):
            verify.against_pillow(batch._batch[row], pixels[row], "float32", name)
        print(json.dumps({} if device == "cpu" else {"video": videos.support_on(hr.Device(device))}))
    except Exception as error:
        sys.exit(one_line(error))
