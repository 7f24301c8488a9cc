"""What a file carries besides its pixels."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..._io import _pillow
from ._code_stream import CodeStream
from ._enums import MetadataFormat, MetadataKind, MetadataType
from ._formats._file import naming_failures
from ._formats._tiff_tags import TYPES, Directory

_DESCRIPTION, _SOFTWARE, _XMP, _PROFILE = 270, 305, 700, 34675
_GEO_KEYS, _GEO_DOUBLES, _GEO_TEXT = 34735, 34736, 34737
_GEO_TAGS = {33550: "MODEL_PIXEL_SCALE", 33922: "MODEL_TIEPOINT", 34264: "MODEL_TRANSFORMATION"}
# GeoTIFF's keys, in runs of consecutive numbers.
_GEO_RUNS = {
    1024: "GT_MODEL_TYPE GT_RASTER_TYPE GT_CITATION",
    2048: """GEODETIC_CRS GEODETIC_CITATION GEODETIC_DATUM PRIME_MERIDIAN GEOG_LINEAR_UNITS
        GEOG_LINEAR_UNIT_SIZE GEOG_ANGULAR_UNITS GEOG_ANGULAR_UNIT_SIZE ELLIPSOID ELLIPSOID_SEMI_MAJOR_AXIS
        ELLIPSOID_SEMI_MINOR_AXIS ELLIPSOID_INV_FLATTENING GEOG_AZIMUTH_UNITS PRIME_MERIDIAN_LONG""",
    3072: """PROJECTED_CRS PROJECTED_CITATION PROJECTION PROJ_METHOD PROJ_LINEAR_UNITS PROJ_LINEAR_UNIT_SIZE
        PROJ_STD_PARALLEL1 PROJ_STD_PARALLEL2 PROJ_NAT_ORIGIN_LONG PROJ_NAT_ORIGIN_LAT PROJ_FALSE_EASTING
        PROJ_FALSE_NORTHING PROJ_FALSE_ORIGIN_LONG PROJ_FALSE_ORIGIN_LAT PROJ_FALSE_ORIGIN_EASTING
        PROJ_FALSE_ORIGIN_NORTHING PROJ_CENTER_LONG PROJ_CENTER_LAT PROJ_CENTER_EASTING PROJ_CENTER_NORTHING
        PROJ_SCALE_AT_NAT_ORIGIN PROJ_SCALE_AT_CENTER PROJ_AZIMUTH_ANGLE PROJ_STRAIGHT_VERT_POLE_LONG""",
    4096: "VERTICAL VERTICAL_CITATION VERTICAL_DATUM VERTICAL_UNITS",
}
_GEO_NAMES = {key: name for first, run in _GEO_RUNS.items() for key, name in enumerate(run.split(), first)}


@dataclass(frozen=True, slots=True)
class Metadata:
    """`buffer` holds numbers in this machine's byte order. `id` is the number of a TIFF tag."""

    kind: MetadataKind = MetadataKind.UNKNOWN
    format: MetadataFormat = MetadataFormat.UNKNOWN
    buffer: bytes = field(default=b"", repr=False)
    value_type: MetadataType = MetadataType.UNKNOWN
    id: int = 0

    @property
    def buffer_size(self) -> int:
        return len(self.buffer)

    @property
    def value_count(self) -> int:
        return len(self.buffer) // TYPES.get(self.value_type, np.dtype("u1")).itemsize

    @property
    def value(self) -> Any:
        """Text, bytes, a number or a list of numbers. A fraction is a pair."""
        if not self.buffer or self.value_type not in TYPES:
            return self.buffer or None
        if self.value_type == MetadataType.ASCII:
            return self.buffer.rstrip(b"\0").decode(errors="replace")
        if self.value_type in (MetadataType.BYTE, MetadataType.UNDEFINED) and len(self.buffer) > 1:
            return self.buffer
        numbers = np.frombuffer(self.buffer, TYPES[self.value_type]).tolist()
        values = [tuple(one) if isinstance(one, list) else one for one in numbers]
        return values[0] if len(values) == 1 and self.kind != MetadataKind.TIFF_TAG_LIST else values


def read(stream: CodeStream, kind: MetadataKind | None, tag: int | None) -> Metadata | list[Metadata] | None:
    if tag is not None and not 0 <= tag <= 0xFFFF:
        raise ValueError(f"get_metadata: id is {tag}, but a TIFF tag is 0 to 65535")
    tags, raw = stream._directory, MetadataFormat.RAW
    with naming_failures(stream._file):
        if kind == MetadataKind.TIFF_TAG_LIST:
            numbers = np.array(list(tags.entries) if tags else [], np.uint16)
            return Metadata(kind, raw, numbers.tobytes(), MetadataType.SHORT)
        if tag is not None:
            if tags is None or tag not in tags.entries:
                return None
            value_type = MetadataType(tags.entries[tag].type)
            return Metadata(MetadataKind.TIFF_TAG, raw, tags.values(tag).tobytes(), value_type, tag)
        if tags is not None:
            found = _of_tiff(tags, Directory(stream._file, 0))
        elif stream.codec_name in ("jpeg2k", "pnm") or (
            stream.codec_name == "jpeg" and stream.precision != 8
        ):
            found = _profile(stream._page.profile)  # Pillow cannot open all of these.
        else:
            found = _profile(_pillow.read_metadata(bytes(stream)).info.get("icc_profile"))
        return [one for one in found if kind in (None, one.kind)]


def _profile(data: bytes | None) -> Iterator[Metadata]:
    if data:
        yield Metadata(MetadataKind.ICC_PROFILE, MetadataFormat.RAW, data, MetadataType.BYTE)


def _text(kind: MetadataKind, format: MetadataFormat, text: bytes) -> Metadata:
    return Metadata(kind, format, text, MetadataType.ASCII)


def _of_tiff(tags: Directory, first: Directory) -> Iterator[Metadata]:
    """A scanner names itself on the first page, or on each."""
    if geo := _geo(tags):
        yield _text(MetadataKind.GEO, MetadataFormat.JSON, json.dumps(geo, separators=(",", ":")).encode())
    description, software = tags.text(_DESCRIPTION), (tags.text(_SOFTWARE) or first.text(_SOFTWARE)).lower()
    format = MetadataFormat.XML if description.startswith(b"<?xml") else MetadataFormat.RAW
    if b"aperio" in description.lower():
        yield _text(MetadataKind.MED_APERIO, format, description)
    if description and b"philips" in software:
        yield _text(MetadataKind.MED_PHILIPS, format, description)
    yield from _profile(tags.values(_PROFILE).tobytes())
    if tags.text(_XMP) and b"iScan" in first.text(_XMP):
        yield _text(MetadataKind.MED_VENTANA, MetadataFormat.XMP, tags.text(_XMP))
    if b"leica" in description.lower():
        yield _text(MetadataKind.MED_LEICA, format, description)
    if description and b"medscan" in software:
        yield _text(MetadataKind.MED_TRESTLE, format, description)


def _geo(tags: Directory) -> dict[str, Any]:
    found: dict[str, Any] = {
        name: tags.numbers(tag) for tag, name in _GEO_TAGS.items() if tag in tags.entries
    }
    keys = tags.values(_GEO_KEYS)[4:]
    for key, place, count, value in keys[: len(keys) // 4 * 4].reshape(-1, 4).tolist():
        if place == _GEO_TEXT:
            value = tags.text(place)[value : value + count].decode(errors="replace").removesuffix("|")
        elif place in (_GEO_KEYS, _GEO_DOUBLES):
            numbers = tags.numbers(place)[value : value + count]
            value = numbers[0] if len(numbers) == 1 else numbers
        found[_GEO_NAMES.get(key, str(key))] = value
    return found
