"""Ways to damage a PNG or WebP file, mostly under right lengths and checksums. Each gives a new file."""

import zlib

from format_files import chunk

PNG_KINDS = (
    b"IHDR PLTE IDAT tRNS gAMA cHRM sRGB pHYs iCCP tEXt zTXt iTXt eXIf acTL fcTL fdAT prVt IEND".split()
)
WEBP_KINDS = [b"VP8 ", b"VP8L", b"VP8X", b"ALPH", b"ANIM", b"ICCP", b"EXIF", b"XMP "]


def scramble(data, random):
    """Changes, drops or adds bytes, often near an end, and repairs nothing."""
    data = bytearray(data)
    at = random.randrange(min(len(data), random.choice([12, 60, 10**9, 10**9])) or 1)
    if random.random() < 0.2:
        at = max(len(data) - 1 - at, 0)
    count = random.choice([1, 1, 2, 40])
    match random.randrange(8):
        case 0:
            del data[at : at + count]
        case 1:
            data[at:at] = random.randbytes(count)
        case 2:
            del data[at:]
        case 3 | 4:
            data[at : at + count] = random.choice([random.randbytes(count), bytes(count)])
        case _ if data:
            data[at] ^= 1 << random.randrange(8)
    return bytes(data)


def split(data):
    """The kind and body of each chunk."""
    found, is_png = [], data.startswith(b"\x89PNG")
    at = 8 if is_png else 12
    while at < len(data):
        first, second = data[at : at + 4], data[at + 4 : at + 8]
        kind, size = (
            (second, int.from_bytes(first, "big")) if is_png else (first, int.from_bytes(second, "little"))
        )
        found.append((kind, data[at + 8 : at + 8 + size]))
        at += 8 + size + (4 if is_png else size % 2)
    return found


def join(chunks, like):
    if like.startswith(b"\x89PNG"):
        return like[:8] + b"".join(chunk(*one) for one in chunks)
    body = b"".join(
        kind + len(body).to_bytes(4, "little") + body + bytes(len(body) % 2) for kind, body in chunks
    )
    return b"RIFF" + (4 + len(body)).to_bytes(4, "little") + b"WEBP" + body


def damage_chunk(data, random):
    chunks = split(data)
    index = random.randrange(len(chunks))
    chunks[index] = chunks[index][0], scramble(chunks[index][1], random)
    return join(chunks, data)


def rearrange_chunks(data, random):
    """Drops, moves, repeats or invents one."""
    chunks = split(data)
    kind = random.choice(PNG_KINDS if data.startswith(b"\x89PNG") else WEBP_KINDS)
    invented = kind, random.choice([random.randbytes, bytes])(random.choice([0, 1, 2, 4, 6, 9, 13, 26, 32]))
    taken = chunks.pop(random.randrange(len(chunks))) if random.random() < 0.3 else invented
    added = random.choice([[], [taken], [taken], [taken], [random.choice(chunks or [taken])]])
    index = random.randint(0, len(chunks))
    return join(chunks[:index] + added + chunks[index:], data)


def with_rows(data, change):
    """A PNG whose filtered rows have been changed, and packed again."""
    chunks = split(data)
    first = [kind for kind, _ in chunks].index(b"IDAT")
    rows = zlib.decompress(b"".join(body for kind, body in chunks if kind == b"IDAT"))
    rest = [one for one in chunks[first:] if one[0] != b"IDAT"]
    return join([*chunks[:first], (b"IDAT", zlib.compress(change(rows))), *rest], data)


def damage_rows(data, random):
    return with_rows(data, lambda rows: scramble(rows, random))


WEBP_MUTATIONS = [scramble, damage_chunk, rearrange_chunks]
PNG_MUTATIONS = [*WEBP_MUTATIONS, damage_rows]
