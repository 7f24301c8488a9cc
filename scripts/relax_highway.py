"""Lets conda-forge's libhwy.so load beside the libgcc_s of a manylinux_2_28 system.

It imports one function from GCC 12's libgcc_s, to print half floats, which Headrace never has it do.
This makes that import weak, and asks for an older version in place of the new one.
"""

import io
import sys
from pathlib import Path

from elftools.elf.elffile import ELFFile

SYMBOL = "__extendhfdf2"
NEW_VERSION = "GCC_12.0.0"
OLD_VERSION = "GCC_3.4"
WEAK_FUNCTION = 0x22


def relaxed(library: bytes) -> bytes:
    """`library`, with no need for `NEW_VERSION`."""
    elf, result = ELFFile(io.BytesIO(library)), bytearray(library)

    needs = elf.get_section_by_name(".gnu.version_r")
    places, need_at = {}, needs["sh_offset"]
    for need, versions in needs.iter_versions():
        version_at = need_at + need["vn_aux"]
        for version in versions:
            places[version.name] = version_at
            version_at += version["vna_next"]
        need_at += need["vn_next"]
    if NEW_VERSION not in places:
        return library
    new, old = places[NEW_VERSION], places[OLD_VERSION]
    for field in (0, 8):  # vna_hash and vna_name
        result[new + field : new + field + 4] = library[old + field : old + field + 4]

    symbols = elf.get_section_by_name(".dynsym")
    index = [symbol.name for symbol in symbols.iter_symbols()].index(SYMBOL)
    result[symbols["sh_offset"] + index * symbols["sh_entsize"] + 4] = WEAK_FUNCTION  # st_info
    return bytes(result)


if __name__ == "__main__":
    path = Path(sys.argv[1]).resolve()
    before = path.read_bytes()
    if (after := relaxed(before)) != before:
        path.unlink()  # It is a hard link into micromamba's cache.
        path.write_bytes(after)
