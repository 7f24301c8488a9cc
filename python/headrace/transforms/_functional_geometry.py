"""The geometric and conversion functions."""

__all__: list[str] = []
