"""Ways to damage a JPEG file. Each changes `data`, whose first scan starts at `scan`."""

import re

END = b"\xff\xd9"


def segments(data):
    """The marker, start and end of each segment's body, up to the first scan."""
    found, at = [], 2
    while not found or found[-1][0] != 0xDA:
        end = at + 2 + int.from_bytes(data[at + 2 : at + 4], "big")
        found.append((data[at + 1], at + 4, end))
        at = end
    return found


def _place(data, scan, random):
    return random.randrange(scan, len(data) - 2)


def _stuffed(count, random):
    return random.randbytes(count).replace(b"\xff", b"\xff\0")


def flip_bits(data, scan, random):
    for _ in range(random.choice([1, 1, 2, 10])):
        data[_place(data, scan, random)] ^= 1 << random.randrange(8)


def change_bytes(data, scan, random):
    at, count = _place(data, scan, random), random.choice([1, 3, 40, 600])
    fill = random.choice([_stuffed(count, random), random.randbytes(count), bytes(count), b"\xff\0" * count])
    data[at : min(at + count, len(data) - 2)] = fill


def drop_bytes(data, scan, random):
    at = _place(data, scan, random)
    del data[at : min(at + random.choice([1, 2, 30, 512]), len(data) - 2)]


def insert_bytes(data, scan, random):
    at = _place(data, scan, random)
    data[at:at] = _stuffed(random.choice([1, 2, 30, 5000]), random)


def end_early(data, scan, random):
    at = random.choice([_place(data, scan, random), scan + random.randrange(3)])
    data[at : random.choice([at, len(data)])] = END


def cut_off(data, scan, random):
    del data[random.choice([random.randrange(len(data)), len(data) - random.randint(1, 4)]) :]


def insert_marker(data, scan, random):
    at = _place(data, scan, random)
    data[at:at] = bytes([0xFF, random.choice([0xFF, 0xD0, 0xD3, random.randrange(256)])])


def renumber_restart(data, scan, random):
    markers = [scan + found.end() - 1 for found in re.finditer(rb"\xff[\xd0-\xd7]", data[scan : scan + 9000])]
    data[random.choice(markers) if markers else -1] = 0xD0 + random.randrange(8)


def _damage_segment(data, random, markers):
    _, start, end = random.choice([segment for segment in segments(data) if segment[0] in markers])
    at = random.randrange(start, min(end, start + random.choice([20, 1000])))
    data[at] = random.choice(
        [data[at] ^ 1 << random.randrange(8), random.randrange(256), random.randrange(4)]
    )


def damage_huffman_table(data, scan, random):
    _damage_segment(data, random, {0xC4})


def damage_quantisers(data, scan, random):
    _damage_segment(data, random, {0xDB})


def damage_layout(data, scan, random):
    _damage_segment(data, random, {0xC0, 0xC1, 0xC2, 0xDA, 0xDD})


def damage_header(data, scan, random):
    _, start, end = random.choice(segments(data))
    data[random.randrange(start - 4, min(end, start + 14))] = random.randrange(256)


def damage_later_segment(data, scan, random):
    """A progressive file has tables and headers between its scans."""
    starts = [found.start() for found in re.finditer(rb"\xff[\xc4\xda\xd9]", data) if found.start() >= scan]
    data[min(random.choice(starts) + random.randrange(14), len(data) - 1)] = random.randrange(256)


def damage_within_scan(data, scan, random):
    """Changes, shortens or lengthens the data between two markers, and leaves all markers as they are."""
    runs = re.finditer(
        rb"(?:\xff\xda\0(?:\x08.{6}|\x0a.{8}|\x0c.{10})|\xff[\xd0-\xd7])((?:[^\xff]|\xff\0)+)", data, re.S
    )
    start, end = random.choice([run.span(1) for run in runs])
    plain = data[start:end].replace(b"\xff\0", b"\xff")
    at, count = random.randrange(len(plain)), random.choice([1, 1, 4, 300])
    fill = random.choice(
        [random.randbytes(count), random.randbytes(count), bytes(count), b"\xff" * count, b""]
    )
    plain[at : at + random.choice([0, count, count, len(plain)])] = fill
    data[start:end] = plain.replace(b"\xff", b"\xff\0")


def change_symbols(data, scan, random):
    """Gives some codes of any Huffman table other meanings."""
    start = random.choice([found.start() for found in re.finditer(rb"\xff\xc4", data)])
    for _ in range(random.choice([1, 3])):
        data[start + 21 + random.randrange(sum(data[start + 5 : start + 21]))] = random.randrange(256)


MUTATIONS = [
    flip_bits,
    change_bytes,
    drop_bytes,
    insert_bytes,
    end_early,
    cut_off,
    insert_marker,
    renumber_restart,
    damage_huffman_table,
    damage_quantisers,
    damage_layout,
    damage_header,
    damage_later_segment,
]
