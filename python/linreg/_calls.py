"""Calls the library by name. A call's own C signature says how each argument is converted."""

import os
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._c import ffi, lib

Floats = NDArray[np.float64]


class Error(ValueError):
    """The library refused. `status` is such as "shape"; `row` and `column` may be None."""

    status: str
    row: int | None
    column: int | None


class FitWarning(UserWarning):
    """One of a model's warnings, as of dependent columns."""


class Progress(NamedTuple):
    """What a fit is doing. See linreg_progress in options.h."""

    stage: str
    fraction: float
    iteration: int
    loss: float


@cache
def members(enum: str) -> dict[str, int]:
    """An enum's values by their own words: LINREG_COVARIANCE_NEWEY_WEST is "newey_west"."""
    values = ffi.typeof(enum).relements
    start = os.path.commonprefix(list(values)).rfind("_") + 1
    return {name[start:].lower(): values[name] for name in sorted(values, key=values.get)}


def word(enum: str, value: int) -> str:
    return next(name for name, own in members(enum).items() if own == value)


def encode(text: str | os.PathLike[str] | None) -> Any:
    if text is None:
        return ffi.NULL
    raw = text.encode(errors="surrogateescape") if isinstance(text, str) else os.fsencode(text)
    if b"\0" in raw:
        raise ValueError(f"{text!r} has a NUL")
    return raw


def decode(text: Any) -> str:
    return str(ffi.string(text).decode(errors="surrogateescape")) if text else ""


def _converter(kind: Any) -> Callable[[Any], Any]:
    def member(name: str) -> int:
        value = members(kind.cname).get(str(name).lower().replace("-", "_"))
        if value is None:
            raise ValueError(f"{name!r} is none of {', '.join(members(kind.cname))}")
        return value

    if kind.kind == "enum":
        return member
    if kind.cname == "struct linreg_matrix":
        return lambda view: view.matrix
    if kind.cname == "char *":
        return lambda text: text if isinstance(text, ffi.CData) else encode(text)
    if kind.cname in ("double *", "size_t *"):
        return lambda a: ffi.from_buffer(kind, a) if isinstance(a, np.ndarray) else a
    return bool if kind.cname == "_Bool" else lambda value: value


@cache
def _signature(name: str) -> tuple[Any, list[Callable[[Any], Any]], Any]:
    function = getattr(lib, "linreg_" + name)
    kinds = ffi.typeof(function).args
    return function, [_converter(kind) for kind in kinds], kinds[-1]


# An exception can't pass through C. It cancels the call, and waits here until that returns.
_stopped = threading.local()


def report_progress(report: Any, context: Any) -> bool:
    if context:
        stage = word("linreg_stage", report.stage)
        ffi.from_handle(context)(Progress(stage, report.fraction, report.iteration, report.loss))
    return True


ffi.def_extern(onerror=lambda _, error, __: setattr(_stopped, "error", error))(report_progress)


def _failure(status: int) -> BaseException:
    message = decode(lib.linreg_last_error())
    if status == lib.LINREG_ERROR_CANCELLED:
        return vars(_stopped).pop("error", None) or Error(message)
    if status in (lib.LINREG_ERROR_MEMORY, lib.LINREG_ERROR_IO):
        return OSError(message) if status == lib.LINREG_ERROR_IO else MemoryError(message)
    error = Error(message)
    error.status = word("linreg_status", status).removeprefix("error_")
    place = lib.linreg_last_error_row(), lib.linreg_last_error_column()
    error.row, error.column = (None if k == np.iinfo(np.uintp).max else k for k in place)
    return error


def call(name: str, *arguments: Any) -> None:
    """Calls linreg_NAME() without the GIL, and raises its failure."""
    function, converters, _ = _signature(name)
    status = function(*[to_c(value) for to_c, value in zip(converters, arguments, strict=True)])
    if status:
        raise _failure(status)


def get(name: str, *arguments: Any) -> Any:
    """What a call writes through its last argument."""
    out = ffi.new(_signature(name)[2])
    call(name, *arguments, out)
    return out[0]


def new(name: str, *arguments: Any) -> Any:
    """The same for a handle, which is freed with its last reference."""
    kind = _signature(name)[2].item.item.cname.removeprefix("struct ")
    return ffi.gc(get(name, *arguments), getattr(lib, kind + "_free"))


def array(name: str, shape: tuple[int, ...], *arguments: Any) -> Floats:
    """What a call writes to its last two arguments, an array and its length."""
    out = np.empty(shape)
    call(name, *arguments, out, out.size)
    return out


def pair(name: str, shape: tuple[int, ...], *arguments: Any) -> tuple[Floats, Floats]:
    """The same for two arrays of one length."""
    lower, upper = np.empty(shape), np.empty(shape)
    call(name, *arguments, lower, upper, lower.size)
    return lower, upper


def written(name: str, *arguments: Any) -> bytes:
    """What a call writes to its last three arguments: room, its length, and the length needed."""
    needed = get(name, *arguments, ffi.NULL, 0)
    room = ffi.new("char[]", needed)
    call(name, *arguments, room, needed, ffi.NULL)
    return bytes(ffi.buffer(room))
