"""Finds the function that a frame is calling, to tell a direct call from one through compiled code.

Compiled code has no frame. Some, such as NumPy's random generators, looks `np.empty` up by name and writes
into the result unchecked. It must never get anything but a true ndarray.
"""

import dis
import sys
from types import CodeType, FrameType
from typing import Any

_NEVER_FALLS_THROUGH = ("JUMP_FORWARD", "JUMP_ABSOLUTE", "JUMP_BACKWARD", "RETURN", "RAISE", "RERAISE")
_ATTRIBUTES = ("LOAD_ATTR", "LOAD_METHOD")
_PADDING = ("PUSH_NULL", "EXTENDED_ARG", "NOP", "NOT_TAKEN")
# Whether the name is global, the name or "" for another expression, and its attributes.
_Path = tuple[bool, str, list[str]]
_paths: dict[tuple[int, int], tuple[_Path | None, CodeType]] = {}


def callee(frame: FrameType) -> object:
    """None unless the call is written as a name with any number of attributes."""
    path = _path_of(frame)
    if path is None:
        return None
    is_global, name, attributes = path
    value: Any = (frame.f_globals if is_global or name not in frame.f_locals else frame.f_locals).get(name)
    for attribute in attributes:
        value = getattr(value, "__dict__", {}).get(attribute)
    return value


def called_name(frame: FrameType | None) -> str | None:
    """The last name of the function that the frame is calling."""
    path = None if frame is None else _path_of(frame)
    return None if path is None else [path[1], *path[2]][-1]


def _path_of(frame: FrameType) -> _Path | None:
    code, offset = frame.f_code, frame.f_lasti
    if (key := (id(code), offset)) not in _paths:  # Hashing the code itself would read all of it.
        _paths[key] = _path(code, offset), code
    return _paths[key][0]


def _path(code: CodeType, offset: int) -> _Path | None:
    instructions = list(dis.get_instructions(code))
    place = max(place for place, each in enumerate(instructions) if each.offset <= offset)
    place += instructions[place].opname == "PRECALL"  # Python 3.11 may make the call from there.
    if not instructions[place].opname.startswith("CALL"):
        return None
    attributes: list[str] = []
    for each in reversed(instructions[: _end_of_callee(instructions, place)]):
        if each.opname in _ATTRIBUTES:
            attributes.insert(0, each.argval)
        elif each.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF") or each.opname.startswith("LOAD_FAST"):
            name = each.argval[-1] if isinstance(each.argval, tuple) else each.argval
            return each.opname == "LOAD_GLOBAL", name, attributes
        elif each.opname not in _PADDING:
            break
        if each.is_jump_target:
            break
    return (True, "", attributes) if attributes else None


def _end_of_callee(instructions: list[dis.Instruction], place: int) -> int:
    """Walks back from a call until only the function is left on the stack. Gives 0 if it never is."""
    slots = 2 if sys.version_info >= (3, 11) or instructions[place].opname == "CALL_METHOD" else 1
    depth = 1 - _effect(instructions[place], jumps=False)
    while place > 0:
        before, target = instructions[place - 1], instructions[place].offset
        if depth == slots and before.opname.startswith(("LOAD_", "PUSH_NULL")):
            return 0 if instructions[place].is_jump_target else place
        jumps = before.opname.startswith(_NEVER_FALLS_THROUGH)
        earlier = [at for at in range(place) if _jumps_to(instructions[at], target)] if jumps else [place - 1]
        if depth < slots or not earlier:
            break
        place = earlier[0]
        depth -= _effect(instructions[place], jumps)
    return 0


def _jumps_to(instruction: dis.Instruction, target: int) -> bool:
    return instruction.opcode in dis.hasjrel + dis.hasjabs and instruction.argval == target


def _effect(instruction: dis.Instruction, jumps: bool) -> int:
    return dis.stack_effect(instruction.opcode, instruction.arg, jump=jumps)
