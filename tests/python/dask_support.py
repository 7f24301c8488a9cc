"""Small Dask clusters on loopback."""

import contextlib

import headrace as hr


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
