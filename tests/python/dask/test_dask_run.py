"""`headrace run` on clusters, against one process."""

import csv
import errno
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from cli_support import contents, manifest
from dask_support import BAD, NAMES, certificate, gpus_of, pids
from headrace._cli import main
from PIL import ImageFile
from support import encode, noise_photo
from waiting import wait_for

distributed = pytest.importorskip("distributed")


HEADRACE = [sys.executable, "-m", "headrace"]
RUN = "run photos --recipe code/mine.py:recipe --batch-size 2 --seed 3"
# The recipe's other half, in a module that no worker can import. Files in the test's folder steer it.
STEERING = """
import os, signal, time
def steer(image):
    if image.size == (13, 13):
        os.kill(os.getpid(), signal.SIGKILL)
    if image.size == (60, 30) and os.path.exists({hold!r}):
        open({hold!r} + f"-{{os.getpid()}}", "w").close()
        while os.path.exists({hold!r}):
            time.sleep(0.01)
    return image
"""


@pytest.fixture(autouse=True)
def recipe(job_folder, tmp_path, monkeypatch):
    """Photo 20 is the one on which a run can be held."""
    monkeypatch.setattr(sys, "path", sys.path[:])
    Path("code").mkdir()
    Path("code/steering.py").write_text(STEERING.format(hold=str(tmp_path / "hold")))
    Path("code/mine.py").write_text(
        "from headrace import transforms as T\nimport steering\n"
        "recipe = T.Compose([steering.steer, T.RandomResizedCrop(16), T.ToTensor()])"
    )
    yield
    Path("hold").unlink(missing_ok=True)


def run(options):
    sys.modules.pop("steering", None)
    return main(f"{RUN} {options}".split())


@pytest.fixture
def expected(device, capsys):
    assert run(f"--device {device} --out alone") == 0
    capsys.readouterr()
    return contents("alone")


@pytest.fixture
def on_cluster(client):
    return f"--scheduler {client.scheduler.address} --out out"


@pytest.fixture
def start():
    """Starts `headrace` or another command, and ends it with all its children after the test."""
    started = []

    def start(arguments, program=HEADRACE, **options):
        started.append(subprocess.Popen([*program, *arguments.split()], start_new_session=True, **options))
        return started[-1]

    yield start
    for process in started:
        try:
            os.killpg(process.pid, signal.SIGKILL)
        except ProcessLookupError:
            continue
        finally:
            process.wait()


def held_worker():
    """The id of the worker that is held in the middle of a run, once some shards are written."""
    wait_for(lambda: list(Path("out/.parts").glob("*.csv")))
    return int(wait_for(lambda: list(Path().glob("hold-*")))[0].name.removeprefix("hold-"))


def test_a_run_survives_a_killed_worker(client, expected, on_cluster, start):
    Path("hold").touch()
    command = start(f"{RUN} {on_cluster}")
    worker = held_worker()
    assert worker in pids(client)
    os.kill(worker, signal.SIGKILL)
    Path("hold").unlink()
    assert command.wait(60) == 0
    assert contents("out") == expected


def test_a_run_resumes_after_its_client_is_killed(client, expected, on_cluster, start, capsys):
    Path("hold").touch()
    command = start(f"{RUN} {on_cluster}")
    held_worker()
    command.kill()
    wait_for(
        lambda: not [key for key in client.cluster.scheduler.tasks.copy() if key[0].startswith("shard-")]
    )
    Path("hold").unlink()
    assert not Path("out/manifest.csv").exists()
    done = {path: path.stat().st_ino for path in Path("out/.parts").glob("*.csv")}
    assert run(on_cluster) == 0
    assert re.search(r"kept from an earlier run, 1 failed", capsys.readouterr().out)
    assert {path: path.stat().st_ino for path in done} == done
    wait_for(lambda: not any(client.run(lambda dask_worker: len(dask_worker.active_threads)).values()))
    assert contents("out") == expected


def test_a_run_is_repeated_after_the_disk_was_full(client, expected, on_cluster, capsys):
    def fill_up():
        room, os.real_fsync = [1] * 5, os.fsync

        def fsync(file):
            if not room:
                os.ftruncate(file, 100)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            del room[:1]

        os.fsync = fsync

    client.run(fill_up)
    try:
        assert run(on_cluster) == 1
        wait_for(lambda: not any(client.run(lambda dask_worker: len(dask_worker.active_threads)).values()))
    finally:
        client.run(lambda: setattr(os, "fsync", os.real_fsync))
    assert "No space left" in capsys.readouterr().err
    assert contents("out").items() < expected.items()
    assert run(on_cluster) == 0
    assert contents("out") == expected


def test_two_runs_at_once_do_no_harm(expected, on_cluster, device, start):
    Path("hold").touch()
    commands = [start(f"{RUN} {on_cluster}"), start(f"{RUN} --device {device} --out out")]
    wait_for(lambda: len(list(Path().glob("hold-*"))) == 2)
    Path("hold").unlink()
    assert [command.wait(60) for command in commands] == [0, 0]
    assert contents("out") == expected


def test_a_resume_mends_what_has_changed(expected, on_cluster, device, capsys):
    shutil.copytree("alone", "out")
    os.truncate("out/000001.npy", 200)
    noise_photo(40, 40, 99).save(NAMES[0])
    assert run(on_cluster) == 0
    assert capsys.readouterr().out.startswith("4 images written")
    assert run(f"--device {device} --out new") == 0
    assert contents("out") == contents("new") != expected


def test_workers_borrow_the_commands_settings(client, on_cluster, device, monkeypatch):
    Path(NAMES[BAD]).write_bytes(encode(noise_photo(90, 90), "jpeg")[:2000])
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    assert (run(on_cluster), run(f"--device {device} --out alone")) == (0, 0)
    assert not any(row["error"] for row in manifest())
    assert contents("out") == contents("alone")
    assert not any(client.run(lambda: sys.modules["PIL.ImageFile"].LOAD_TRUNCATED_IMAGES).values())


def test_workers_with_another_pillow_are_refused(on_cluster, monkeypatch, capsys):
    monkeypatch.setattr("PIL.__version__", "99.0")
    assert run(on_cluster) == 1
    assert "Pillow 99.0; install the same versions" in capsys.readouterr().err
    assert not Path("out").exists()


def test_a_broken_recipe_leaves_no_folder(on_cluster, capsys):
    Path("code/mine.py").write_text("recipe = lambda image: 1 / 0")
    assert run(on_cluster) == 1
    assert "ZeroDivisionError" in capsys.readouterr().err
    assert not Path("out").exists()


def test_a_file_that_kills_its_workers_is_listed(expected, device, start):
    noise_photo(13, 13).save(NAMES[BAD])
    gpu = gpus_of(device) or "cpu"
    assert start(f"{RUN} --gpus {gpu},{gpu} --out out").wait(120) == 0
    with open("out/manifest.csv", newline="") as file:
        [bad] = [row for row in csv.DictReader(file) if row["error"]]
    assert (bad["source"], bad["error"]) == (NAMES[BAD], "it ends the process that reads it (Killed)")
    made = contents("out")
    assert made.keys() == expected.keys()
    assert all(made[name] == expected[name] for name in made if name.suffix == ".npy")
    assert start(f"{RUN} --device {device} --out out").wait(120) == 0
    assert contents("out") == made


def test_separately_started_workers_complete_a_run(expected, device, start):
    options = {"n_workers": 0, "host": "127.0.0.1", "dashboard_address": None, "set_as_default": False}
    with distributed.Client(**options) as watcher:
        address = watcher.scheduler.address
        for _ in range(2):
            start(f"worker {address}", env=os.environ | {"CUDA_VISIBLE_DEVICES": gpus_of(device)}, cwd="/")
        watcher.wait_for_workers(2, timeout=60)
        assert run(f"--scheduler {address} --out out") == 0
        assert all(watcher.run(lambda dask_worker: dask_worker.state.executed_count).values())
    assert contents("out") == expected


def test_a_run_over_tls(expected, tmp_path, capsys):
    cert, key = certificate(tmp_path, "cluster")
    roles = "scheduler", "worker", "client"
    files = {f"tls_{role}_cert": cert for role in roles} | {f"tls_{role}_key": key for role in roles}
    security = distributed.Security(require_encryption=True, tls_ca_file=cert, **files)
    options = {"host": "127.0.0.1", "protocol": "tls://", "processes": False, "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, security=security, **options) as cluster:
        command = f"--scheduler {cluster.scheduler_address} --out out"
        assert run(command) == 1
        assert "needs certificates" in capsys.readouterr().err
        assert run(f"{command} --tls-ca-file {cert} --tls-cert {cert} --tls-key {key}") == 0
    assert contents("out") == expected


def test_tar_shards_are_the_same_from_a_cluster(client, device):
    subprocess.run(["tar", "cf", "in.tar", "photos"], check=True)
    command = "run in.tar --recipe imagenet-train --format jpeg --tar --batch-size 7 --out"
    assert main(f"{command} alone --device {device}".split()) == 0
    assert main(f"{command} out --scheduler {client.scheduler.address}".split()) == 0
    assert contents("out") == contents("alone")
