"""The recipes that run.py gives `headrace bench` besides its presets."""

from headrace import transforms as T

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_NORMALISE = [T.ToTensor(), T.Normalize(MEAN, STD)]

# All of the photo is needed, so no part of it can be left undecoded.
large = T.Compose([T.Resize((224, 224)), *_NORMALISE])

# A multi-camera driving model's input, from frames of 1600x900.
frames = T.Compose(
    [
        T.Resize((432, 768), T.InterpolationMode.BICUBIC),
        T.RandomCrop((256, 704)),
        T.RandomHorizontalFlip(),
        T.RandomRotation(5.4),
        *_NORMALISE,
    ]
)

# What `headrace run` makes for the row run-to-tars.
small = T.Resize(256)
