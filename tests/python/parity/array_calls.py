"""Random calls of NumPy and torch on arrays of images. Each is a function of two values."""

import copy
import operator
import pickle

import numpy as np
import PIL.Image
import torch
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import default_collate

BINARY = [operator.add, operator.sub, operator.mul, operator.truediv, operator.floordiv, operator.mod]
COMPARISONS = [operator.lt, operator.ge, operator.eq, operator.ne]
IN_PLACE = [operator.iadd, operator.isub, operator.imul, operator.itruediv]
NUMBERS = [0, 1, 2, 3, 100, 255, 0.5, 255.0, 127.5, 1 / 255, 0.3, -1, -0.0, 300]


def basic_index(rng, shape, steps):
    def part(length):
        start = rng.randrange(length)
        stop, step = rng.randint(start + 1, length), rng.choice(steps)
        window = slice(start, stop) if rng.random() < 0.97 else slice(start, start)
        return rng.choice([slice(None)] * 4 + [window] * 3 + [slice(None, None, step), start - length])

    parts = [part(max(length, 1)) for length in shape]
    if rng.random() < 0.15:
        parts.insert(rng.randint(0, len(parts)), None)
    cut = rng.randint(0, len(parts))
    return rng.choice([tuple(parts), tuple(parts[:cut]), (..., *parts[cut:])])


def other_shape(rng, shape):
    """Joins two neighbouring dimensions, splits one, or adds one."""
    dim = rng.randrange(len(shape))
    factor = rng.choice([each for each in (1, 2, 3, 4) if shape[dim] % each == 0])
    return rng.choice([(*shape[:dim], -1, *shape[dim + 2 :]), (*shape[:dim], factor, -1, *shape[dim + 1 :])])


def per_channel(rng, shape):
    """Numbers along one of the short dimensions, shaped to broadcast."""
    short = [dim for dim, length in enumerate(shape) if length <= 4] or [len(shape) - 1]
    dim = rng.choice(short)
    values = [rng.choice([0.485, 0.229, 2.0, 58.395, 7.0]) for _ in range(shape[dim])]
    return np.array(values).reshape(-1, *[1] * (len(shape) - dim - 1))


def fitted(source, target):
    """The corner of `source` that has the shape of `target`."""
    return source[tuple(slice(length) for length in target.shape)]


def assigned(x, index, value):
    x[index] = value


def shared_calls(rng, real, steps, constant, noise):
    index, number = basic_index(rng, real.shape, steps), rng.choice(NUMBERS)
    dim, shape = rng.randrange(real.ndim), other_shape(rng, real.shape)
    chosen = [rng.randrange(-real.shape[dim], real.shape[dim]) for _ in range(rng.choice([1, 3, 3, 5]))]
    binary, in_place, compare = (
        rng.choice(BINARY[:4] * 3 + BINARY),
        rng.choice(IN_PLACE),
        rng.choice(COMPARISONS),
    )
    return {
        f"x[{index}]": lambda x, y: x[index],
        f"x[{index}] too": lambda x, y: x[index],
        f"x[{chosen}] along {dim}": lambda x, y: x[(*[slice(None)] * dim, chosen)],
        "iterate": lambda x, y: list(x)[:2],
        f"reshape{shape}": lambda x, y: x.reshape(shape),
        "squeeze": lambda x, y: x.squeeze(),
        f"swapaxes({dim}, -1)": lambda x, y: x.swapaxes(dim, -1),
        f"x[{index}] = {number}": lambda x, y: assigned(x, index, number),
        f"x[{index}] = constant": lambda x, y: assigned(x, index, fitted_constant(constant, x, index)),
        f"x[{index}] = noise": lambda x, y: assigned(x, index, noise[index]),
        f"x[{index}] = y[same]": lambda x, y: assigned(x, index, y[index]),
        f"x[{index}] = y[corner]": lambda x, y: assigned(x, index, fitted(y, x[index])),
        "x[corner] = y": lambda x, y: assigned(fitted(x, y), ..., y),
        f"x[{index}] {in_place.__name__} {number}": lambda x, y: assigned(
            x, index, in_place(x[index], number)
        ),
        f"x[x {compare.__name__} 100] = {number}": lambda x, y: assigned(x, compare(x, 100), number),
        f"x[y > 99] = {number}": lambda x, y: assigned(x, y > 99, number),
        f"x {binary.__name__} {number}": lambda x, y: binary(x, number),
        f"{number} {binary.__name__} x": lambda x, y: binary(number, x),
        f"x {binary.__name__} constant": lambda x, y: binary(x, constant),
        f"x {binary.__name__} noise": lambda x, y: binary(x, noise),
        f"x {binary.__name__} y": lambda x, y: binary(x, y),
        f"x {binary.__name__} x": lambda x, y: binary(x, x),
        f"x {in_place.__name__} {number}": lambda x, y: in_place(x, number),
        f"x {in_place.__name__} constant": lambda x, y: in_place(x, constant),
        f"x {in_place.__name__} y": lambda x, y: in_place(x, y),
        f"x {compare.__name__} {number}": lambda x, y: compare(x, number),
        f"x {compare.__name__} y": lambda x, y: compare(x, y),
        "mix": lambda x, y: x * 0.3 + y * 0.7,
        "power": lambda x, y: x ** (2 if isinstance(number, int) else 0.5),
        "negative": lambda x, y: -x,
        "abs": lambda x, y: abs(x),
        "bits": lambda x, y: ~(x & 240) >> 1,
        "clip": lambda x, y: x.clip(0, 99),
        "round": lambda x, y: x.round(),
        "deepcopy": lambda x, y: copy.deepcopy(x),
        "copy.copy": lambda x, y: copy.copy(x),
        "collate": lambda x, y: default_collate([x, y]),
        "collate one": lambda x, y: default_collate([x, x]),
    }


def fitted_constant(constant, x, index):
    return constant if x[index].ndim == x.ndim else constant.reshape(-1)[0]


def numpy_calls(rng, real):
    dtype = rng.choice([np.float32] * 4 + [np.uint8] * 3 + [np.float64, np.int64, np.float16, np.int16, bool])
    constant = per_channel(rng, real.shape).astype(rng.choice([np.float32, np.float64, real.dtype]))
    noise = (np.random.default_rng(0).random(real.shape) * 200 + 1).astype(real.dtype)
    dim, order, axes = rng.randrange(real.ndim), rng.choice("CFKA"), rng.sample(range(real.ndim), real.ndim)
    widths = [
        (rng.randrange(3), rng.randrange(3)) if n > 4 or rng.random() < 0.1 else (0, 0) for n in real.shape
    ]
    mode, fill = rng.choice(["edge", "reflect", "symmetric", "wrap"]), rng.choice([0, 0, 114, 0.5, -1])
    table = (np.arange(256) * 7 % 251).astype(dtype)
    return shared_calls(rng, real, [-1, -1, -1, 2, -2], constant, noise) | {
        f"transpose{axes}": lambda x, y: x.transpose(axes),
        "T": lambda x, y: x.T,
        f"moveaxis({dim}, 0)": lambda x, y: np.moveaxis(x, dim, 0),
        "rollaxis": lambda x, y: np.rollaxis(x, 2),
        f"flip({dim})": lambda x, y: np.flip(x, dim),
        "fliplr": lambda x, y: np.fliplr(x),
        "rot90": lambda x, y: np.rot90(x),
        f"expand_dims({dim})": lambda x, y: np.expand_dims(x, dim),
        "atleast_3d": lambda x, y: np.atleast_3d(x),
        "broadcast_to": lambda x, y: np.broadcast_to(x, (2, *x.shape)),
        f"split({dim})": lambda x, y: np.array_split(x, 2, dim),
        "ravel": lambda x, y: [x.ravel().reshape(x.shape), x.flatten().reshape(x.shape)],
        f"copy({order})": lambda x, y: x.copy(order),
        "np.copy": lambda x, y: np.copy(x),
        f"astype({dtype})": lambda x, y: x.astype(dtype),
        f"astype({dtype}, {order}, copy=False)": lambda x, y: x.astype(dtype, order, copy=False),
        "scalar types": lambda x, y: [np.uint8(x), np.float32(x)],
        "tensor types": lambda x, y: [torch.Tensor(x), torch.LongTensor(x), torch.ByteTensor(x)],
        "array": lambda x, y: np.array(x),
        f"asarray({dtype})": lambda x, y: np.asarray(x, dtype),
        "ascontiguousarray": lambda x, y: np.ascontiguousarray(x),
        "array of a list": lambda x, y: np.array([x, y]),
        f"stack({dim})": lambda x, y: np.stack([x, y, x], dim),
        "stack last": lambda x, y: np.stack([x, x], axis=-1),
        f"concatenate({dim})": lambda x, y: np.concatenate((x, y), dim),
        f"concatenate with noise({dim})": lambda x, y: np.concatenate([noise, x, x], axis=dim),
        "fixed stacks": lambda x, y: [join([x, x]) for join in (np.hstack, np.vstack, np.dstack)],
        f"pad({widths}, {fill})": lambda x, y: np.pad(x, widths, constant_values=fill),
        f"pad({widths}, {mode})": lambda x, y: np.pad(x, widths, mode),
        f"repeat({dim})": lambda x, y: np.repeat(x, 3, dim),
        f"take({dim})": lambda x, y: x.take([0, -1], dim),
        "tile": lambda x, y: np.tile(x, (1, 1, 3)),
        "clip into": lambda x, y: np.clip(x, 1, 200, out=x),
        "rint into": lambda x, y: np.rint(x, out=x),
        "multiply into": lambda x, y: np.multiply(x, 0.5, out=y, casting="unsafe"),
        f"add({dtype})": lambda x, y: np.add(x, y, dtype=dtype),
        "ufuncs": lambda x, y: [np.sqrt(x), np.floor(x), np.maximum(x, y), np.tanh(x)],
        "log": lambda x, y: np.log(x),
        "where": lambda x, y: np.where(x > 100, x, 3),
        f"all and any({dim})": lambda x, y: [np.all(x > 50, axis=dim), (x == y).any(-1)],
        "table": lambda x, y: table[x],
        "palette": lambda x, y: np.stack([table, table[::-1], table], 1)[x],
        "fill": lambda x, y: x.fill(9),
        "copyto": lambda x, y: np.copyto(x, y),
        "like": lambda x, y: [np.zeros_like(x), np.full_like(x, 7, dtype)],
        "picture": lambda x, y: np.array(PIL.Image.fromarray(x).transpose(0)),
        "from_numpy": lambda x, y: torch.from_numpy(x),
        "from_numpy too": lambda x, y: torch.from_numpy(np.ascontiguousarray(x)),
        "as_tensor": lambda x, y: [
            torch.as_tensor(x),
            torch.as_tensor(x, dtype=torch.int64),
            torch.tensor(x),
        ],
        "pixels": lambda x, y: [
            x.sum(0),
            np.frombuffer(memoryview(x).tobytes(), x.dtype).reshape(x.shape) + 0,
        ],
        "pickle": lambda x, y: pickle.loads(pickle.dumps(x)),
    }


def torch_calls(rng, real):
    floats = [torch.float32] * 4 + [torch.float16, torch.bfloat16, torch.float64]
    dtype = rng.choice(floats + [torch.uint8] * 3 + [torch.int64, torch.int16, torch.bool])
    constant = torch.from_numpy(per_channel(rng, real.shape)).to(rng.choice([torch.float32, real.dtype]))
    noise = (torch.rand(real.shape, generator=torch.Generator().manual_seed(0)) * 200 + 1).to(real.dtype)
    dim, dims = rng.randrange(real.ndim), rng.sample(range(real.ndim), real.ndim)
    widths, shape = [rng.randrange(3) for _ in range(rng.choice([2, 4, 4, 6]))], other_shape(rng, real.shape)
    mode, fill = rng.choice(["reflect", "replicate", "circular"]), rng.choice([None, 0, 114, 255, -100])
    layout = rng.choice([torch.contiguous_format, torch.channels_last, torch.preserve_format])
    table = (torch.arange(256) * 7 % 251).to(dtype)
    return shared_calls(rng, real, [1, 1, 2], constant, noise) | {
        f"permute{dims}": lambda x, y: x.permute(dims),
        f"movedim({dim}, -1)": lambda x, y: x.movedim(dim, -1),
        f"unsqueeze({dim})": lambda x, y: x.unsqueeze(dim),
        f"view{shape}": lambda x, y: x.view(shape),
        f"flatten({dim})": lambda x, y: x.flatten(0, dim),
        "expand": lambda x, y: x.expand(2, *x.shape),
        "expand_as": lambda x, y: x[:1].expand_as(y),
        f"unbind({dim})": lambda x, y: list(x.unbind(dim))[:2],
        f"chunk({dim})": lambda x, y: list(x.chunk(2, dim)),
        "patches": lambda x, y: x.unfold(-1, 2, 2).transpose(-2, -3).contiguous(),
        f"flip({dim})": lambda x, y: x.flip(dim),
        "flip both": lambda x, y: torch.flip(x, [-1, -2]),
        f"roll({dim})": lambda x, y: x.roll(1, dim),
        f"index_select({dim})": lambda x, y: x.index_select(dim, torch.tensor([0, 0, x.shape[dim] - 1])),
        f"repeat_interleave({dim})": lambda x, y: x.repeat_interleave(2, dim),
        "repeat": lambda x, y: x.repeat(3, *[1] * (x.ndim - 1)),
        f"clone({layout})": lambda x, y: x.clone(memory_format=layout),
        "clone": lambda x, y: x.clone(),
        "contiguous": lambda x, y: x.contiguous(),
        f"to({dtype})": lambda x, y: x.to(dtype),
        f"to({dtype}, {layout})": lambda x, y: x.to("cpu", dtype, memory_format=layout),
        "casts": lambda x, y: [x.float(), x.byte(), x.long(), x.type_as(y)],
        "detach": lambda x, y: x.detach().cpu(),
        f"stack({dim})": lambda x, y: torch.stack([x, y, x], dim),
        f"cat({dim})": lambda x, y: torch.cat((x, y), dim),
        f"cat with noise({dim})": lambda x, y: torch.cat([noise, x, x], dim=dim),
        "fixed stacks": lambda x, y: [join([x, x]) for join in (torch.hstack, torch.vstack, torch.dstack)],
        f"pad({widths}, {fill})": lambda x, y: functional.pad(x, widths, value=fill),
        f"pad({widths}, {mode})": lambda x, y: functional.pad(x, widths, mode),
        f"pad({widths} less 1)": lambda x, y: functional.pad(x, [width - 1 for width in widths]),
        f"pad_sequence({fill})": lambda x, y: pad_sequence([x[1:], y], dim > 0, fill or 0),
        f"rot90({dim}, {dims[:2]})": lambda x, y: x.rot90(dim, dims[:2]),
        f"unsqueeze_({dim})": lambda x, y: x.unsqueeze_(dim).transpose_(0, -1).squeeze_(dim),
        "as its type": lambda x, y: [constant.type_as(x), constant.to(x)],
        "normalize": lambda x, y: x.sub_(constant).div_(constant),
        "add with alpha": lambda x, y: torch.add(x, y, alpha=2),
        "clamp": lambda x, y: [x.clamp(min=3), x.clamp_max(50), torch.clamp(x, 0, 1)],
        "clamp_": lambda x, y: x.clamp_(2, 200),
        "round into": lambda x, y: torch.round(x, out=x),
        "functions": lambda x, y: [x.sqrt(), x.floor(), torch.maximum(x, y), x.sigmoid()],
        "where": lambda x, y: [torch.where(x > 100, x, 3), x.masked_fill(x < 50, 1)],
        "table": lambda x, y: table[x.long()],
        "fill_": lambda x, y: x.fill_(9),
        "zero_": lambda x, y: x[0].zero_(),
        "copy_": lambda x, y: fitted(x, y).copy_(y),
        "like": lambda x, y: [torch.zeros_like(x), x.new_full(x.shape, 7), x.new(*x.shape).fill_(255)],
        "numpy": lambda x, y: x.numpy(),
        "asarray": lambda x, y: [np.asarray(x), np.array(x)],
        "as_tensor": lambda x, y: [torch.as_tensor(x), torch.tensor(x)],
        "pixels": lambda x, y: x.sum(0),
    }
