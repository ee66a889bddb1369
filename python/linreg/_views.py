"""Hands arrays and tables to the library where they lie."""

import ctypes
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._c import ffi, lib
from ._calls import call, encode, new

_open_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)

# The types of cell that the library reads, with their formats in Arrow.
_NUMBERS = {"f8": b"g", "f4": b"f", "i1": b"c", "i2": b"s", "i4": b"i", "i8": b"l"}
_NUMBERS |= {"u1": b"C", "u2": b"S", "u4": b"I", "u8": b"L"}
_FORMATS = {np.dtype(name): letter for name, letter in _NUMBERS.items()}
_TYPES = {t: getattr(lib, f"LINREG_TYPE_{t.kind.upper()}{8 * t.itemsize}") for t in _FORMATS}
_TYPES[np.dtype(bool)] = lib.LINREG_TYPE_U8
_STRIDED = {np.dtype("f8"): lib.linreg_strided, np.dtype("f4"): lib.linreg_strided_f32}
_RELEASES = ffi.addressof(lib, "keep_schema"), ffi.addressof(lib, "keep_array")


def _cells(data: Any) -> NDArray[Any]:
    """An array of numbers of a type that the library reads, or else of objects, times or text."""
    cells = np.asarray(data)
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        cells = np.where(data.mask, None, cells.astype(object))  # type: ignore[call-overload]
    if cells.dtype in _TYPES:
        return cells
    if cells.dtype.kind in "cV":
        raise TypeError(f"cells of type {cells.dtype} are not real numbers")
    if cells.dtype.kind in "iu":
        return cells.astype(cells.dtype.newbyteorder("="))
    if cells.dtype.kind == "f":
        return cells.astype(np.float64)
    return cells


def _plain_columns(frame: Any) -> dict[Any, Any] | None:
    """A pandas frame's arrays, if all are NumPy's numbers. Its way to Arrow takes 0.5 ms."""
    columns = {name: column.values for name, column in frame.items()}
    plain = all(type(c) is np.ndarray and c.dtype in _TYPES for c in columns.values())
    return columns if plain and len(columns) == frame.shape[1] else None


class View:
    """A linreg_matrix, and all that it borrows."""

    def __init__(self, data: Any) -> None:
        self.kept: list[Any] = [data]
        self.is_table = False
        if data is None:
            self.matrix = lib.linreg_none()
        elif isinstance(data, np.ndarray):
            self.matrix = self._array(_cells(data))
        elif isinstance(data, Mapping):
            self.matrix = self._columns(data)
        elif hasattr(type(data), "itertuples") and (columns := _plain_columns(data)):
            self.matrix = self._columns(columns)
        elif hasattr(type(data), "tocsr"):
            self.matrix = self._sparse(data.tocsr())
        elif hasattr(type(data), "__arrow_c_stream__"):
            self.matrix = self._stream(data)
        else:
            self.matrix = self._array(_cells(data))

    @property
    def shape(self) -> tuple[int, int]:
        sizes = ffi.new("size_t[2]")
        call("matrix_shape", self, sizes, sizes + 1)
        return sizes[0], sizes[1]

    def _keep(self, owner: Any) -> Any:
        self.kept.append(owner)
        return owner

    def _pointer(self, values: Any, dtype: Any = None) -> Any:
        """To the first of some values, which are copied only if they are scattered."""
        values = np.ascontiguousarray(values, dtype)
        values = values if values.flags.aligned else values.copy()
        return ffi.cast("void *", self._keep(ffi.from_buffer(values)))

    def _array(self, cells: NDArray[Any]) -> Any:
        if cells.ndim not in (1, 2):
            raise ValueError(f"an array needs 1 or 2 dimensions, not {cells.ndim}")
        if cells.dtype not in _TYPES and cells.ndim == 1:
            return lib.linreg_arrow(*self._column(None, cells))
        cells = self._keep(cells if cells.dtype in _TYPES else cells.astype(np.float64))
        rows, columns = (*cells.shape, 1)[:2]
        down, across = (*cells.strides, 0)[:2]
        first, size = ffi.cast("char *", cells.__array_interface__["data"][0]), cells.itemsize
        if cells.dtype in _STRIDED and cells.flags.aligned:
            start = ffi.cast("void *", first)
            return _STRIDED[cells.dtype](start, rows, columns, down // size, across // size)
        kind = _TYPES[cells.dtype]
        parts = [lib.linreg_column(kind, first + j * across, rows, down) for j in range(columns)]
        return lib.linreg_join(self._keep(ffi.new("linreg_matrix[]", parts)), columns)

    def _sparse(self, rows: Any) -> Any:
        if rows.ndim != 2:
            raise ValueError("a sparse array needs 2 dimensions")
        narrow = rows.indices.dtype == rows.indptr.dtype == np.int32
        lists = (self._pointer(a, "i4" if narrow else "i8") for a in (rows.indptr, rows.indices))
        view = lib.linreg_csr if narrow else lib.linreg_csr_i64
        return view(self._pointer(_cells(rows.data), "f8"), *lists, len(rows.data), *rows.shape)

    def _stream(self, table: Any) -> Any:
        self.is_table = True
        capsule = table.__arrow_c_stream__()
        stream = ffi.cast("void *", _open_capsule(capsule, b"arrow_array_stream"))
        return lib.linreg_table_view(self._keep(new("table_read", stream)))

    def _arrow(self, name: Any, kind: bytes, rows: int, *buffers: Any) -> tuple[Any, Any]:
        """An Arrow schema and its array. The first buffer marks the rows that are present."""
        schema, array = ffi.new("struct ArrowSchema *"), ffi.new("struct ArrowArray *")
        texts = [
            ffi.new("char[]", text) for text in (kind, encode("" if name is None else str(name)))
        ]
        pointers = ffi.new(
            "void *[]", [ffi.NULL if b is None else self._pointer(b) for b in buffers]
        )
        schema.format, schema.name = texts
        schema.release, array.release = _RELEASES
        array.length, array.null_count = rows, 0 if buffers[0] is None else -1
        array.n_buffers, array.buffers = len(buffers), pointers
        self.kept += schema, array, texts, pointers
        return schema, array

    def _column(self, name: Any, cells: NDArray[Any]) -> tuple[Any, Any]:
        def bits(truths: Any) -> Any:
            return np.packbits(truths, bitorder="little")

        rows, present = len(cells), None
        if cells.dtype.kind in "OT":  # None, NaN and pandas' NA are missing; the rest set the type
            present = np.array([v is not None and str(v == v) == "True" for v in cells], bool)
            cells = _spread(cells[present].tolist(), present)
        if cells.dtype.kind in "mM":
            present = ~np.isnat(cells) if present is None else present
            unit = {"ms": "m", "us": "u", "ns": "n"}.get(np.datetime_data(cells.dtype)[0], "s")
            ticks = cells if unit != "s" else cells.astype(cells.dtype.kind + "8[s]")
            kind = (f"ts{unit}:" if cells.dtype.kind == "M" else f"tD{unit}").encode()
            buffers = [ticks.view(np.int64)]
        elif cells.dtype.kind in "US":
            texts = [text if isinstance(text, bytes) else encode(text) for text in cells.tolist()]
            ends = np.cumsum([0, *map(len, texts)], dtype=np.int64)
            kind, buffers = b"U", [ends, np.frombuffer(b"".join(texts) + b"\0", np.uint8)]
        elif cells.dtype.kind == "b":
            kind, buffers = b"b", [bits(cells)]
        else:
            kind, buffers = _FORMATS[cells.dtype], [cells]
        return self._arrow(name, kind, rows, None if present is None else bits(present), *buffers)

    def _columns(self, table: Mapping[Any, Any]) -> Any:
        self.is_table = True
        columns = {name: _cells(column) for name, column in table.items()}
        shapes = {column.shape for column in columns.values()}
        if len(shapes) != 1 or len(shape := shapes.pop()) != 1:
            raise ValueError("a dict needs columns of one dimension and one length")
        schemas, arrays = zip(*(self._column(*item) for item in columns.items()), strict=True)
        schema, array = self._arrow(None, b"+s", shape[0], None)
        schema.n_children = array.n_children = len(columns)
        schema.children = self._keep(ffi.new("struct ArrowSchema *[]", schemas))
        array.children = self._keep(ffi.new("struct ArrowArray *[]", arrays))
        return lib.linreg_arrow(schema, array)


def _spread(values: list[Any], present: NDArray[np.bool_]) -> NDArray[Any]:
    """Python's objects as a typed array, in the places that are present."""
    if len({isinstance(value, str) for value in values}) > 1:
        raise TypeError("a column mixes text with other values")
    typed = _cells(values)
    if typed.dtype.kind == "O":  # dates, durations, decimals
        first = values[0]
        kind = "M8[us]" if hasattr(first, "year") else "m8[us]" if hasattr(first, "days") else "f8"
        typed = typed.astype(kind)
    cells = np.zeros(len(present), typed.dtype)
    cells[present] = typed
    return cells


NOTHING = View(None)


def views(x: Any, y: Any = None, weights: Any = None) -> tuple[View, View, View]:
    """x, y and weights. The last two may be given by their names in x."""
    table = View(x)
    return table, table if names(y) else column(x, y), column(x, weights)


def column(table: Any, given: Any) -> View:
    return NOTHING if given is None else View(table[given] if isinstance(given, str) else given)


def names(given: Any) -> list[str]:
    """One name or several as a list, which is empty for anything else."""
    if isinstance(given, list | tuple) and given and isinstance(given[0], str):
        return list(given)
    return [given] if isinstance(given, str) else []
