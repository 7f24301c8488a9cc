"""Whole programs of the kinds that CV-CUDA is used for, against OpenCV and NumPy."""

import numpy as np
import pytest
from headrace.compat import cvcuda, nvcv, nvimgcodec
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from support import encode, noise_photo
from test_cvcuda_direct import blurred

torch = pytest.importorskip("torch")
cv2 = pytest.importorskip("cv2")

MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
FRAMES = np.stack([np.asarray(noise_photo(64, 48, seed=seed)) for seed in range(2)])
SMALL = np.stack([cv2.resize(frame, (32, 24)) for frame in FRAMES])


def host(tensor):
    return torch.from_dlpack(tensor.cuda()).cpu().numpy()


def network_input(frames, device):
    mean, std = (
        cvcuda.as_tensor(torch.tensor(one, device=device).reshape(1, 1, 1, 3), "NHWC") for one in (MEAN, STD)
    )
    small = cvcuda.resize(frames, (frames.shape[0], 24, 32, 3), cvcuda.Interp.LINEAR)
    scaled = cvcuda.convertto(small, np.float32, scale=1 / 255)
    centred = cvcuda.normalize(scaled, base=mean, scale=std, flags=cvcuda.NormalizeFlags.SCALE_IS_STDDEV)
    return small, cvcuda.reformat(centred, "NCHW")


def test_classifying_files(device):
    files = [encode(Image.fromarray(frame), "PNG") for frame in FRAMES]
    decoder = nvimgcodec.Decoder(device_id=nvimgcodec.NVIMGCODEC_DEVICE_CPU_ONLY if device == "cpu" else 0)
    with cvcuda.Stream().current as stream:
        images = decoder.decode(files, cuda_stream=stream)
        _, batch = network_input(cvcuda.stack([cvcuda.as_tensor(image, "HWC") for image in images]), device)
        halves = torch.from_dlpack(cvcuda.convertto(batch, nvcv.Type.F16).cuda())
    assert (halves.dtype, str(halves.device)) == (torch.float16, device)
    assert_allclose(halves.cpu(), ((SMALL / 255 - MEAN) / STD).transpose(0, 3, 1, 2), atol=0.02)


def test_converting_a_video_decoders_frames_and_back(device):
    def as_nv12(frame):
        luma, chroma = np.split(cv2.cvtColor(frame, cv2.COLOR_RGB2YUV_I420), [48])
        return np.vstack([luma, chroma.reshape(2, -1).T.reshape(24, 64)])

    video = [as_nv12(cv2.resize(small, (64, 48), interpolation=cv2.INTER_NEAREST)) for small in SMALL]
    tensors = []
    for frame in video:
        surface = torch.tensor(np.pad(frame, [(0, 0), (0, 64)]), device=device)[:, :64, None]
        tensor = nvcv.as_tensor(nvcv.as_image([surface], nvcv.Format.U8))
        assert tensor.layout == "NCHW"
        tensors.append(cvcuda.reformat(tensor, "NHWC"))
        surface.zero_()  # A decoder uses it again.
    rgb = cvcuda.Tensor((2, 48, 64, 3), nvcv.Type.U8, nvcv.TensorLayout.NHWC)
    cvcuda.cvtcolor_into(rgb, cvcuda.stack(tensors), cvcuda.ColorConversion.YUV2RGB_NV12)
    assert_allclose(host(rgb), np.int16([cv2.cvtColor(one, cv2.COLOR_YUV2RGB_NV12) for one in video]), atol=1)
    yuv = cvcuda.Tensor((2, 72, 64, 1), nvcv.Type.U8, nvcv.TensorLayout.NHWC)
    cvcuda.cvtcolor_into(yuv, rgb, cvcuda.ColorConversion.RGB2YUV_NV12)
    assert_allclose(host(yuv)[..., 0], np.int16([as_nv12(frame) for frame in host(rgb)]), atol=1)


def smoothed_along_edges(mask, guide):
    masks, guides = (sliding_window_view(np.pad(one, 2).astype(float), (5, 5)) for one in (mask, guide))
    distance = np.add.outer(np.arange(-2, 3) ** 2, np.arange(-2, 3) ** 2)
    weights = (distance <= 4) * np.exp(-distance / 2 - (guides - guide[..., None, None]) ** 2 / (2 * 50**2))
    return (weights * masks).sum((2, 3)) / weights.sum((2, 3))


def test_blurring_the_background_of_a_segmentation(device):
    frames = cvcuda.as_tensor(torch.tensor(FRAMES, device=device), "NHWC")
    small, batch = network_input(frames, device)
    probabilities = torch.from_dlpack(batch.cuda()).softmax(1)
    masks = (probabilities[:, 1, :, :, None] * 255).type(torch.uint8)

    large = cvcuda.resize(cvcuda.as_tensor(masks, "NHWC"), (2, 48, 64, 1), cvcuda.Interp.NEAREST)
    behind = cvcuda.resize(cvcuda.gaussian(small, kernel_size=(15, 15), sigma=(5, 5)), frames.shape)
    guide = cvcuda.cvtcolor(cvcuda.as_tensor(frames.cuda(), "NHWC"), cvcuda.ColorConversion.RGB2GRAY)
    fitted = cvcuda.joint_bilateral_filter(large, guide, diameter=5, sigma_color=50, sigma_space=1)
    result = host(cvcuda.reformat(cvcuda.composite(frames, behind, fitted, 3), "NCHW"))

    for got, frame, little, mask in zip(result, FRAMES, SMALL, masks.cpu().numpy(), strict=True):
        soft = cv2.GaussianBlur(np.float32(little), (15, 15), 5, borderType=cv2.BORDER_CONSTANT)
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
        alpha = smoothed_along_edges(mask[..., 0].repeat(2, 0).repeat(2, 1), grey)[..., None] / 255
        # The pipeline rounds four times on the way, and the reference does not.
        expected = alpha * frame + (1 - alpha) * cv2.resize(soft, (64, 48))
        assert_allclose(got.transpose(1, 2, 0), expected, atol=2)


def test_drawing_and_blurring_detections(device):
    pixels = torch.tensor(FRAMES, device=device)
    frames = cvcuda.as_tensor(pixels, "NHWC")
    boxes = torch.tensor([[[8, 8, 24, 24], [9, 9, 24, 24], [40, 20, 16, 16]]] * 2, device=device).to(
        torch.int16
    )
    scores = torch.tensor([[0.9, 0.8, 0.1], [0.1, 0.2, 0.7]], device=device)

    chosen = cvcuda.nms(cvcuda.as_tensor(boxes), cvcuda.as_tensor(scores), 0.5, 0.3)
    kept = [own[flags] for own, flags in zip(boxes, torch.from_dlpack(chosen.cuda()).bool(), strict=True)]
    green = {"thickness": 2, "borderColor": (0, 255, 0, 255), "fillColor": (0, 0, 0, 0)}
    blurs = [[cvcuda.BlurBoxI(box=tuple(box), kernelSize=7) for box in own] for own in kept]
    outlines = [[cvcuda.BndBoxI(box=tuple(box), **green) for box in own] for own in kept]
    cvcuda.boxblur_into(frames, frames, cvcuda.BlurBoxesI(boxes=blurs))
    cvcuda.osd_into(frames, frames, cvcuda.Elements(elements=outlines))

    assert [own.tolist() for own in kept] == [[[8, 8, 24, 24]], [[40, 20, 16, 16]]]
    for got, frame, own in zip(pixels.cpu().numpy(), FRAMES, kept, strict=True):
        x, y, width, height = own[0].tolist()
        outside = np.ones((48, 64), bool)
        outside[y - 2 : y + height + 2, x - 2 : x + width + 2] = False
        assert_array_equal(got[outside], frame[outside])
        assert (got[y, x : x + width] == (0, 255, 0)).all()
        inside = np.s_[y + 2 : y + height - 2, x + 2 : x + width - 2]
        assert_array_equal(got[inside], blurred(frame, [((x, y, width, height), 7)])[inside])
