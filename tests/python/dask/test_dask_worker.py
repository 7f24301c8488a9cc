"""`headrace worker`, against a scheduler on loopback."""

import contextlib
import socket
import subprocess
import sys

import headrace as hr
import numpy as np
import pytest
from dask_support import certificate
from headrace._cli import main

distributed = pytest.importorskip("distributed")


@contextlib.contextmanager
def worker(*arguments):
    with subprocess.Popen([sys.executable, "-m", "headrace", "worker", *arguments]) as process:
        try:
            yield process
        finally:
            process.kill()


def test_two_commands_join_over_tls_and_a_stranger_does_not(device, tmp_path, capsys):
    import psutil
    from headrace.dask import placement

    cert, key = certificate(tmp_path, "cluster")
    roles = {
        f"tls_{role}_{part}": path
        for role in ("scheduler", "client")
        for part, path in (("cert", cert), ("key", key))
    }
    security = distributed.Security(require_encryption=True, tls_ca_file=cert, **roles)
    own = hr.Device(device)
    with contextlib.ExitStack() as stack:
        enter = stack.enter_context
        cluster = enter(
            distributed.LocalCluster(n_workers=0, security=security, dashboard_address="127.0.0.1:0")
        )
        client = enter(distributed.Client(cluster))
        common = [cluster.scheduler_address, "--gpus", own.uuid or "cpu", "--tls-ca-file", cert]
        first, second = (enter(worker(*common, "--tls-cert", cert, "--tls-key", key)) for _ in range(2))
        client.wait_for_workers(2, timeout=60)

        places = placement(client)
        label = "cpu0" if device == "cpu" else f"gpu{own.physical_index}"
        names = [f"{socket.gethostname()}-{process.pid}-{label}" for process in (first, second)]
        assert {place["name"] for place in places.values()} == set(names)
        assert all(address.startswith("tls://127.0.0.1:") for address in places)
        for pid in [first.pid, *(place["pid"] for place in places.values())]:
            sockets = psutil.Process(pid).net_connections()
            assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
        sent = client.scatter(hr.Tensor(np.arange(4, dtype=np.int32)).to(device), workers=names[:1])
        seen = client.submit(
            lambda tensor: (tensor.device.uuid, tensor.numpy().sum()), sent, workers=names[1:]
        )
        assert seen.result() == (own.uuid, 6)

        other_cert, other_key = certificate(tmp_path, "stranger")
        stranger = ["--tls-cert", other_cert, "--tls-key", other_key, "--death-timeout", "0.5"]
        assert main(["worker", *common, *stranger]) == 1
        assert "headrace worker: could not" in capsys.readouterr().err
        assert len(client.nthreads()) == 2

        first.terminate()
        assert first.wait(30) == 0
        assert [place["name"] for place in placement(client).values()] == names[1:]
        client.shutdown()
        assert second.wait(30) == 0


PRELOAD = """
import click

@click.command()
@click.option("--colour")
def dask_setup(worker, colour):
    worker.colour = colour
"""


def test_the_command_takes_dask_cudas_flags(tmp_path):
    (preload := tmp_path / "preload.py").write_text(PRELOAD)
    file, pid_file = tmp_path / "scheduler.json", tmp_path / "pid"
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"tcp://127.0.0.1:{server.getsockname()[1]}"
    scheduler = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"scheduler_file": str(file)}}
    flags = f"""--scheduler-file {file} --gpus cpu --listen-address {address} --name only --nthreads 3
        --resources GPU=1,MEM=2e3 --pid-file {pid_file} --death-timeout 1m --no-dashboard --no-rmm-async
        --disable-nvlink --worker-class distributed.Nanny --preload {preload} --colour=red"""
    with (
        distributed.LocalCluster(n_workers=0, **scheduler) as cluster,
        distributed.Client(cluster) as client,
        worker(*flags.split()) as process,
    ):
        client.wait_for_workers(1, timeout=60)
        info = client.scheduler_info(n_workers=1)["workers"][address]
        assert (info["name"], info["nthreads"], info["resources"]) == ("only", 3, {"GPU": 1, "MEM": 2000})
        assert client.run(lambda dask_worker: dask_worker.colour) == {address: "red"}
        assert pid_file.read_text() == str(process.pid)
        process.terminate()
        assert process.wait(30) == 0
        assert not pid_file.exists()


def test_bad_options_say_what_to_change(tmp_path, capsys):
    (present := tmp_path / "present.pem").touch()
    with socket.create_server(("127.0.0.1", 0)) as server:
        place = f"127.0.0.1:{server.getsockname()[1]}"
        for arguments, message in [
            (["127.0.0.1"], "has no port"),
            ([f"tls://{place}"], "pass --tls-ca-file"),
            (
                [f"tcp://{place}", "--tls-ca-file", str(present), "--tls-cert", str(present)],
                "write it with tls://",
            ),
            ([f"tls://{place}", "--tls-cert", str(tmp_path / "absent.pem")], "absent.pem: No such file"),
            ([place, "--gpus", "99"], "99"),
            ([], "no scheduler was named"),
            ([place, "--contact-address", place], "needs listen_address"),
            ([place, "--listen-address", place, "--worker-port", "1"], "leave out host"),
            ([place, "--listen-address", place, "--workers-per-gpu", "2"], "fits one worker"),
            ([place, "--worker-port", "1:2", "--workers-per-gpu", "3"], "need a port each"),
            ([place, "--resources", "GPU"], "must look like"),
            ([place, "--device-memory-limit", "lots"], "device_memory_limit is 'lots'"),
            ([place, "--preload", "wave", "--colour", "red"], "takes --colour red"),
        ]:
            assert main(["worker", *arguments]) == 1
            assert message in capsys.readouterr().err
