"""What decides a run's pixels besides its files and its recipe: libraries and settings."""

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass

import PIL

import headrace as hr
from headrace import _settings

# These suit a machine, and change no pixel.
_LOCAL = ("threads", "scratch_bytes")


class _Borrowers:
    """The threads of this process that work under another's settings, and the settings to go back to."""

    change = threading.Condition()
    count = 0
    own: _settings.Snapshot


def _portable_settings() -> _settings.Snapshot:
    now = _settings.snapshot()
    return now._replace(settings={name: value for name, value in now.settings.items() if name not in _LOCAL})


@dataclass(frozen=True)
class Conditions:
    libraries: str
    settings: _settings.Snapshot

    @classmethod
    def here(cls) -> "Conditions":
        return cls(f"headrace {hr.__version__}, Pillow {PIL.__version__}", _portable_settings())

    def describe(self) -> str:
        """For a receipt. Limits are left out: they decide which files are bad, which a resume sees."""
        return (
            f"{self.libraries}, pillow_version={self.settings.settings['pillow_version']}, "
            f"LOAD_TRUNCATED_IMAGES={bool(self.settings.load_truncated_images)}"
        )

    @contextlib.contextmanager
    def imposed(self) -> Iterator[None]:
        """Gives this process these settings for a while. Threads that want others take turns."""
        with _Borrowers.change:
            _Borrowers.change.wait_for(lambda: not _Borrowers.count or _portable_settings() == self.settings)
            if not _Borrowers.count:
                _Borrowers.own = _portable_settings()
                _settings.restore(self.settings)
            _Borrowers.count += 1
        try:
            yield
        finally:
            with _Borrowers.change:
                _Borrowers.count -= 1
                if not _Borrowers.count:
                    _settings.restore(_Borrowers.own)
                    _Borrowers.change.notify_all()
