"""Checks that C++ includes only point down and form no circle, and that CUDA stays in its back end."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]

# From the bottom up. `headrace` is the public headers, and `backend` the interface of the back ends.
LAYERS = [
    "headrace",
    "core",
    "codecs",
    "ops",
    "graph",
    "plan",
    "backend",
    "backend/cpu backend/cuda",
    "runtime",
    "transforms",
    "bindings",
]
HEIGHTS = {folder: height for height, folders in enumerate(LAYERS) for folder in folders.split()}

CUDA_HEADER = re.compile(r"cuda|cub/|thrust/|nv/|nvml|nvtx|nvjpeg|cooperative_groups")
SEES_CUDA = re.compile(r"backend/cuda/|core/trace\.cpp$")
# The one header through which other folders reach the CUDA back end. It holds no CUDA types.
CUDA_FRONT = "backend/cuda/cuda.hpp"
# The folder of a file format or GPU decoder. Only such folders and the kernel module may include one.
CODEC_FOLDER = re.compile(r"(codecs|backend/cuda/decode)/\w+/")
# These share JPEG's arithmetic, or hand over a video's packets.
CODEC_USERS = {"codecs/jpeg/": ("ops/jpeg/", "backend/cuda/encode/"), "codecs/video/": ("bindings/video.",)}
KERNEL_MODULE = "backend/cuda/kernels.cu"
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])(.+?)[>"]')


def layer_of(path: str) -> str | None:
    return max((folder for folder in HEIGHTS if path.startswith(f"{folder}/")), key=len, default=None)


def objection(path: str, header: str, quoted: bool) -> str | None:
    """Why the file at `path` may not include `header`, if it may not. Both are relative to src or include."""
    own, other = layer_of(path), layer_of(header)
    if own is None:
        return "this folder is in no layer; add it to LAYERS in scripts/check_layers.py"
    is_user = any(header.startswith(codec) and path.startswith(users) for codec, users in CODEC_USERS.items())
    if CODEC_FOLDER.match(header) and not (CODEC_FOLDER.match(path) or path == KERNEL_MODULE or is_user):
        return "formats and decoders are reached only through their interfaces"
    if CUDA_HEADER.match(header) or (other == "backend/cuda" and header != CUDA_FRONT):
        return None if SEES_CUDA.match(path) and path != CUDA_FRONT else "only backend/cuda may see CUDA"
    if other is None:
        return "name our headers from src or include on, and others in <>" if quoted else None
    if other != own and HEIGHTS[other] >= HEIGHTS[own]:
        return f"{other} is not below {own}"
    return None


def siblings(path: str, header: str) -> tuple[str, str]:
    """The entries of their closest common folder that are, or hold, the two files."""
    own, other = path.split("/"), header.split("/")
    depth = next((i for i, (a, b) in enumerate(zip(own, other, strict=False), 1) if a != b), len(own))
    return "/".join(own[:depth]), "/".join(other[:depth])


def violations(root: Path) -> Iterator[str]:
    # For each file and folder, those beside it that include it.
    users: dict[str, set[str]] = defaultdict(set)
    for base in (root / "include", root / "src"):
        for file in sorted(base.rglob("*.[ch]*")):
            path = file.relative_to(base).as_posix()
            for number, line in enumerate(file.read_text().splitlines(), 1):
                if not (found := INCLUDE.match(line)):
                    continue
                header, quoted = found[2], found[1] == '"'
                if why := objection(path, header, quoted):
                    yield f"{file.relative_to(root)}:{number}: includes {header}, but {why}"
                elif quoted:
                    user, used = siblings(path, header)
                    users[used].add(user)
    try:
        TopologicalSorter(users).prepare()
    except CycleError as error:
        yield "a circle of includes: " + " includes ".join(error.args[1])


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1]) if sys.argv[1:] else ROOT)) or None)
