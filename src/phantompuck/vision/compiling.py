"""Compiles loops over cells with numba. Only a rig's camera needs them, so only it imports this.

numba keeps compiled code on disk, and renews it when the function's own file changes. So a compiled
function calls only those of its own file. After changing a constant that another file's functions
use, delete `__pycache__`.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit, types

_Function = TypeVar("_Function", bound=Callable[..., Any])

# The types of arguments. All arrays are contiguous.
INT, REAL, BOOL, NOTHING = types.int64, types.float64, types.boolean, types.void
MASK, CELLS, VIEWS = types.uint8[:, ::1], types.uint8[:, :, ::1], types.uint8[:, :, :, ::1]
COLOURS, IMAGE = (types.Array(types.uint8, axes, "C", readonly=True) for axes in (2, 3))
FRAMES, LIST, TABLE = types.float32[:, :, :, ::1], INT[::1], INT[:, ::1]
PAIR, TRIPLE = (types.UniTuple(INT, count) for count in (2, 3))  # type: ignore[no-untyped-call]


def compiled(signature: Any) -> Callable[[_Function], _Function]:
    """Compile a function on import, or load it from disk, so that no frame waits for that."""

    def compile_now(function: _Function) -> _Function:
        try:
            return cast(_Function, njit(signature, cache=True, error_model="numpy")(function))
        except RuntimeError:  # neither the package's folder nor the user's cache can be written
            return cast(_Function, njit(signature, error_model="numpy")(function))

    return compile_now
