"""Two workers on the back end under test, and the values that travel between them."""

import io
import os
import subprocess
import sys
from pathlib import Path

import headrace as hr
import numpy as np
import PIL.Image
import pytest
from dask_support import cluster_client
from headrace import transforms as T

distributed = pytest.importorskip("distributed")

PIXELS = np.random.default_rng(0).integers(0, 256, (64, 96, 3), dtype=np.uint8)


@pytest.fixture(scope="module")
def client(device, tmp_path_factory):
    preload = tmp_path_factory.mktemp("dask") / "mark_worker.py"
    preload.write_text("def dask_setup(worker):\n    worker.marked = True\n")
    options = {"threads_per_worker": 2, "memory_limit": "8GiB", "preload": str(preload)}
    with cluster_client(device, **options) as client:
        yield client


def png(pixels=PIXELS):
    PIL.Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def spill(dask_worker, key):
    data = dask_worker.data
    if key in getattr(data, "device", ()):
        data._spill(key)
    while data.fast:
        data.evict()
    return key in data.disk


def tour(client, value, look):
    """What `look` sees after a scatter, a move to the other worker and a spill; then the value and size."""
    first, second = sorted(client.nthreads())
    sent = client.scatter(value, workers=[first], hash=False)
    seen = [client.submit(look, sent, workers=[first], pure=False).result()]
    moved = client.submit(lambda value: value, sent, workers=[second])
    seen.append(client.submit(look, moved, workers=[second], pure=False).result())
    assert client.run(spill, key=moved.key, workers=[second]) == {second: True}
    seen.append(client.submit(look, moved, workers=[second], pure=False).result())
    assert seen == seen[:1] * 3
    return seen[0], client.gather(moved), client.nbytes(summary=False)[moved.key]


def test_workers_say_where_they_run_and_take_their_options(client, device):
    from headrace.dask import placement

    own = hr.Device(device)
    places = placement(client).values()
    names = ["cpu0", "cpu1"] if device == "cpu" else [f"gpu{own.physical_index}{end}" for end in ("", "-1")]
    assert sorted(place["name"] for place in places) == names
    assert {(place["uuid"], place["physical_index"]) for place in places} == {(own.uuid, own.physical_index)}

    def options(dask_worker):
        return dask_worker.marked, dask_worker.state.nthreads, dask_worker.memory_manager.memory_limit

    limit = min(8 << 30, distributed.system.MEMORY_LIMIT)
    assert set(client.run(options).values()) == {(True, 2, limit)}
    assert sum(client.run(lambda: hr.settings.threads).values()) <= max(hr.settings.threads, 2)


def test_everything_listens_on_loopback(client):
    import psutil

    cluster = client.cluster
    assert cluster.scheduler.http_server.address == "127.0.0.1"
    for server in [cluster.scheduler, *cluster.workers.values()]:
        assert server.listen_address.startswith("tcp://127.0.0.1:")
    for pid in client.run(os.getpid).values():
        sockets = psutil.Process(pid).net_connections()
        assert {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"} == {"127.0.0.1"}


def test_a_tensor_stays_on_its_kind_of_device(client, device):
    for place in {"cpu", device}:
        tensor = hr.Tensor(PIXELS.astype(np.float32)).to(place)
        seen, back, size = tour(client, tensor, lambda tensor: tensor.device.uuid)
        assert (seen, back.device, size) == (tensor.device.uuid, tensor.device, PIXELS.size * 4)
        np.testing.assert_array_equal(back.numpy(), PIXELS)


def test_images_and_batches_travel_uncomputed(client):
    image = hr.open(png()).transpose(hr.Transpose.FLIP_TOP_BOTTOM)
    seen, back, size = tour(client, image, lambda image: image._im is None)
    assert seen
    assert len(png()) <= size < len(png()) + 2000
    np.testing.assert_array_equal(back, PIXELS[::-1])

    files = [png(), png(~PIXELS)]
    seen, back, size = tour(client, hr.Batch(files), len)
    assert seen == 2
    assert sum(map(len, files)) <= size < sum(map(len, files)) + 2000
    np.testing.assert_array_equal(hr.stack(back, layout="NHWC").numpy(), [PIXELS, ~PIXELS])


def test_a_scattered_transform_maps_over_images(client, device):
    def apply(image, transform):
        return hr.stack([transform(image)], layout="NHWC")

    transform = client.scatter(T.Compose([T.CenterCrop(32), T.RandomHorizontalFlip(1)]), broadcast=True)
    images = client.scatter([hr.open(png()), hr.open(png(~PIXELS))])
    results = client.gather(client.map(apply, images, transform=transform))
    for result, pixels in zip(results, [PIXELS, ~PIXELS], strict=True):
        assert result.device.type == hr.Device(device).type
        np.testing.assert_array_equal(result.numpy()[0], pixels[16:48, 32:64][:, ::-1])


def test_torch_tensors_travel(client, device):
    torch = pytest.importorskip("torch")
    client.run(exec, "import torch", {})  # in both workers at once
    for dtype in torch.float32, torch.bfloat16:
        tensor = torch.from_numpy(PIXELS).to(device, dtype).permute(2, 0, 1)
        seen, back, size = tour(client, tensor, lambda tensor: str(tensor.device))
        assert (seen, size) == (device, tensor.nbytes)
        torch.testing.assert_close(back, tensor, rtol=0, atol=0)

    lazy = T.PILToTensor()(hr.open(png()))
    seen, back, size = tour(client, lazy, lambda lazy: lazy._memory is None)
    assert seen
    assert len(png()) <= size < len(png()) + 2000
    np.testing.assert_array_equal(back.numpy(), PIXELS.transpose(2, 0, 1))


def test_cupy_arrays_travel(client, device):
    cupy = pytest.importorskip("cupy")
    if device == "cpu":
        pytest.skip("CuPy needs a GPU")
    seen, back, size = tour(client, cupy.asarray(PIXELS), lambda array: array.device.id)
    assert (seen, size) == (0, PIXELS.size)
    np.testing.assert_array_equal(back.get(), PIXELS)


def test_tokens_follow_the_content(device):
    import headrace.dask  # noqa: F401
    from dask.tokenize import tokenize

    def tokens():
        values = [
            *(hr.Tensor(pixels.copy()).to(device) for pixels in (PIXELS, ~PIXELS, PIXELS.reshape(96, 64, 3))),
            *(hr.open(png()).resize((side, 8)) for side in (8, 9)),
            *(hr.Batch([png()] * count) for count in (1, 2)),
            *(T.Compose([T.RandomResizedCrop(side)]) for side in (8, 9)),
        ]
        return [tokenize(value, ensure_deterministic=True) for value in values]

    assert tokens() == tokens()
    assert len(set(tokens())) == 9


PLAIN_CLUSTER = """
import sys
import numpy as np
import headrace as hr
assert not {"dask", "distributed"} & set(sys.modules)

sys.modules["distributed"] = None
try:
    import headrace.dask
except ModuleNotFoundError as error:
    print(error)
del sys.modules["distributed"]

from distributed import Client
from headrace.dask import placement

with Client(n_workers=1, dashboard_address="127.0.0.1:0") as client:
    tensor = hr.Tensor(np.arange(5000, dtype=np.int32)).to(sys.argv[1])
    moved = client.submit(lambda tensor: tensor, client.scatter(tensor))
    assert moved.result().numpy().tolist() == [*range(5000)]
    assert moved.result().device == tensor.device
    assert not any(client.run(lambda: "headrace.dask" in sys.modules).values())
    print(client.nbytes(summary=False)[moved.key])
    assert [place["uuid"] for place in placement(client).values()] == [hr.default_device().uuid]
"""


def test_a_plain_cluster_needs_no_import_and_headrace_needs_no_dask(device):
    from importlib.metadata import entry_points

    command = [sys.executable, "-c", PLAIN_CLUSTER, device]
    advice, size = subprocess.check_output(command, text=True, timeout=120).splitlines()
    assert "pip install 'headrace[dask]'" in advice
    if not entry_points(group="dask.sizeof", name="headrace"):
        pytest.skip("sizes on a plain cluster need headrace to be installed, with its entry point")
    assert int(size) == 20000


BROKEN_INSTALL = """
import importlib, sys, types
sys.modules["headrace"] = None  # Now every import of it fails.
torch = sys.modules["torch"] = types.ModuleType("torch")
torch.strided = "strided"
members = {"__module__": "torch", "layout": "strided", "numel": lambda _: 5, "element_size": lambda _: 4}
torch.Tensor = type("Tensor", (), members)
import importlib.metadata
ours = importlib.metadata.EntryPoint("headrace", sys.argv[1], "dask.sizeof")
importlib.metadata.entry_points = lambda group: [ours] if group == ours.group else []
sys.modules["importlib_metadata"] = importlib.metadata
from dask.sizeof import sizeof
print(sizeof(torch.Tensor()))
"""


def test_dask_works_where_headrace_cannot_be_imported():
    project = (Path(__file__).parents[3] / "pyproject.toml").read_text()
    entry_point = project.partition('"dask.sizeof"]')[2].split('"')[1]
    assert subprocess.check_output([sys.executable, "-c", BROKEN_INSTALL, entry_point], text=True) == "20\n"


def test_bad_arguments_are_refused_before_anything_starts():
    from headrace.dask import LocalCUDACluster

    for options, message in [
        ({"workers_per_gpu": 0}, "workers_per_gpu is 0"),
        ({"n_workers": 1.5}, "n_workers is 1.5"),
        ({"n_workers": 4097}, "n_workers is 4097"),
        ({"device_memory_limit": "1e400GB"}, "device_memory_limit is '1e400GB'"),
        ({"threads_per_worker": 0}, "threads_per_worker is 0"),
        ({"processes": False}, "needs a process"),
        ({"env": {"CUDA_VISIBLE_DEVICES": "0"}}, "differs for each worker"),
    ]:
        with pytest.raises(ValueError, match=message):
            LocalCUDACluster("", **options)
    with pytest.raises(hr.DeviceError, match="names '99'"):
        LocalCUDACluster("99")
