"""torchcodec's `VideoDecoder`, traced and as the reference."""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from video_files import av


def test_traced_frames_are_lazy_and_equal_torchcodecs(tmp_path, device):
    if importlib.util.find_spec("torchcodec") is None:
        pytest.skip("torchcodec is not installed")
    # torchcodec needs an FFmpeg, and PyAV's will do under its usual names.
    libraries = Path(av.__file__).parents[1] / "av.libs"
    for library in libraries.glob("lib*"):
        if named := re.fullmatch(r"(lib(?:av|sw)\w+)-\w+(\.so\.\d+)[.\d]*", library.name):
            (tmp_path / f"{named[1]}{named[2]}").symlink_to(library)
    folders = filter(None, [str(tmp_path), str(libraries), os.environ.get("LD_LIBRARY_PATH")])
    command = [sys.executable, Path(__file__).with_name("torchcodec_calls.py"), tmp_path, device]
    subprocess.run(command, env=os.environ | {"LD_LIBRARY_PATH": os.pathsep.join(folders)}, check=True)
