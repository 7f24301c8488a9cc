"""`map_batches`, against one process and Pillow."""

import csv
import io
import os
import runpy
import signal
import sys
import time
from pathlib import Path

import headrace as hr
import numpy as np
import pytest
from dask_support import BAD, GOOD, NAMES, pids
from headrace import transforms as T
from PIL import Image, ImageFile
from waiting import wait_for

distributed = pytest.importorskip("distributed")

from headrace.dask import map_batches  # noqa: E402

pytestmark = pytest.mark.usefixtures("job_folder")

AUGMENT = T.Compose([T.RandomResizedCrop(16), T.RandomHorizontalFlip(), T.ToTensor()])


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


def test_a_job_runs_under_the_clients_settings_and_leaves_the_workers_own(client, monkeypatch):
    whole = Path(GOOD[0]).read_bytes()
    cut = whole[: len(whole) - 200]
    with pytest.raises(hr.DecodeError):
        map_batches(client, [cut], None, len)[0].result()
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    [future] = map_batches(client, [cut], None, lambda tensor: tensor.numpy()[0].transpose(1, 2, 0))
    np.testing.assert_array_equal(future.result(), Image.open(io.BytesIO(cut)))
    assert set(client.run(lambda: ImageFile.LOAD_TRUNCATED_IMAGES).values()) == {False}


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
    example = Path(__file__).parents[3] / "examples" / "dask_inference.py"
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
