"""Runs the manual's commands, made small. Those that install or build are checked against the tree."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from headrace import _cli
from loopback import torchrun, unused_port
from manual import ROOT

# The tests' folder of photos stands for each of these.
PLACES = {"DIR": "photos/class", "PHOTOS": "photos", "FOLDER": "splits", "photo.jpg": "photos/class/00.jpg"}
# One row of the benchmark for each of its programs. Here nobody runs nvJPEG.
ROWS_WITH_A_PEER = [
    "exec-imagenet",
    "cpu",
    "png",
    "mixed",
    "run-to-tars",
    "progressive",
    "loader-4",
    "resnet18",
]
ROWS_WITHOUT = ["train-8x2", "cvcuda-loop", "encode"]
# What is added to a program's arguments, so that it soon ends.
SMALL = {
    "bench": "--seconds 0.01 --runs 1 --pool-mb 0.1 --batch-size 4",
    "bench/run.py": "--seconds 0.01 --runs 1 --pool-mb 0.1 --no-nvjpeg --workers 0 --batch-size 2 --rows "
    + " ".join(ROWS_WITH_A_PEER + ROWS_WITHOUT),
    "bench/scaling.py": "--count 1 --side 16",
    "bench/dask_rate.py": "--seconds 0.01",
    "examples/train_imagenet.py": "--model resnet18 --size 32 --epochs 1 --workers 1",
}
NEEDS_GPU = {"bench/dask_rate.py"}  # Its least work is thousands of images.
# How a benchmark ends that has missed its target, which says nothing at these sizes.
VERDICT = re.compile(r"(a cost grew|a worker reached) [^\n]*\n\Z")


def text_of(name):
    return (ROOT / name).read_text()


def run_script(launcher, script, arguments):
    if script == "bench/run.py":
        Path("docs").mkdir()
        Path("docs/performance.md").write_text(text_of("docs/performance.md"))
    Path("splits").mkdir(exist_ok=True)
    for split in Path("splits/train"), Path("splits/val"):
        if not split.exists():
            split.symlink_to("../photos")
    arguments = [PLACES.get(word, word) for word in arguments] + SMALL[script].split()
    command = [sys.executable, *launcher, ROOT / script, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=250)
    assert done.returncode == 0 or VERDICT.search(done.stderr), done.stdout + done.stderr
    return done.stdout


def check_exec(launcher, arguments):
    """The reader's script gets its arguments, and Headrace waits for its imports."""
    Path("train.py").write_text("import sys; print('_headrace_exec' in sys.modules, *sys.argv[1:])")
    command = [sys.executable, *launcher, "-m", "headrace", "exec", *arguments]
    script = next(place for place, word in enumerate(arguments) if word in ("train", "train.py"))
    printed = subprocess.check_output(command, text=True, timeout=100)
    assert printed.split() == ["True", *arguments[script + 1 :]]


def check_make(arguments):
    for word in arguments:
        name, is_variable, _ = word.partition("=")
        assert re.search(rf"\$[({{]{name}\b" if is_variable else rf"\n{name}:", text_of("Makefile")), word


def check_pip(arguments):
    for word in arguments:
        if option := re.match(r"cmake\.define\.(\w+)=", word):
            assert re.search(rf"\n(set|option)\({option[1]} ", text_of("CMakeLists.txt")), word


def check_packages(packages):
    """They are those that a user's build asks for, and that the Makefile installs."""
    for_users = re.sub(r"(?s)if\(HEADRACE_DEVELOP\).*?endif\(\)", "", text_of("cmake/Dependencies.cmake"))
    asked = re.findall(r"(?:headrace_find\(|APPEND headrace_missing )([\w+-]+)", for_users)
    assert sorted(packages) == sorted(asked)
    assert set(packages) <= set(re.split(r"[\s()]+", text_of("scripts/install_system.sh")))


class Shell:
    """Works in the current folder, which holds `photos/class`. `printed` has each script's output."""

    def __init__(self, request, device):
        self.request, self.device = request, device
        self.printed = {}
        self.started = []
        self.port = None

    def run(self, line):
        match shlex.split(line, comments=True):
            case ["headrace", "doctor"]:
                assert _cli.main(["doctor"]) == 0
            case ["dask", "scheduler", "--host", _]:
                self.start_scheduler()
            case ["headrace", "worker", address]:
                self.join(re.sub(r"//[\d.]+:8786$", f"//127.0.0.1:{self.port}", address))
            case ["headrace", "exec", *arguments]:
                check_exec([], arguments)
            case ["torchrun", "--nproc-per-node", _, "-m", "headrace", "exec", *arguments]:
                check_exec(torchrun(1), arguments)
            case ["headrace", command, *arguments]:
                small = SMALL.get(command, "").split()
                assert _cli.main([command, *arguments, "--device", self.device, *small]) == 0
            case ["python", script, *arguments]:
                if self.device != "cpu" or script not in NEEDS_GPU:
                    self.printed[script] = run_script([], script, arguments)
            case ["torchrun", "--nproc-per-node", _, script, *arguments]:
                self.printed[script] = run_script(torchrun(1), script, arguments)
            case ["make", *arguments]:
                check_make(arguments)
            case ["pip", "install", *arguments]:
                check_pip(arguments)
            case ["sudo", "apt-get", "install", *packages]:
                check_packages(packages)
            case ["cmake", *_]:  # scripts/test_install.sh takes these from the page, and runs them.
                assert f"\n{line}\n" in text_of("docs/install.md")
            case _:
                pytest.fail(f"nothing checks the command {line}")

    def start(self, *arguments):
        process = subprocess.Popen([sys.executable, "-m", *arguments])
        self.request.addfinalizer(process.wait)
        self.request.addfinalizer(process.kill)
        self.started.append(process)

    def start_scheduler(self):
        self.port = unused_port()
        places = ["--host", "127.0.0.1", "--port", self.port, "--dashboard-address", "127.0.0.1:0"]
        self.start("dask", "scheduler", *places)

    def join(self, address):
        """A worker joins the scheduler, and both end when that is shut down."""
        from distributed import Client

        assert address == f"tcp://127.0.0.1:{self.port}"
        self.start("headrace", "worker", address)
        with Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(1, timeout=60)
            client.shutdown()
        assert [process.wait(60) for process in self.started] == [0, 0]
