"""PNG files with any filters and any DEFLATE stream, including those that no library writes."""

import struct
import zlib

import numpy as np
from format_files import chunk

SAMPLES = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}
END = 256


def packed(stream, size, colour=0, depth=8, in_chunk=8192):
    head = chunk(b"IHDR", struct.pack(">2I5B", *size, depth, colour, 0, 0, 0))
    if colour == 3:
        head += chunk(b"PLTE", np.random.default_rng(0).bytes(3 * 2**depth))
    data = b"".join(chunk(b"IDAT", stream[at : at + in_chunk]) for at in range(0, len(stream), in_chunk))
    return b"\x89PNG\r\n\x1a\n" + head + data + chunk(b"IEND")


def random_rows(size, colour=0, depth=8, spread=256):
    """Filtered rows: each has any filter, and its bytes are below `spread`."""
    rng = np.random.default_rng([*size, colour, depth])
    rows = rng.integers(0, spread, (size[1], 1 + -(-size[0] * SAMPLES[colour] * depth // 8)), np.uint8)
    rows[:, 0] = rng.integers(0, 5, size[1])
    return rows.tobytes()


def deflated(rows, level=6, strategy=zlib.Z_DEFAULT_STRATEGY, memory=8, window=15, flush_every=None):
    packer, step = zlib.compressobj(level, zlib.DEFLATED, window, memory, strategy), flush_every or len(rows)
    parts = [
        packer.compress(rows[at : at + step]) + (packer.flush(zlib.Z_SYNC_FLUSH) if flush_every else b"")
        for at in range(0, len(rows), step)
    ]
    return b"".join(parts) + packer.flush()


def canonical(lengths):
    """Each symbol's code, as a string of bits."""
    codes, point = {}, 0
    for length, symbol in sorted((length, symbol) for symbol, length in lengths.items()):
        codes[symbol] = f"{point % 2**15:015b}"[:length]
        point += 2 ** (15 - length)
    return codes


def number(value, count):
    return f"{value:0{count}b}"[::-1]


def fixed_block(*tokens, last=True):
    """A token is a literal's or a length's symbol, a distance's in a list, or a string of extra bits."""
    literals = {n: 8 if n < 144 else 9 if n < 256 else 7 if n < 280 else 8 for n in range(288)}
    return f"{last:d}10" + _coded(tokens, literals, dict.fromkeys(range(32), 5))


def dynamic_block(literals, distances, *tokens, last=True, counts=(286, 30), coded_lengths=None):
    """`literals` and `distances` give the lengths of their symbols' codes."""
    lengths = dict.fromkeys(range(13), 4) | dict.fromkeys(range(13, 19), 5)
    order = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15]
    head = f"{last:d}01" + number(counts[0] - 257, 5) + number(counts[1] - 1, 5) + number(15, 4)
    head += "".join(number(lengths[n], 3) for n in order)
    given = [literals.get(n, 0) for n in range(counts[0])] + [distances.get(n, 0) for n in range(counts[1])]
    head += _coded(coded_lengths(given) if coded_lengths else given, lengths, {})
    return head + _coded(tokens, literals, distances)


def _coded(tokens, literals, distances):
    literals, distances = canonical(literals), canonical(distances)
    return "".join(
        token
        if isinstance(token, str)
        else distances[token[0]]
        if isinstance(token, list)
        else literals[token]
        for token in tokens
    )


def one_row(bits, row, head=b"\x78\x9c"):
    """A grey file whose blocks are to give this row, which starts with its filter."""
    body = int(bits[::-1], 2).to_bytes(-(-len(bits) // 8), "little")
    return packed(head + body + zlib.adler32(row).to_bytes(4, "big"), (len(row) - 1, 1))


def odd_streams():
    """Allowed, though zlib writes none of them."""
    zeros, short = bytes(259), {0: 1, END: 2, 285: 2}
    deep = {n: n + 1 for n in range(14)} | {END: 15, 284: 15}
    far = np.random.default_rng(0).integers(0, 5, 32768, np.uint8).tobytes()
    deep_distances = {n: n + 1 for n in range(14)} | {28: 15, 29: 15}
    longest = [284, number(31, 5), [29], number(8191, 13)]
    return {
        "one distance": one_row(dynamic_block(short, {0: 1}, 0, 285, [0], END), zeros),
        "no distance": one_row(dynamic_block({0: 1, END: 1}, {}, 0, 0, END), bytes(2)),
        "only an end": one_row(
            dynamic_block({END: 1}, {}, END, last=False) + fixed_block(0, 7, END), b"\0\7"
        ),
        "empty last block": one_row(fixed_block(0, 7, END, last=False) + fixed_block(END), b"\0\7"),
        "longest tokens": one_row(
            dynamic_block(deep, deep_distances, *far, *longest * 99, END), (far * 2)[: 32768 + 99 * 258]
        ),
        "past the stated window": one_row(
            fixed_block(*far[:300], 257, [16], number(43, 7), END), far[:300] + far[:3], b"\x08\x1d"
        ),
        "bytes after the end": packed(zlib.compress(zeros) + b"more", (258, 1)),
    }


def broken_streams():
    """Each breaks one rule. The size and the checksum are right for an inflater that overlooks it."""
    zeros, short, two = bytes(259), {0: 1, END: 2, 285: 2}, {0: 1, 1: 1}
    run, good = (0, 285, [0], END), zlib.compress(zeros)
    blocks = {
        "length 286": fixed_block(0, 286, [0], END),
        "length 287": fixed_block(0, 287, [0], END),
        "distance 30": fixed_block(0, 285, [30], END),
        "before the start": fixed_block(0, 285, [1], END),
        "287 literals": dynamic_block(short, two, *run, counts=(287, 30)),
        "31 distances": dynamic_block(short, two, *run, counts=(286, 31)),
        "incomplete literals": dynamic_block(short | {285: 3}, two, *run),
        "incomplete distances": dynamic_block(short, {0: 2}, *run),
        "too many codes": dynamic_block(short | {9: 3}, two, *run),
        "the missing code": dynamic_block(short, {0: 1}, 0, 285, "1", END),
        "a match without distances": dynamic_block(short, {}, 0, 285, "0", END),
        "repeat past the end": dynamic_block(
            short, two, *run, coded_lengths=lambda given: [*given[:-1], 17, "000"]
        ),
        "repeat of nothing": dynamic_block(
            short, two, *run, coded_lengths=lambda given: [16, "00", *given[3:]]
        ),
        "block type 3": "111" + fixed_block(*run)[3:],
        "stored length": "10000000" + number(259, 16) * 2 + "0" * 8 * 259,
    }
    heads = {"method": b"\x79\x18", "window": b"\x88\x1c", "check": b"\x78\x9d", "dictionary": b"\x78\xbb"}
    return (
        {name: one_row(bits, zeros) for name, bits in blocks.items()}
        | {name: one_row(fixed_block(*run), zeros, head) for name, head in heads.items()}
        | {
            "checksum": packed(good[:-1] + b"\0", (258, 1)),
            "half a row": packed(good, (172, 2)),
            "filter": packed(zlib.compress(zeros + b"\5" + zeros[1:]), (258, 2)),
        }
    )
