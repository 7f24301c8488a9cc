"""Starting processes that each have their own GPU."""

from .process import Process
from .ranks import launch

__all__ = ["Process", "launch"]
