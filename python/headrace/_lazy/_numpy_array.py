"""The lazy tensor in a process without torch, where it acts as a NumPy array."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from headrace._lazy._parts import Content
from headrace._lazy._tensor import Lazy, forced


class LazyArray(Lazy, NDArrayOperatorsMixin):
    """Hands all but its shape and type to its computed value."""

    _shape: tuple[int, ...]
    _dtype: str

    @classmethod
    def _make(cls, content: Content, shape: tuple[int, ...], dtype: str) -> Lazy:
        array = object.__new__(cls)
        vars(array).update(_content=content, _shape=shape, _dtype=dtype)
        return array

    def _compute(self) -> NDArray[Any]:
        if self._value_type.empty:
            return np.zeros(self._shape, self.dtype)
        return self._on_host().numpy().reshape(self._shape)

    def _holding(self, value: Any) -> Lazy:
        array = self._make(self._content, self._shape, self._dtype)
        array._value_type, array._memory = self._value_type, value
        return array

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape if self._memory is None else self._memory.shape

    @property
    def dtype(self) -> Any:
        if self._memory is not None:
            return self._memory.dtype
        return self._dtype if self._dtype == "bfloat16" else np.dtype(self._dtype)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def numpy(self) -> Any:
        return self._force()

    def __len__(self) -> int:
        return self.shape[0]

    def __bool__(self) -> bool:
        return bool(self._force())

    def __contains__(self, value: object) -> bool:
        return forced(value) in self._force()

    def __setitem__(self, index: Any, value: Any) -> None:
        self._force()[forced(index)] = forced(value)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            return object.__getattribute__(self, name)
        return getattr(self._force(), name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            object.__setattr__(self, name, value)
        else:
            setattr(self._force(), name, value)

    def __str__(self) -> str:
        return str(self._force())

    def __copy__(self) -> Lazy:
        content = self._recorded()
        return self._holding(self._force().copy(order="K")) if content is None else self._like(content)

    def __deepcopy__(self, memo: dict[int, Any]) -> Lazy:
        return self.__copy__()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        value = self._force()
        return np.asarray(value, dtype) if copy is None else np.array(value, dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        result = getattr(ufunc, method)(*forced(inputs), **forced(kwargs))
        out = kwargs.get("out", (None,))[0]
        return out._self_if_memory(result) if isinstance(out, Lazy) else result

    def __array_function__(self, func: Callable[..., Any], types: Any, args: Any, kwargs: Any) -> Any:
        if func in (np.shape, np.ndim) and args:
            return getattr(self, func.__name__)
        # Calling `func` itself would come back here for ever if a lazy array is in a container that `forced`
        # does not enter.
        return getattr(func, "_implementation", func)(*forced(args), **forced(kwargs))

    def __dlpack__(self, **kwargs: Any) -> Any:
        return self._force().__dlpack__(**kwargs)

    def __dlpack_device__(self) -> Any:
        return self._force().__dlpack_device__()
