"""`headrace exec` starts a script as `python` does."""

import importlib.util
import os
import signal
import subprocess
import sys
import textwrap

import pytest

EXEC = ["-m", "headrace", "exec"]
NO_GPU = "  batches were made on the CPU, since torch finds no GPU\n"
TELLS = """
import os, sys
print(sys.argv, __name__, __file__, __spec__ and __spec__.name, sys.path, sys.flags, sorted(globals()))
print(sys.stdout.write_through, sys.warnoptions, sys.modules["sitecustomize"].mark, "numpy" in sys.modules)
def fail():
    raise KeyError(1)
sys.exit(int(sys.argv[1])) if sys.argv[1].isdigit() else fail()
"""


def run(*arguments, **variables):
    command = [sys.executable, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables, timeout=200)
    return done.returncode, done.stdout, done.stderr


@pytest.fixture
def script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda text, name="train.py": (tmp_path / name).write_text(textwrap.dedent(text))


@pytest.mark.parametrize(
    ("flags", "command"),
    [([], ["train.py", "7", "--", "--strict", "-m", "--v"]), (["-u", "-O"], ["-m", "train", "raise", "-h"])],
)
def test_a_script_sees_what_it_sees_under_python(flags, command, script, tmp_path):
    script(TELLS)
    script("mark = 'their own'", "sitecustomize.py")
    path = os.pathsep.join([str(tmp_path), os.environ["PYTHONPATH"]])
    expected = run(*flags, *command, PYTHONPATH=path)
    assert "their own False" in expected[1]
    assert run(*flags, *EXEC, "--verify", "1", *command, PYTHONPATH=path) == expected


def test_ctrl_c_is_pythons(script):
    script("import os, signal, time\nos.kill(os.getpid(), signal.SIGINT)\ntime.sleep(60)")
    expected = run("train.py")
    assert expected[0] == -signal.SIGINT
    assert run(*EXEC, "train.py") == expected


def test_flags_that_would_silently_leave_headrace_out_are_refused(script):
    status, _, errors = run("-E", *EXEC, "train.py")
    assert (status, errors.count("\n")) == (1, 1)
    assert "call headrace.install()" in errors


# As Lightning does, the first rank starts the others. The worker imports the script again.
RANKS = """
import io, os, subprocess, sys
if __name__ == "__main__" and "RANK" not in os.environ:
    if sys.argv[1:]:
        import headrace
        headrace.install(strict=True)
    sys.exit(subprocess.call([sys.executable, __file__], env=os.environ | {"RANK": "0"}))

from numpy import array
import torch
from PIL import Image

class Reds(torch.utils.data.Dataset):
    def __len__(self):
        return 6

    def __getitem__(self, index):
        Image.new("RGB", (9, 9), (index, 0, 0)).save(file := io.BytesIO(), "PNG")
        return array(Image.open(file))

if __name__ == "__main__":
    loader = torch.utils.data.DataLoader(Reds(), 3, num_workers=1, multiprocessing_context="spawn")
    print([batch[:, 0, 0, 0].tolist() for batch in loader], {"torchvision", "cv2"} & set(sys.modules))
"""


def test_ranks_and_spawned_workers_are_covered(script):
    script(RANKS)
    status, printed, errors = run("train.py", "install", CUDA_VISIBLE_DEVICES="")
    assert (status, printed) == (0, "[[0, 1, 2], [3, 4, 5]] set()\n"), errors
    assert errors == "headrace: 6 of 6 images stayed lazy (100%)\n" + NO_GPU


@pytest.mark.parametrize(
    "command",
    [["python", "train.py"], [sys.executable, "train.py"], ["bash", "-c", '"$0" train.py', sys.executable]],
)
def test_a_program_that_starts_python_is_covered(command, script):
    script("""
        import sys
        print(sys.executable, "_headrace_exec" in sys.modules, sys.stdout.write_through)
        sys.exit(5)
    """)
    os.mkdir("python")
    status, printed, errors = run(*EXEC, "-u", *command, PATH=os.defpath, PYTHONUNBUFFERED="")
    python, *others = printed.split()
    assert (status, others) == (5, ["True", "True"]), errors
    assert os.path.dirname(python) == os.path.dirname(sys.executable)


def test_a_shells_pipes_end_as_always():
    assert run(*EXEC, "bash", "-c", "yes | head -1") == (0, "y\n", "")


def test_a_script_comes_before_a_program_of_its_name(script):
    script("import sys; print(sys.stdout.write_through)", "bash")
    assert run(*EXEC, "-u", "bash", PYTHONUNBUFFERED="") == (0, "True\n", "")


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        (["train.sh"], "`headrace exec bash train.sh`"),
        (["train.ipynb"], "headrace.install()"),
        (["-O", "train.py"], "-O; see headrace exec --help"),
    ],
)
def test_mistakes_get_advice(command, advice, script):
    script("{}", command[-1])
    status, _, errors = run(*EXEC, *command)
    assert status
    assert advice in errors


STAND_INS = """
import nvcv.cuda
from cvcuda import Stream
from nvidia import nvimgcodec
print(nvcv.__name__, Stream is nvcv.cuda.Stream, nvimgcodec.__name__)
"""


def test_cvcuda_and_nvimgcodec_are_ours_unless_they_are_installed(script):
    if importlib.util.find_spec("cvcuda"):
        pytest.skip("CV-CUDA is installed")
    script(STAND_INS)
    status, printed, errors = run(*EXEC, "train.py")
    assert (status, printed) == (0, "headrace.compat.nvcv True headrace.compat.nvimgcodec\n"), errors
    script("print('theirs')", "cvcuda.py")
    script("import cvcuda, nvcv")
    _, printed, errors = run(*EXEC, "train.py")
    assert (printed, errors.splitlines()[-1]) == ("theirs\n", "ModuleNotFoundError: No module named 'nvcv'")
