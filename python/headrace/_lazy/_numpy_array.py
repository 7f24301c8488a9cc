"""The NumPy face of a storage.

It is no subclass of `ndarray`, whose memory C code would read without asking. It only claims that class to
`isinstance`. C code gets the real pixels through a protocol, or refuses the object.
"""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from headrace import _core
from headrace._lazy import _indexing, _stored
from headrace._lazy._layout import Layout, Unrecorded
from headrace._lazy._library import NUMPY, REFUSALS
from headrace._lazy._numpy_calls import RECORDERS, elementwise
from headrace._lazy._tensor import Lazy, forced
from headrace._runtime._callee import called_name
from headrace._runtime._context import this_thread

Function = Callable[..., Any]


def _run(recorder: Function | None, function: Function, args: Any, kwargs: Any, original: Any = None) -> Any:
    """Records a call while a loader fetches, or else makes it on real arrays."""
    if recorder is not None and this_thread.redirected:
        try:
            return recorder(function, *args, **kwargs)
        except (*REFUSALS, AttributeError):
            pass
    result = (original or function)(*forced(args), **forced(kwargs))
    out = kwargs.get("out")
    for value in *args, *(out if type(out) is tuple else [out]):
        if isinstance(value, Lazy):
            result = value._self_if_memory(result)
    return result


class LazyArray(Lazy, _core.BufferExporter):
    """Stands for a NumPy array. Outside a fetch it hands all but its layout and type to the real one."""

    made: ClassVar[int] = 0
    """How many this process has made."""
    _is_tensor = False
    __hash__ = None  # type: ignore[assignment]
    __array_priority__ = 0.0

    @classmethod
    def _bare(cls, layout: Layout, dtype: str) -> Any:
        LazyArray.made += 1
        array = _core.BufferExporter.__new__(cls)
        array._layout, array._dtype = layout, dtype
        return array

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self) if self._is_tensor else np.ndarray

    def _set_memory(self, memory: Any) -> None:
        if not self._is_writeable:
            memory = memory.view()
            memory.flags.writeable = False
        super()._set_memory(memory)

    def _numpy_type(self) -> Any:
        return self._dtype if self._dtype == "bfloat16" else np.dtype(self._dtype)

    # These are read so often that they do not go through `_attribute`.
    shape = property(
        lambda self: self._layout.shape if self._memory is None else self._memory.shape,
        lambda self, value: setattr(self._force(), "shape", value),
    )
    ndim = property(lambda self: len(self._layout.shape) if self._memory is None else self._memory.ndim)

    @property
    def flags(self) -> Any:
        return _Flags(self) if self._memory is None else self._memory.flags

    def __len__(self) -> int:
        return len(self._memory) if self._memory is not None else self._layout.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._memory) if self._memory is not None else map(self.__getitem__, range(len(self)))

    def __reversed__(self) -> Iterator[Any]:
        return map(self.__getitem__, reversed(range(len(self))))

    def __getitem__(self, index: Any) -> Any:
        # NumPy's `shuffle` swaps the items of what is no true ndarray in turn, which is wrong for views.
        if type(index) is int and called_name(sys._getframe().f_back) == "shuffle":
            return self._force()[index].copy()
        if self._memory is None and (this_thread.redirected or self._selects_images(index)):
            try:
                return _indexing.selected(self, index)
            except REFUSALS:
                pass
        return self._force()[forced(index)]

    def _selects_images(self, index: Any) -> bool:
        return False

    def __setitem__(self, index: Any, value: Any) -> None:
        if self._memory is None and this_thread.redirected:
            try:
                return _indexing.assign(self, index, value, np.where)
            except REFUSALS:
                pass
        self._force()[forced(index)] = forced(value)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return self.__copy__()  # type: ignore[attr-defined]

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self._force().__reduce_ex__(protocol)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        value = self._force()
        return np.asarray(value, dtype) if copy is None else np.array(value, dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        if method != "__call__" or ufunc.nout != 1 or ufunc.signature is not None:
            return _run(None, getattr(ufunc, method), inputs, kwargs)
        if "out" in kwargs:
            (kwargs["out"],) = kwargs["out"]
        return _run(elementwise, ufunc, inputs, kwargs)

    def __array_function__(self, func: Function, types: Any, args: Any, kwargs: Any) -> Any:
        if func in (np.shape, np.ndim) and args:
            return getattr(self, func.__name__)
        # Calling `func` itself would come back here for ever if a lazy array is in a container that `forced`
        # does not enter.
        return _run(RECORDERS.get(func), func, args, kwargs, getattr(func, "_implementation", func))


class ArrayAsTensor(LazyArray):
    """What `ToTensor` gives in a process without torch."""

    _is_tensor = True

    def numpy(self) -> Any:
        return self._force()

    def _selects_images(self, index: Any) -> bool:
        """Whether an index addresses only the dimensions before those of an image."""
        parts = index if type(index) is tuple else (index,)
        leading = len(self._layout.shape) - (3 if self._role is None else 2)
        return not any(part is ... for part in parts) and sum(part is not None for part in parts) <= leading

    def __copy__(self) -> Any:
        try:
            storage = self._copy(self._layout.without_gaps())
        except Unrecorded:
            return self._force().copy("K")
        return self._alike(storage, storage.layout)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return _stored.reduced(self) or super().__reduce_ex__(protocol)


class _Flags:
    """`array.flags`. Contiguity and the right to write need no pixels."""

    _OF_LAYOUT = frozenset(
        {"c_contiguous", "f_contiguous", "contiguous", "fortran", "fnc", "forc", "aligned"}
    )
    _LETTERS: ClassVar[dict[str, str]] = {"c": "c_contiguous", "f": "f_contiguous", "w": "writeable"}
    _array: LazyArray

    def __init__(self, array: LazyArray) -> None:
        vars(self)["_array"] = array

    def __getattr__(self, name: str) -> Any:
        array = self._array
        if array._memory is None and name == "writeable":
            return array._is_writeable
        if array._memory is None and name in self._OF_LAYOUT:
            return getattr(NUMPY.ghost(array._layout).flags, name)
        return getattr(array._force().flags, name)

    def __getitem__(self, key: str) -> Any:
        name = self._LETTERS.get(key.lower(), key.lower())
        is_known = key.isupper() and (name in self._OF_LAYOUT or name == "writeable")
        return getattr(self, name) if is_known else self._array._force().flags[key]

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._array._force().flags, name, value)

    def __setitem__(self, key: str, value: Any) -> None:
        self._array._force().flags[key] = value

    def __repr__(self) -> str:
        return repr(self._array._force().flags)


def _attribute(name: str, answer: Callable[[Any], Any] | None) -> property:
    def get(array: LazyArray) -> Any:
        return (
            answer(array) if answer is not None and array._memory is None else getattr(array._force(), name)
        )

    return property(get, lambda array, value: setattr(array._force(), name, value))


def _method(function: Function) -> Function:
    recorder = RECORDERS.get(function)
    return lambda *args, **kwargs: _run(recorder, function, args, kwargs)


def _add_operator(name: str) -> None:
    function, in_place = getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__", None)
    recorder = None if name == "matmul" else elementwise
    setattr(LazyArray, f"__{name}__", lambda *args: _run(recorder, function, args, {}))
    if in_place is not None:
        into = recorder and (lambda function, out, other: elementwise(function, out, other, out=out))
        setattr(LazyArray, f"__r{name}__", lambda self, other: _run(recorder, function, (other, self), {}))
        setattr(LazyArray, f"__i{name}__", lambda *args: _run(into, function, args, {}, in_place))


_ANSWERS: dict[str, Callable[[Any], Any]] = {
    "dtype": LazyArray._numpy_type,
    "size": lambda array: math.prod(array._layout.shape),
    "itemsize": lambda array: array.dtype.itemsize,
    "nbytes": lambda array: array.size * array.itemsize,
    "strides": lambda array: tuple([stride * array.itemsize for stride in array._layout.strides]),
    "device": lambda array: "cpu",
    "T": lambda array: array.transpose(),
    "mT": lambda array: array.swapaxes(-1, -2),
}
_PROTOCOLS = """__array_interface__ __array_namespace__ __bool__ __complex__ __contains__ __copy__ __divmod__
    __dlpack__ __dlpack_device__ __float__ __format__ __index__ __int__ __rdivmod__ __str__"""
_OPERATORS = "add sub mul truediv floordiv mod pow lshift rshift and or xor matmul"
_COMPARISONS, _UNARY = "lt le eq ne gt ge", "neg pos abs invert"

for _name, _member in vars(np.ndarray).items():
    if _name in vars(LazyArray) or (_name[0] == "_" and _name not in _PROTOCOLS.split()):
        continue
    setattr(
        LazyArray, _name, _method(_member) if callable(_member) else _attribute(_name, _ANSWERS.get(_name))
    )
for _name in f"{_OPERATORS} {_COMPARISONS} {_UNARY}".split():
    _add_operator(_name)
# torch would read an index of this class as a tuple of its rows.
_core.deny_sequence(LazyArray)
# Some libraries, such as torch's `default_convert`, know an array by the name of its type.
LazyArray.__module__, LazyArray.__name__, LazyArray.__qualname__ = "numpy", "ndarray", "ndarray"
