"""`map_batches` and `headrace run` on clusters, against one process and Pillow."""

import csv
import errno
import os
import re
import runpy
import signal
import subprocess
import sys
import time
from pathlib import Path

import headrace as hr
import numpy as np
import pytest
from dask_support import cluster_client, gpus_of
from headrace import transforms as T
from headrace._cli import main
from PIL import Image
from support import noise_photo
from test_dask_worker import certificate

distributed = pytest.importorskip("distributed")

from headrace.dask import map_batches  # noqa: E402

HEADRACE = [sys.executable, "-m", "headrace"]
NAMES = [f"photos/{i:02}.jpg" for i in range(40)]
BAD = 7
GOOD = NAMES[:BAD] + NAMES[BAD + 1 :]
AUGMENT = T.Compose([T.RandomResizedCrop(16), T.RandomHorizontalFlip(), T.ToTensor()])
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


@pytest.fixture(scope="module")
def client(device):
    import dask

    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 1}),
        cluster_client(device, threads_per_worker=2, env={"NVIDIA_TF32_OVERRIDE": "0"}) as client,
    ):
        yield client


@pytest.fixture(autouse=True)
def workplace(client, tmp_path, monkeypatch):
    """A current folder that is not the workers'. Photo 20 is the one on which a run can be held."""
    client.wait_for_workers(2, timeout=60)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    Path("photos").mkdir()
    for i, name in enumerate(NAMES):
        noise_photo(40 + i, 30, i).save(name)
    Path(NAMES[BAD]).write_text("<html>")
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


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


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


def wait_for(find):
    deadline = time.monotonic() + 60
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def held_worker():
    """The id of the worker that is held in the middle of a run, once some shards are written."""
    wait_for(lambda: list(Path("out/.parts").glob("*.csv")))
    return int(wait_for(lambda: list(Path().glob("hold-*")))[0].name.removeprefix("hold-"))


def pids(client):
    return set(client.run(os.getpid).values())


def test_batches_equal_one_process_whatever_their_size(client, device):
    with hr.seed(5):
        expected = hr.stack(AUGMENT(hr.Batch(GOOD * 3)), device=device, dtype="float16").numpy()
    for size, sources in (1, GOOD), (7, list(map(Path, GOOD))), (500, [Path(n).read_bytes() for n in GOOD]):
        futures = map_batches(
            client, sources * 3, AUGMENT, lambda t: t.numpy(), size, seed=5, dtype="float16"
        )
        results = client.gather(futures)
        assert [len(result) for result in results[:-1]] == [size] * (len(futures) - 1)
        np.testing.assert_array_equal(np.concatenate(results), expected, strict=True)
    [whole] = map_batches(client, NAMES[:1], None, lambda t: (t.device.uuid, t.numpy()))
    assert whole.result()[0] == hr.Device(device).uuid
    np.testing.assert_array_equal(whole.result()[1][0].transpose(1, 2, 0), Image.open(NAMES[0]))


def test_a_bad_file_fails_its_own_batch_alone(client):
    futures = map_batches(client, NAMES * 3, AUGMENT, len, 1)
    distributed.wait(futures)
    assert [k for k, future in enumerate(futures) if future.status != "finished"] == [BAD, BAD + 40, BAD + 80]
    with pytest.raises(hr.DecodeError, match=NAMES[BAD]):
        futures[BAD].result()
    [future] = map_batches(client, NAMES, AUGMENT, lambda t: (t.failures, t.numpy()), on_error="zeros")
    failures, pixels = future.result()
    assert [error.index for error in failures] == [k for k in range(40) if not pixels[k].any()] == [BAD]


def test_mistakes_are_refused_at_the_call(client):
    assert map_batches(client, [], None, len) == []
    for wrong in {"batch_size": 0}, {"on_error": "skip"}, {"setup": 3}, {"seed": 0.5}:
        with pytest.raises((TypeError, ValueError), match=next(iter(wrong))):
            map_batches(client, NAMES, None, len, **wrong)
    with pytest.raises(TypeError, match="map_batches"):
        map_batches(client, NAMES[0], None, len)


def test_setup_runs_once_in_each_worker_and_again_after_its_death(client, tmp_path):
    log, hold = tmp_path / "log", tmp_path / "hold"

    def setup():
        with log.open("a") as file:
            print(os.getpid(), file=file)
        time.sleep(0.1)  # The worker's other thread arrives meanwhile.
        return os.getpid()

    def function(tensor, state):
        while hold.exists():
            time.sleep(0.01)
        return state == os.getpid()

    hold.touch()
    first = pids(client)
    futures = map_batches(client, GOOD, AUGMENT, function, 1, setup)
    wait_for(lambda: log.exists() and len(log.read_text().split()) >= 2)
    os.kill(min(first), signal.SIGKILL)
    wait_for(lambda: len(log.read_text().split()) >= 3)
    hold.unlink()
    assert client.gather(futures) == [True] * len(GOOD)
    assert sorted(map(int, log.read_text().split())) == sorted(first | pids(client))


def test_a_plain_dask_cluster_shares_even_two_batches():
    options = {"n_workers": 2, "threads_per_worker": 1, "processes": False, "dashboard_address": None}
    with distributed.Client(host="127.0.0.1", protocol="tcp://", set_as_default=False, **options) as plain:
        futures = map_batches(
            plain, GOOD, AUGMENT, lambda _, name: name, 20, lambda: distributed.get_worker().name
        )
        assert sorted(plain.gather(futures)) == [0, 1]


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


def test_the_inference_example(client, monkeypatch):
    timm, torch = pytest.importorskip("timm"), pytest.importorskip("torch")
    name = "test_resnet.r160_in1k"
    model = timm.create_model(name).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    with torch.no_grad():
        features = model.forward_head(
            model.forward_features(torch.stack([transform(Image.open(n)) for n in GOOD])), pre_logits=True
        )
        # A head that gives photo k the class k, since its features are nearest to their own.
        centred = torch.nn.functional.normalize(features - features.mean(0))
        model.fc.weight.zero_()[: len(GOOD)] = centred
        model.fc.bias.zero_()[: len(GOOD)] = -centred @ features.mean(0)
    torch.save(model.state_dict(), "weights.pt")
    example = Path(__file__).parents[2] / "examples" / "dask_inference.py"
    options = (
        f"photos --model {name} --weights weights.pt --batch-size 40 --scheduler {client.scheduler.address}"
    )
    monkeypatch.setattr(sys, "argv", [str(example), *options.split()])
    runpy.run_path(str(example))["main"]()
    with open("predictions.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["source"] for row in rows] == NAMES
    assert "<html>" in rows.pop(BAD)["error"]
    assert [int(row["class"]) for row in rows] == list(range(len(GOOD)))
