"""Spilling, transfers between GPUs and RMM, on the simulated driver. Its GPUs 0 to 3 are peers."""

import dataclasses
import logging
import os
import sys
import threading
import types
from pathlib import Path
from unittest import mock

import headrace as hr
import numpy as np
import pytest
import simulation
from headrace import transforms as T

pytest.importorskip("distributed")

MIB = 1 << 20


def numbers(start, size=MIB):
    return np.arange(start, start + size // 4, dtype=np.int32)


def on_gpu(start, size=MIB):
    return hr.Tensor(numbers(start, size)).to("cuda:0")


@dataclasses.dataclass
class Result:
    tensor: object
    other: object = None


def levels(store):
    return [sorted(level) for level in (store.device, store.host, store.disk)]


def spill_in_order(folder):
    from distributed.protocol import deserialize, serialize
    from headrace.dask import _spilling

    # Dask keeps 60% of the memory limit, which is two values.
    store = _spilling.GpuStore(folder, device_limit=2 * MIB, memory_limit=4 * MIB, log_spilling=True)
    logger = logging.getLogger("distributed.worker")
    with mock.patch.object(logger, "info") as logged:
        for key in range(6):
            store[key] = on_gpu(key)
    assert levels(store) == [[4, 5], [2, 3], [0, 1]]
    assert [call.args[1] for call in logged.call_args_list] == [0, 1, 2, 0, 3, 1]
    assert hr.memory_info().in_use == 2 * MIB
    assert len(os.listdir(Path(folder, "storage"))) == 2
    store[4]
    np.testing.assert_array_equal(store[0].numpy(), numbers(0))
    assert sorted(store.device) == [0, 4]
    assert (len(store), sorted(store)) == (6, [*range(6)])

    token = _spilling.sending.set(True)
    sent = [serialize(store[key]) for key in range(6)]
    _spilling.sending.reset(token)
    assert sorted(store.device) == [0, 4]
    for key in range(6):
        for tensor in deserialize(*sent[key]), store[key]:
            assert tensor.device == hr.Device(0)
            np.testing.assert_array_equal(tensor.numpy(), numbers(key))

    store["large"] = on_gpu(7, 3 * MIB)
    assert sorted(store.device) == [4, 5]
    np.testing.assert_array_equal(store["large"].numpy(), numbers(7, 3 * MIB))
    assert "large" not in store.device
    for key in store:
        del store[key]
    assert levels(store) == [[], [], []]

    circle = [{"x": Result(on_gpu(1))}]
    circle.append(circle)
    store["nested"] = circle[0]
    store["stuck"] = Result(on_gpu(2), threading.Lock())
    store["host"] = hr.Tensor(numbers(3))
    store["new"] = store["newer"] = on_gpu(4)
    assert levels(store) == [["new", "newer", "stuck"], ["host", "nested"], []]
    np.testing.assert_array_equal(store["nested"]["x"].tensor.numpy(), numbers(1))
    assert len(list(_spilling._arrays.on_gpu(circle))) == 1

    store.clear()
    store["mixed"] = on_gpu(0), numbers(1, 2 * MIB)
    while store.fast:
        store.evict()
    assert levels(store) == [[], [], ["mixed"]]
    simulation.assert_clean([1])


def test_the_least_recently_used_values_go_to_the_host_and_on_to_disk(tmp_path):
    simulation.run(spill_in_order, str(tmp_path), gpus=2)


def watch_the_host():
    """Counts the tensors that this worker copies to the host."""
    hr._core.tensor_bytes = mock.Mock(wraps=hr._core.tensor_bytes)


def host_copies(dask_worker):
    count = hr._core.tensor_bytes.call_count
    hr._core.tensor_bytes.reset_mock()
    return count


def make_nested():
    image = hr.from_array(np.zeros((128, 128, 3), np.uint8))
    failed = hr.stack(T.Resize((128, 128))(hr.Batch([b"<html>", image])), on_error="zeros")
    return "label", {"tensors": [on_gpu(1), on_gpu(2, 64)]}, failed


def look_at_nested(value):
    label, inner, failed = value
    tensors = [*inner["tensors"], failed]
    assert (label, [error.index for error in failed.failures]) == ("label", [0])
    np.testing.assert_array_equal(tensors[0].numpy(), numbers(1))
    np.testing.assert_array_equal(tensors[1].numpy(), numbers(2, 64))
    return {tensor.device.physical_index for tensor in tensors}


def send_and_spill():
    from distributed import Client, wait
    from headrace.dask import LocalCUDACluster, get_cluster_configuration, get_device_total_memory

    assert get_device_total_memory(4) == 64 * MIB
    with (
        LocalCUDACluster("0,1,4", device_memory_limit=1 / 16, dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        found = get_cluster_configuration(client)
        assert (found["device-memory-limit"], found["nworkers"]) == (4 * MIB, 3)
        client.run(watch_the_host)
        made = client.submit(make_nested, workers=[0])  # Dask-CUDA's name for it.
        for name, own, copies in ("gpu1", 1, 1), ("gpu4", 4, 3):  # One tensor is small. GPU 4 is no peer.
            assert client.submit(look_at_nested, made, workers=[name], pure=False).result() == {own}
            assert sum(client.run(host_copies).values()) == copies
        contexts = client.run(lambda: list(simulation.counters().contexts_created))
        assert sorted(contexts.values()) == [[0], [1], [4]]
        assert not any(client.run(lambda: sys.modules["headrace.dask._transfers"]._arrived).values())

        held = client.map(on_gpu, range(8), workers=["gpu0"])
        wait(held)
        client.run(host_copies)  # The counter holds its arguments.
        assert max(client.run(lambda: hr.memory_info().in_use).values()) <= 4 * MIB
        for name in "gpu1", "gpu0":
            sums = client.map(lambda tensor: int(tensor.numpy().sum()), held, workers=[name], pure=False)
            assert client.gather(sums) == [numbers(start).sum() for start in range(8)]


def test_tensors_go_from_gpu_to_gpu_and_a_job_holds_twice_the_limit():
    simulation.run(send_and_spill, same_model=True, memory_mib=64, execute=True)


def share_torch_tensors():
    import torch
    from headrace.dask import _arrays

    values = torch.arange(2 * 3 * 4 * 6).reshape(2, 3, 4, 6)
    for host in (
        values.double().contiguous(memory_format=torch.channels_last).requires_grad_(),
        values.bfloat16().permute(2, 0, 3, 1),
        values % 3 == 0,
    ):
        tensor, rebuild = _arrays.take_apart(host.detach().cuda().requires_grad_(host.requires_grad))
        shared = hr._core.share_tensor(tensor)
        back = rebuild(hr._core.receive_tensor(*shared, tensor.shape, tensor.dtype, []))
        assert (back.is_cuda, back.stride(), back.requires_grad) == (True, host.stride(), host.requires_grad)
        torch.testing.assert_close(back.cpu(), host, rtol=0, atol=0)


def test_torch_tensors_keep_their_type_and_layout():
    simulation.run_beside_torch(share_torch_tensors, gpus=1)


def test_sizes_mean_what_they_mean_to_dask_cuda():
    from headrace.dask._options import GpuOptions

    def limit(given, total=1000, workers=1):
        return GpuOptions.take(given, {}).device_limit(total, workers)

    assert [limit("default"), limit("default", workers=2), limit("default", None)] == [800, 400, None]
    assert [limit(size) for size in (None, 0, 0.0, "0", "0 GB", "auto")] == [None] * 6
    assert [limit(size) for size in (1, "1", 1.0, "1.0", 0.25, "0.25")] == [1, 1, 1000, 1000, 250, 250]
    assert [limit(size) for size in ("30 B", "2kB", "1KiB", 2e9, "1e3")] == [30, 2000, 1024, 2 * 10**9, 1000]
    for size in -1, "lots", "GB", "5 parsecs", True, float("nan"), [1]:
        with pytest.raises(ValueError, match="device_memory_limit is"):
            limit(size)
    with pytest.raises(ValueError, match="give bytes"):
        limit(0.5, None)


def stand_in(monkeypatch, name, **members):
    module = types.ModuleType(name)
    vars(module).update(members, __spec__=mock.Mock())
    monkeypatch.setitem(sys.modules, name, module)


class Resources:
    """Stands in for `rmm.mr`, which needs a real driver. A resource is its name and arguments."""

    def __getattr__(self, name):
        return lambda *args, **named: (name, *args, *named.items())

    def set_current_device_resource(self, resource):
        self.current = resource


def test_rmm_gets_the_resources_that_were_asked_for(monkeypatch, tmp_path):
    from headrace.dask._rmm import RmmOptions

    stand_in(monkeypatch, "rmm", mr=(resources := Resources()))
    stand_in(monkeypatch, "rmm.allocators.cupy", rmm_cupy_allocator="RMM's")
    stand_in(monkeypatch, "cupy", cuda=(cuda := mock.Mock()))

    def resource(**options):
        RmmOptions.take(options).set_up("gpu3", 10_000)
        assert not options
        return resources.current

    pool = "PoolMemoryResource", ("CudaMemoryResource",), 1792, 4864
    assert resource(rmm_pool_size="2kB", rmm_maximum_pool_size=0.5) == pool
    managed = "PoolMemoryResource", ("ManagedMemoryResource",), 512, None
    logged = "LoggingResourceAdaptor", managed, str(tmp_path / "rmm_log_gpu3.txt")
    assert resource(
        rmm_pool_size=512, rmm_managed_memory=True, rmm_log_directory=tmp_path, rmm_track_allocations=True
    ) == ("TrackingResourceAdaptor", logged)
    native = "CudaAsyncMemoryResource", ("initial_pool_size", None), ("release_threshold", 256)
    assert resource(
        rmm_async=True,
        rmm_release_threshold=300,
        rmm_maximum_pool_size="1KiB",
        rmm_allocator_external_lib_list="cupy",
    ) == ("LimitingResourceAdaptor", native, 1024)
    cuda.set_allocator.assert_called_once_with("RMM's")


def test_switches_choose_ucx_and_its_transports(monkeypatch):
    import dask
    from headrace.dask._options import GpuOptions

    stand_in(monkeypatch, "distributed_ucxx")

    def chosen(**options):
        with dask.config.set({"distributed-ucxx": {}}):
            GpuOptions.take(None, options)
            found = dask.config.get("distributed-ucxx")
            return options["protocol"], [found.get(name) for name in ("tcp", "infiniband", "nvlink")]

    assert chosen() == (None, [None] * 3)
    assert chosen(protocol="ucx") == ("ucx", [None] * 3)
    assert chosen(enable_nvlink=True) == ("ucx", [None, None, True])
    assert chosen(protocol="ucx", enable_infiniband=False) == ("ucx", [True, False, True])


def test_missing_libraries_and_conflicts_are_refused_before_anything_starts(monkeypatch):
    from headrace.dask import CUDAWorker, LocalCUDACluster

    for name in "rmm", "cudf", "distributed_ucxx":
        monkeypatch.setitem(sys.modules, name, None)
    for options, kind, message in [
        ({"rmm_pool_size": "1GB"}, ImportError, "rmm_pool_size needs rmm; run: pip install rmm-cu13"),
        ({"rmm_async": True}, ValueError, "rmm_async needs rmm"),
        ({"protocol": "ucx"}, ImportError, "pip install distributed-ucxx-cu13"),
        ({"enable_nvlink": True}, ImportError, "enable_nvlink needs distributed_ucxx"),
        ({"enable_cudf_spill": True}, ImportError, "pip install cudf-cu13"),
        ({"enable_nvlink": True, "protocol": "tcp"}, TypeError, "the protocol is tcp"),
        ({"enable_nvlink": True, "rmm_managed_memory": True}, ValueError, "managed memory over NVLink"),
        ({"rmm_async": True, "rmm_managed_memory": True}, ValueError, "different allocators"),
        ({"rmm_release_threshold": "1GB"}, ValueError, "also pass rmm_async"),
        ({"rmm_maximum_pool_size": "1GB"}, ValueError, "also pass rmm_pool_size"),
        ({"rmm_allocator_external_lib_list": "torch,jax"}, ValueError, "has 'jax'"),
        ({"rmm_pool_size": "plenty"}, ValueError, "rmm_pool_size is 'plenty'"),
    ]:
        with pytest.raises(kind, match=message):
            LocalCUDACluster("", **options)
        with pytest.raises(kind, match=message):
            CUDAWorker("127.0.0.1:1", CUDA_VISIBLE_DEVICES="", **options)
