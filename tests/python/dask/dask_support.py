"""Small Dask clusters on loopback, and photos for their jobs."""

import contextlib
import os
import shutil
import subprocess
from pathlib import Path

import headrace as hr
import pytest
from support import noise_photo

NAMES = [f"photos/{i:02}.jpg" for i in range(40)]
BAD = 7
GOOD = NAMES[:BAD] + NAMES[BAD + 1 :]


def gpus_of(device):
    """The CUDA_VISIBLE_DEVICES argument for the `device` fixture."""
    return hr.Device(device).uuid or ""


@contextlib.contextmanager
def cluster_client(device, workers=2, **options):
    """A client of `workers` workers that share `device`. The cluster is `client.cluster`."""
    from distributed import Client
    from headrace.dask import LocalCUDACluster

    options = {"dashboard_address": ":0", "workers_per_gpu": workers} | options
    with LocalCUDACluster(gpus_of(device), **options) as cluster, Client(cluster) as client:
        yield client


def make_photos():
    Path("photos").mkdir()
    for i, name in enumerate(NAMES):
        noise_photo(40 + i, 30, i).save(name)
    Path(NAMES[BAD]).write_text("<html>")


def pids(client):
    return set(client.run(os.getpid).values())


def certificate(folder, name):
    """A self-signed certificate and its key."""
    if not shutil.which("openssl"):
        pytest.skip("needs the openssl command")
    cert, key = str(folder / f"{name}.pem"), str(folder / f"{name}.key")
    command = f"openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN={name}".split()
    subprocess.run([*command, "-out", cert, "-keyout", key], check=True, capture_output=True)
    return cert, key
