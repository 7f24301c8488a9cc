"""`cv2.imencode` and `imdecode` in a Dataset stay lazy, and whoever looks at the file gets the real bytes."""

import copy
import io
import pickle
import random

import numpy as np
import pytest
from headrace._runtime import _forcing
from headrace._tracing import tracing
from parity import assert_same_batches
from support import encode, noise_photo

cv2 = pytest.importorskip("cv2")

FILE = np.frombuffer(encode(noise_photo(45, 38), quality=98), np.uint8)


class Photos:
    def __init__(self, transform):
        self.transform = transform

    def __len__(self):
        return 12

    def __getitem__(self, index):
        return self.transform(cv2.imdecode(FILE, cv2.IMREAD_COLOR))


def degrade(image):
    params = [
        cv2.IMWRITE_JPEG_QUALITY,
        random.randint(0, 100),
        cv2.IMWRITE_JPEG_PROGRESSIVE,
        random.randint(0, 1),
    ]
    params += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, random.choice([0x111111, 0x211111, 0x221111])]
    is_done, file = cv2.imencode(".JPG", image[1:, ::-1], params)
    assert is_done
    image = cv2.imdecode(file, random.choice([cv2.IMREAD_COLOR, cv2.IMREAD_UNCHANGED]))
    image[..., 0] = cv2.imdecode(cv2.imencode(".jpeg", image[..., 1:2])[1], cv2.IMREAD_GRAYSCALE)
    return np.dstack(
        [image[..., :2], cv2.imdecode(cv2.imencode(".jpg", image[..., 2], params)[1], 1)[..., :1]]
    )


def test_a_round_trip_stays_lazy(device):
    assert_same_batches(lambda: Photos(degrade), device)


def test_albumentations_stays_lazy(device):
    albumentations = pytest.importorskip("albumentations")

    def make():
        recipe = albumentations.Compose([albumentations.ImageCompression(quality_range=(5, 95), p=1)], seed=1)
        return Photos(lambda image: recipe(image=image)["image"])

    assert_same_batches(make, device, workers=(0,))


def overwritten(file):
    file[-300:-2] = 0
    return cv2.imdecode(file, 1).tobytes()


@pytest.mark.parametrize(
    "look",
    [
        len,
        bytes,
        repr,
        overwritten,
        lambda file: (file.shape, file.dtype, file.strides, file.flags.writeable),
        lambda file: file.tobytes(),
        lambda file: io.BytesIO(file).getvalue(),
        lambda file: file[5:90].tolist(),
        lambda file: (file + 1).tolist(),
        lambda file: np.array(file).tolist(),
        lambda file: np.concatenate([file, file]).tolist(),
        lambda file: np.frombuffer(file, np.uint8).tolist(),
        lambda file: file.reshape(-1, 1).tolist(),
        lambda file: copy.deepcopy(file).tolist(),
        lambda file: pickle.loads(pickle.dumps(file)).tolist(),
        lambda file: cv2.imdecode(file, cv2.IMREAD_GRAYSCALE).tobytes(),
        lambda file: cv2.imdecode(file, cv2.IMREAD_REDUCED_COLOR_2).tobytes(),
    ],
)
def test_whoever_looks_gets_the_real_bytes(look):
    def code():
        image = cv2.imdecode(FILE, cv2.IMREAD_COLOR)
        file = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 60])[1]
        image[:9] = 0
        assert isinstance(file, np.ndarray)
        assert not forced
        return look(file)

    forced = []
    wanted = code()
    with _forcing.on_forced(lambda *line: forced.append(line)), tracing():
        assert code() == wanted
    assert forced
