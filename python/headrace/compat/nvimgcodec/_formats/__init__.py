"""The file formats. Each reads its own header, and leaves the pixels to a library.

The libraries are Python packages in an extra, so that they add nothing to the build or the wheel.
"""

from __future__ import annotations

from . import _jpeg, _jpeg2k, _pictures, _pnm, _tiff, _tiff_tags
from ._file import JPEG2K_SIGNATURES, File, Page, naming_failures


def open_page(file: File, directory: int) -> Page:
    """The header of a file, or of the TIFF page at this offset."""
    if directory not in file.pages:
        with naming_failures(file):
            page = _parsed(file, directory)
            if min(page.width, page.height, page.channels) < 1:
                raise ValueError("the image is empty")
        file.pages[directory] = page
    return file.pages[directory]


def _parsed(file: File, directory: int) -> Page:
    if _tiff_tags.is_tiff(file):
        return _tiff.TiffPage(file, directory)
    if file.start.startswith(_jpeg.SIGNATURE):
        return _jpeg.JpegPage(file)
    if file.start.startswith(JPEG2K_SIGNATURES):
        return _jpeg2k.Jpeg2kPage(file)
    return _pnm.PnmPage(file) if _pnm.SIGNATURE.match(file.start) else _pictures.PillowPage(file)
