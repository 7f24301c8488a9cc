"""Copies the licences of all that a wheel bundles into a folder.

Usage: collect_licences.py TOOLCHAIN FOLDER, where TOOLCHAIN is the conda environment that built the wheel.
"""

import json
import shutil
import sys
from importlib.metadata import distribution
from pathlib import Path

CONDA_PACKAGES = ["fmt", "libdeflate", "libhwy", "libjpeg-turbo", "libwebp-base", "xxhash", "zlib"]

NOTICE = """\
This wheel contains these works, whose licences are in the folders of their names:

{packages}

It is based in part on the work of the Independent JPEG Group.

libhwy.so is changed so that it loads without GCC 12's libgcc_s: see scripts/relax_highway.py in the source.

NVIDIA's NVTX headers are compiled in, under the Apache License 2.0 with LLVM Exceptions.
"""


def collect(toolchain: Path, folder: Path) -> None:
    """Fills `folder` with a folder for each work, and a notice that lists them."""
    records = [json.loads(path.read_text()) for path in (toolchain / "conda-meta").glob("*.json")]
    installed = {record["name"]: record for record in records}
    for name in CONDA_PACKAGES:
        shutil.copytree(Path(installed[name]["extracted_package_dir"], "info/licenses"), folder / name)
    shutil.copy(toolchain / "share/doc/libjpeg-turbo/README.ijg", folder / "libjpeg-turbo")
    shutil.copytree(toolchain / "share/licenses/libstdc++", folder / "libstdc++")

    nanobind = distribution("nanobind")
    # robin-map comes inside nanobind, with its licence only as the first comment of each header.
    header = Path(str(nanobind.locate_file("nanobind/ext/robin_map/include/tsl/robin_map.h"))).read_text()
    texts = {"nanobind": nanobind.read_text("licenses/LICENSE"), "robin-map": header.partition("#ifndef")[0]}
    for name, text in texts.items():
        if not text:
            sys.exit(f"The licence of {name} was not found.")
        (folder / name).mkdir()
        (folder / name / "LICENSE").write_text(text)

    packages = [f"{name} {installed[name]['version']}" for name in CONDA_PACKAGES]
    packages += ["libstdc++", f"nanobind {nanobind.version}", "robin-map"]
    (folder / "NOTICE").write_text(NOTICE.format(packages="\n".join(packages)))


if __name__ == "__main__":
    collect(Path(sys.argv[1]), Path(sys.argv[2]))
