"""RandAugment and its kin, and the containers that draw."""

import pickle

import headrace as hr
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import torch
from checks import assert_computes_to
from colour_support import COUNT, assert_same_odds, many_draws, pictures, small_photos, traced
from headrace import transforms as T
from headrace.transforms._run import Run
from replay import assert_same, pixels
from support import noise_photo
from torchvision import tv_tensors
from torchvision.transforms import v2

POLICIES = [
    ("RandAugment", {}),
    (
        "RandAugment",
        {"num_ops": 3, "magnitude": 19, "num_magnitude_bins": 20, "interpolation": 3, "fill": 99},
    ),
    ("TrivialAugmentWide", {"interpolation": v2.InterpolationMode.BILINEAR}),
    *[("AutoAugment", {"policy": policy}) for policy in v2.AutoAugmentPolicy],
]


def replayed(theirs, picture, draws):
    for _, drawn in draws:
        ((operation, magnitude),) = drawn.items()
        picture = theirs._apply_image_or_video_transform(
            picture, operation, magnitude, theirs.interpolation, theirs._fill
        )
    return picture


def check(name, arguments, pairs, device):
    ours, theirs = getattr(T, name)(**arguments), getattr(v2, name)(**arguments)
    runs = [traced(ours, image, seed=seed) for seed, (image, _) in enumerate(pairs)]
    expected = [
        replayed(theirs, picture, draws) for (_, picture), (_, draws) in zip(pairs, runs, strict=True)
    ]
    assert_computes_to([result for result, _ in runs], expected, device, [draws for _, draws in runs])


@pytest.mark.parametrize(("name", "arguments"), POLICIES, ids=str)
def test_on_tiny_and_thin_pictures(name, arguments, device):
    check(name, arguments, [(hr.from_array(picture), picture) for picture in pictures()] * 12, device)


def test_on_photos(photos, device):
    for name, arguments in [*POLICIES, ("RandAugment", {"fill": (124, 116, 104)})]:
        check(name, arguments, small_photos(photos) * 5, device)


def test_a_tensor_of_bytes_gets_a_pictures_result(device):
    picture = noise_photo(30, 21)
    for seed in range(30):
        result, draws = traced(T.Compose([T.ToImage(), T.RandAugment()]), picture, seed=seed)
        assert isinstance(result, tv_tensors.Image)
        assert_same(pixels(result, device), replayed(v2.RandAugment(), picture, draws))


@pytest.mark.parametrize(("name", "arguments"), POLICIES, ids=str)
def test_draws(name, arguments):
    picture = PIL.Image.new("L", (331, 224))
    reference, theirs = getattr(v2, name)(**arguments), []

    def note(image, operation, magnitude, **_):
        theirs[-1].append((operation, magnitude))
        return image

    reference._apply_image_or_video_transform = note
    torch.manual_seed(0)
    for _ in range(COUNT):
        theirs.append([])
        reference(picture)
    ours = [
        [item for drawn in draws for item in drawn.items()]
        for draws in many_draws(getattr(T, name)(**arguments), picture)
    ]
    assert_same_odds(*([tuple(step[0] for step in steps[:2]) for steps in side] for side in (ours, theirs)))
    assert_same_odds(*([tuple(steps[-1:]) for steps in side] for side in (ours, theirs)))
    bins = getattr(reference, "num_magnitude_bins", 10)
    for operation, magnitude in {step for steps in ours for step in steps}:
        table, signed = reference._AUGMENTATION_SPACE[operation]
        magnitudes = table(bins, 224, 331)
        assert (abs(magnitude) if signed else magnitude) in (
            [0] if magnitudes is None else magnitudes.tolist()
        )


def test_floats_go_to_torchvision():
    floats = torch.rand(3, 9, 9)
    for transform in (T.AutoAugment(T.AutoAugmentPolicy.SVHN), T.RandAugment(), T.TrivialAugmentWide()):
        results = [traced(transform, floats, seed=seed)[0] for seed in (0, 0, 1, 2, 3)]
        assert torch.equal(results[0], results[1])
        assert not all(torch.equal(result, floats) for result in results)


def test_a_policy_refuses_a_mask():
    with pytest.raises(TypeError, match="no boxes, masks"):
        T.RandAugment()(noise_photo(4, 4), tv_tensors.Mask(torch.zeros(4, 4, dtype=torch.uint8)))


CONTAINERS = [
    ("RandomApply", {"p": 0.3}),
    ("RandomChoice", {"p": [1, 0, 3]}),
    ("RandomChoice", {}),
    ("RandomOrder", {}),
]


@pytest.mark.parametrize(("name", "arguments"), CONTAINERS, ids=str)
def test_containers_draw_as_torchvisions(name, arguments):
    members = [lambda calls, member=member: (*calls, member) for member in range(3)]
    torch.manual_seed(0)
    reference = getattr(v2, name)(members, **arguments)
    theirs = [reference(()) for _ in range(COUNT)]
    fused = getattr(T, name)([T.RGB()] * 3, **arguments)
    ours = many_draws(fused, PIL.Image.new("RGB", (1, 1)))
    assert_same_odds([tuple(drawn["member"] for drawn in draws) for draws in ours], theirs)
    plain = getattr(T, name)(members, **arguments)
    with hr.seed(0):
        assert_same_odds([plain(()) for _ in range(COUNT)], theirs)


@pytest.mark.parametrize(("name", "arguments"), CONTAINERS, ids=str)
def test_containers_run_what_they_drew(name, arguments, device):
    """With recorded members and with plain callables, on single samples and on a Batch of clips."""
    plain = [
        PIL.ImageOps.invert,
        lambda image: PIL.ImageOps.posterize(image, 2),
        lambda image: image.crop((1, 0, 9, 9)),
    ]
    recorded = [T.RandomInvert(1), T.Compose([T.RandomPosterize(2, 1)]), plain[2]]
    picture = noise_photo(9, 9)
    for members in (plain, recorded, [*recorded[:2], T.RandomSolarize(128, 1)]):
        transform = T.Compose([getattr(T, name)(members, **arguments)])
        steps = [*plain[:2], plain[2] if members[2] is plain[2] else PIL.ImageOps.solarize]

        def expected(draws, steps=steps):
            image = picture
            for drawn in draws:
                image = steps[int(drawn["member"])](image) if "member" in drawn else image
            return image

        runs = [traced(transform, hr.from_array(picture), seed=seed) for seed in range(12)]
        wanted = [expected(drawn for _, drawn in draws) for _, draws in runs]
        assert_computes_to([result for result, _ in runs], wanted, device)
        batch, _ = traced(transform, hr.Batch([picture] * 12))
        assert_computes_to(batch, [expected(draws) for draws in many_draws(transform, picture, 12)], device)
        clips = [
            [frame.tobytes() for frame in clip]
            for clip in traced(transform, hr.Batch([[picture] * 2] * 12))[0]
        ]
        assert all(first == second for first, second in clips)
        assert len({first for first, _ in clips}) > 1


def test_a_container_is_one_step_that_follows_its_edits():
    choice = T.RandomChoice([T.Resize(2), T.RandomApply([T.Resize(3)], p=1)], p=[0, 1])
    transform = T.Compose([T.RGB(), choice, T.RandomHorizontalFlip()])
    picture = noise_photo(8, 8)
    assert [type(stage) for stage in transform._stages()] == [Run]
    assert transform(picture).size == (3, 3)
    choice.transforms[1].transforms[0].size = [4]
    assert transform(picture).size == (4, 4)
    choice.p[:] = [1, 0]
    assert transform(picture).size == pickle.loads(pickle.dumps(transform))(picture).size == (2, 2)


def test_a_plain_member_does_not_change_the_others_draws():
    def draws(last):
        transform = T.Compose([T.RandomOrder([T.ColorJitter(1), T.ColorJitter(1), last]), T.ColorJitter(1)])
        return traced(transform, noise_photo(2, 2))[1]

    assert draws(T.RGB()) == draws(lambda image: image)
    assert len(np.unique([drawn["brightness"] for _, drawn in draws(T.RGB()) if "brightness" in drawn])) == 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: T.RandAugment(magnitude=31), "magnitude is 31"),
        (lambda: T.TrivialAugmentWide(1), "num_magnitude_bins is 1"),
        (lambda: T.AutoAugment("mnist"), "policy is 'mnist'"),
        (lambda: T.RandAugment(interpolation=T.InterpolationMode.LANCZOS), "nearest, bilinear or bicubic"),
        (lambda: T.RandomApply([T.RGB()], 1.5), "p is 1.5"),
        (lambda: T.RandomChoice([T.RGB()], [1, 2]), "must be 1 finite"),
        (lambda: T.RandomChoice([T.RGB()], [0]), "not all 0"),
        (lambda: T.RandomOrder([]), "empty"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()
