"""Random sequences of Pillow calls give the same on lazy images as on real ones.

HEADRACE_TEST_SEQUENCES sets how many there are.
"""

import io
import os
import random
import traceback
from contextlib import ExitStack

import headrace as hr
import PIL.Image
import PIL.ImageEnhance
import PIL.ImageOps
import pytest
from headrace._runtime._forcing import on_forced
from headrace._tracing import tracing
from headrace.compat import pil
from PIL._util import DeferredError
from pillow_calls import CALLS, method, seek
from pillow_files import FILES

SEQUENCES = int(os.environ.get("HEADRACE_TEST_SEQUENCES", "600"))
GROUPS = 6

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")


def outcome(call, *arguments):
    """The results of a call, or the type of its error."""
    try:
        result = call(*arguments)
    except Exception as error:
        return type(error), traceback.format_exc()
    return (list(result) if isinstance(result, tuple) else [result]), ""


def contents(image):
    pixels = image.tobytes()
    palette = image.getpalette(None) if image.mode in ("P", "PA") else None
    return pixels, image.mode, image.size, palette, image.info, dict(image.getexif())


def run(seed, log):
    rng = random.Random(seed)
    library, redirected = rng.choice([(pil, False), (PIL, True)])
    fetching = rng.random() < 0.5

    def lazily(call, *arguments):
        with ExitStack() as stack:
            if redirected:
                stack.enter_context(tracing())
            if fetching:  # As in a loader, where `load` computes nothing.
                stack.enter_context(on_forced(lambda file, line: None))
            return outcome(call, library, *arguments)

    pairs = []
    for name in rng.choices(list(FILES), k=2):
        log.append(f"{len(pairs)} = open {name}")
        (lazy,), _ = lazily(lambda m, name=name: m.Image.open(io.BytesIO(FILES[name])))
        pairs.append((lazy, PIL.Image.open(io.BytesIO(FILES[name]))))

    for _ in range(rng.randint(2, 12)):
        index, other = rng.choice([0, -1, -1, rng.randrange(len(pairs))]), rng.randrange(len(pairs))
        (lazy, real), draw = pairs[index], rng.choice(CALLS)
        call = method("copy") if isinstance(real._im, DeferredError) else draw(rng, real)
        text = getattr(call, "text", f"{draw.__name__}, line {call.__code__.co_firstlineno}")
        log.append(f"on {index % len(pairs)} ({real.mode} {real.size}) and {other}: {text:.200}")
        if real.format == "WEBP":  # Our `info` has at once what Pillow adds as it loads.
            outcome(real.load), outcome(lazy.copy)
        before = real.mode, real.size
        theirs, their_trace = outcome(call, PIL, real, pairs[other][1])
        if draw is not seek and (real.mode, real.size) != before:
            real.reshaped = True
        ours, our_trace = lazily(call, lazy, pairs[other][0])
        if theirs is AttributeError and real.format and not hasattr(real, "fp"):
            return  # Pillow cannot seek in a file that it has unpickled.
        if their_trace or our_trace:
            closed = "closed image" in our_trace and their_trace  # With two faults, either may be named.
            assert ours == theirs or closed, our_trace + their_trace
            for image in (*pairs[index], *pairs[other]):  # A call that fails may or may not have loaded them.
                outcome(image.copy)
            continue
        assert len(ours) == len(theirs)
        for mine, expected in zip(ours, theirs, strict=True):
            if isinstance(expected, PIL.Image.Image):
                log.append(f"  gives {len(pairs)}")
                pairs.append((mine, expected))
            else:
                assert mine == expected
        for mine, expected in pairs:
            assert (mine.mode, mine.size) == (expected.mode, expected.size)

    for index in rng.sample(range(len(pairs)), len(pairs)):
        log.append(f"compare {index}")
        mine, expected = pairs[index]
        stacks = isinstance(mine, hr.Image) and mine.mode in ("L", "RGB", "RGBA") and 0 not in mine.size
        stacked, _ = outcome(lambda mine=mine: hr.stack([mine], layout="NHWC").numpy().tobytes())
        theirs, _ = outcome(contents, expected)
        assert outcome(contents, mine)[0] == theirs
        if stacks and isinstance(theirs, list):
            assert stacked == theirs[:1]


@pytest.mark.parametrize("group", range(GROUPS))
def test_random_sequences(group):
    for seed in range(group, SEQUENCES, GROUPS):
        log = []
        try:
            run(seed, log)
        except AssertionError as error:
            raise AssertionError("\n".join([f"seed {seed}:", *log])) from error
