"""An `hr.Image` that was opened from a file, with the frames and metadata of Pillow's `ImageFile`."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable
from functools import cache
from typing import Any

import PIL.Image
import PIL.ImageFile

from headrace import _core
from headrace._io import _pillow
from headrace._lazy._image import Image
from headrace._runtime import _forcing, _pickles

_PLUGINS = {0xFF: "Jpeg", 0x89: "Png", ord("R"): "WebP"}


@cache
def _plugin_class(first_byte: int | None) -> Any:
    """Pillow's class for a file that a node holds."""
    if first_byte not in _PLUGINS:
        return PIL.ImageFile.ImageFile
    name = _PLUGINS[first_byte]
    return getattr(importlib.import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")


class _PixelAccess:
    """Pillow's access to single pixels, which computes them at its first use."""

    def __init__(self, load: Callable[[], Any]) -> None:
        self._load = cache(load)

    def __getitem__(self, position: tuple[int, int]) -> Any:
        return self._load()[position]

    def __setitem__(self, position: tuple[int, int], colour: Any) -> None:
        self._load()[position] = colour


class ImageFile(Image):
    """The result of `hr.open`. What only a plugin knows comes from Pillow's own image of the same bytes."""

    filename: str | bytes = ""
    map = None  # Pillow's `close` looks for it.
    _origin: _core.Node | bytes | None = None  # the file, once `_content` is gone or starts from pixels
    _file: PIL.ImageFile.ImageFile | None = None  # Pillow's image, opened when it is first needed
    _decoded_file: PIL.ImageFile.ImageFile | None = None  # Pillow's image, if `open` had Pillow decode it
    _plugin: type | None = None  # Pillow's class for the file, in an unpickled image
    _defers_load = False  # for code that calls `load` only so that the file can be closed

    @classmethod
    def _decoded(cls, data: bytes, name: str) -> ImageFile:
        whole = _pillow.decode(data, name)
        image = cls._computed(whole)
        image._origin, image._decoded_file, image.format = data, whole, whole.format
        return image

    @classmethod
    def _undecoded(cls, data: bytes, name: str) -> ImageFile:
        """A file that Pillow decodes when its pixels are needed."""
        with _pillow.naming_failures(data, name or f"<{len(data)} bytes>"):
            file = _pillow.read_header(data)
        image = cls.__new__(cls)
        image._origin = data
        image._follow(file)
        return image

    def _source(self) -> _core.Node | bytes | None:
        return self._content if self._origin is None else self._origin

    def _encoded(self) -> bytes | None:
        """The file, unless a pickle has left it behind."""
        source = self._source()
        return source.encoded() if isinstance(source, _core.Node) else source

    def _name(self) -> str:
        return os.fsdecode(self.filename) or f"<{len(self._encoded() or b'')} bytes>"

    def _reopen(self) -> PIL.ImageFile.ImageFile | None:
        data = self._encoded()
        if data is None:
            return None
        with _pillow.naming_failures(data, self._name()):
            return _pillow.read_header(data)

    def _pillow_file(self) -> PIL.ImageFile.ImageFile | None:
        """Pillow's image. Loading changes some of its attributes, such as a TIFF's orientation tag."""
        if self._decoded_file is not None and self._loaded:
            whole, self._decoded_file = self._decoded_file, None
            if self._file is None:
                self._file = whole
            else:  # The caller may hold or have changed its tags.
                self._load_file(self._file)
        if self._file is None:
            self._file = self._reopen()
        return self._file

    def _load_file(self, file: PIL.ImageFile.ImageFile, *args: Any, **kwargs: Any) -> None:
        try:
            with _pillow.redirected(False):
                file.load(*args, **kwargs)
        except OSError as error:
            raise _core.DecodeError(self._name(), str(error)) from error

    def _follow(self, file: PIL.ImageFile.ImageFile) -> None:
        """Drops the pixels, and takes the frame or size that Pillow's image has been moved to."""
        self._origin, self._file = self._source(), file
        self._content = self._memory = self._decoded_file = None
        self._mode, self._size, self.palette, self._info = file.mode, file.size, file.palette, file.info
        self._exif, self._scale, self._earlier_matrix, self._loaded = file._exif, None, None, False

    def _compute(self) -> Any:
        if self._content is not None:
            return super()._compute()
        file = self._pillow_file()
        assert file is not None
        if isinstance(self._origin, _core.Node):
            _forcing.announce()
        _core.check_file_size(*file.size, self._name())
        _pillow.check_work(self._encoded() or b"", self._name())
        file.info = self.info
        self._load_file(file)
        self._adopt(file)
        return file.im

    def _settle_mode(self) -> None:
        self.load()

    def _shorten(self) -> None:
        source, node = self._source(), self._content
        super()._shorten()
        if self._content is not node and isinstance(source, _core.Node):
            self._origin = source.source()

    def __getattr__(self, name: str) -> Any:
        file = None if name.startswith("__") else self._pillow_file()
        return object.__getattribute__(self, name) if file is None else getattr(file, name)

    def __repr__(self) -> str:
        return f"<headrace.Image file mode={self.mode} size={self.width}x{self.height} at 0x{id(self):X}>"

    def __dir__(self) -> list[str]:
        return sorted({*dir(type(self)), *vars(self), *dir(self._pillow_file())})

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """The plugin's class, so that `isinstance` answers as for Pillow's image. Pillow itself asks."""
        file = self._file or self._decoded_file
        if file is not None:
            return type(file)
        source = self._source()
        return self._plugin or _plugin_class(source.first_byte if isinstance(source, _core.Node) else None)

    @property
    def format(self) -> str | None:
        """The file's format, by Pillow's name for it."""
        return self.__dict__["format"] if "format" in self.__dict__ else self.__getattr__("format")  # type: ignore[no-any-return]

    @format.setter
    def format(self, format: str | None) -> None:
        self.__dict__["format"] = format

    @property
    def format_description(self) -> str | None:  # type: ignore[override]
        """The format's long name."""
        return getattr(self._pillow_file(), "format_description", None)

    @property
    def size(self) -> tuple[int, int]:
        """The width and height. Setting it chooses among the pictures of an icon file."""
        return self._size

    @size.setter
    def size(self, size: tuple[int, int]) -> None:
        file: Any = self._pillow_file()
        file.size = size
        self._follow(file)

    def load(self, *args: Any, **kwargs: Any) -> Any:
        """Computes the pixels on the CPU, once. Arguments, such as an icon's scale, are the plugin's."""
        if (args or kwargs) and (file := self._pillow_file()) is not None:
            self._load_file(file, *args, **kwargs)
            self._follow(file)
        if self._may_load_later():
            self._loaded = True
            return _PixelAccess(super().load)
        return super().load()

    def _may_load_later(self) -> bool:
        """Whether `load` may leave the image lazy. If the caller loads to find damage, there must be none."""
        if not self._defers_load or (node := self._recorded()) is None or not _forcing.is_fetching():
            return False
        return self._loaded or _pillow.this_thread.redirected or node.decodes()

    def verify(self) -> None:
        """As in Pillow, but the image stays usable."""
        file = self._reopen()
        if file is not None:
            if self._loaded:
                file.fp = None  # as loading leaves it
            file.verify()

    def getexif(self) -> PIL.Image.Exif:
        """As in Pillow."""
        file = None if self._plugin else self._pillow_file()  # After a pickle, only `info` counts.
        if file is None:
            return super().getexif()
        if self._info is None and file.format == "JPEG":  # This saves parsing the header again.
            self._info = file.info
        file.info = self.info
        self._exif = PIL.Image.Image.getexif(file)
        return self._exif

    def draft(self, mode: str | None, size: tuple[int, int] | None) -> Any:
        """As in Pillow, which then decodes the file at the reduced size. `thumbnail` relies on it."""
        if self._loaded or self.__class__.draft is PIL.Image.Image.draft:
            return None
        file, (width, height) = self._pillow_file(), self.size
        assert file is not None
        result = file.draft(mode, size)
        if result is not None and (file.mode, file.size) != (self.mode, self.size):
            file.info = self.info
            self._follow(file)
            self._scale = (result[1][2] / width, result[1][3] / height)
        return result

    def seek(self, frame: int) -> None:
        """As in Pillow, which decodes every frame but the first."""
        if frame == self.tell():
            return
        if self._decoded_file is not None and self._decoded_file.format == "PNG":
            # Pillow's PNG reader writes each frame's metadata to the `info` that it made first.
            self._file = self._decoded_file
        file = self._pillow_file()
        if file is None:
            raise EOFError("no more images in file")
        shared = self._content is None and self._loaded and file._im is not None
        if shared and (self.im.mode, self.im.size) != (file.mode, file.size):
            # Pillow would decode into pixels of another size or mode, and can crash.
            file, shared = self._reopen() or file, False
        else:
            file.info = self.info
        if shared:  # The next frame may be drawn over these pixels.
            file.im, file.palette = self.im, self.palette
        earlier = file.tell()
        try:
            with _pillow.redirected(False):
                file.seek(frame)
        except BaseException:
            if shared or file.tell() != earlier:  # The plugin may have stopped halfway, or started anew.
                self._follow(file)
            raise
        self._follow(file)
        _core.check_file_size(*file.size, self._name())

    def tell(self) -> int:
        """The number of the current frame."""
        file = self._file or self._decoded_file
        return 0 if file is None else file.tell()

    def __reduce__(self) -> tuple[Any, ...]:
        state = self._state()
        # Where no node holds the file, this is what Pillow's pickle keeps of it.
        kept: dict[str, Any] = {"filename": self.filename, "_plugin": self.__class__}
        if self.format in ("JPEG", "MPO") and hasattr(self, "layer"):
            kept |= {"layers": self.layers, "layer": self.layer}
        return _pickles.reduced("image file", {**state, "attributes": kept})


def _restored(state: dict[str, Any]) -> ImageFile:
    image = ImageFile._restored(state)
    vars(image).update(state["attributes"])
    return image


_pickles.register("image file", 1, _restored)
