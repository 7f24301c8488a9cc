"""The older home of the streams."""

from . import internal as internal
from ._stream import Stream as Stream
from ._stream import as_stream as as_stream
