"""What decides a run's pixels besides its files and its recipe: libraries and settings."""

import contextlib
from dataclasses import dataclass

import PIL

import headrace as hr
from headrace._runtime import _settings

# These settings belong to the machine, and change no pixel.
_LOCAL = ("threads", "scratch_bytes")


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

    def imposed(self) -> contextlib.AbstractContextManager[None]:
        return _settings.imposed(self.settings.by_name())
