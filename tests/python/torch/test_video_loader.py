"""Clips in Headrace's DataLoader."""

import headrace as hr
import numpy as np
import pytest
from headrace import transforms as T
from headrace.torch import DataLoader
from video_files import encoded, places, reference, with_broken_frame

DATA = encoded(size=(64, 48))
EXPECTED = np.stack([reference(DATA)[start:26:4][:3, 8:40, 16:48] for start in range(12, 16)])


class Clips:
    def __init__(self, files):
        self.files, self.transform = files, T.Compose([T.CenterCrop(32), T.PILToTensor()])

    def __len__(self):
        return len(self.files)

    def __getitem__(self, index):
        video = self.files[index]
        video = video if isinstance(video, hr.Video) else hr.open_video(video)
        return self.transform(video[12 + index : 24 + index : 4]), index


def disordered():
    data = encoded(container="avi", size=(64, 48))
    offset, size, _ = places(data)[13]
    return data[:offset] + bytes(size) + data[offset + size :]


def batch_of(files, device, **options):
    ((clips, indices),) = DataLoader(Clips(files), 4, device=device, strict=True, **options)
    return clips.permute(0, 1, 3, 4, 2).cpu().numpy(), indices.tolist()


@pytest.mark.parametrize("workers", [0, 1])
def test_clips_travel_as_packets(workers, device, tmp_path):
    (tmp_path / "a.mp4").write_bytes(DATA)
    files = [tmp_path / "a.mp4", hr.open_video(tmp_path / "a.mp4"), DATA, hr.open_video(DATA)]
    np.testing.assert_array_equal(batch_of(files, device, num_workers=workers)[0], EXPECTED)


@pytest.mark.filterwarnings("ignore:DataLoader")
@pytest.mark.parametrize(
    "bad", [with_broken_frame(DATA, 16), disordered(), b"junk"], ids=["damaged", "disordered", "no video"]
)
def test_bad_videos_obey_on_error(bad, device, tmp_path):
    (tmp_path / "bad.mp4").write_bytes(bad)
    files = [DATA, tmp_path / "bad.mp4", DATA, DATA]
    with pytest.raises(hr.DecodeError, match=r"bad\.mp4"):
        batch_of(files, device, num_workers=1)
    clips, indices = batch_of(files, device, num_workers=1, on_error="skip")
    assert 1 not in indices
    np.testing.assert_array_equal(clips, EXPECTED[indices])
    clips, indices = batch_of(files, device, num_workers=1, on_error="zeros")
    np.testing.assert_array_equal(clips, EXPECTED * np.array([1, 0, 1, 1]).reshape(4, 1, 1, 1, 1))
