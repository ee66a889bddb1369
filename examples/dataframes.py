"""Fits a polars table and predicts a pyarrow one, through ctypes and with no copy of either.

Usage: python dataframes.py [PATH/liblinreg.so]
"""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_double, c_size_t, c_void_p
from typing import Any

import polars
import pyarrow


class Matrix(ctypes.Structure):
    _fields_ = [("opaque", ctypes.c_uint64 * 16)]


lib = ctypes.CDLL(sys.argv[1] if len(sys.argv) > 1 else "liblinreg.so.1")
lib.linreg_table_view.restype = Matrix
lib.linreg_last_error.restype = c_char_p
pointer_in = ctypes.pythonapi.PyCapsule_GetPointer
pointer_in.argtypes, pointer_in.restype = [ctypes.py_object, c_char_p], c_void_p


def check(status: int) -> None:
    if status != 0:
        raise ValueError(lib.linreg_last_error().decode())


@contextmanager
def view(frame: Any) -> Iterator[Matrix]:
    """A view of all the chunks of a data frame, for as long as the `with` lasts."""
    capsule, table = frame.__arrow_c_stream__(), c_void_p()
    check(lib.linreg_table_read(c_void_p(pointer_in(capsule, b"arrow_array_stream")), byref(table)))
    try:
        yield lib.linreg_table_view(table)
    finally:
        lib.linreg_table_free(table)


def fit(frame: Any, target: str, formula: str) -> c_void_p:
    """The table is both x and y: its columns are found by name, and it describes itself."""
    options, model = c_void_p(), c_void_p()
    check(lib.linreg_options_new(byref(options)))
    try:
        check(lib.linreg_options_add_target(options, target.encode()))
        check(lib.linreg_options_set_formula(options, formula.encode()))
        check(lib.linreg_options_set_skip_missing(options, ctypes.c_bool(True)))
        with view(frame) as table:
            check(lib.linreg_fit(table, table, options, byref(model)))
    finally:
        lib.linreg_options_free(options)
    return model


def predict(model: c_void_p, frame: Any) -> list[float]:
    out = (c_double * len(frame))()
    with view(frame) as table:
        check(lib.linreg_predict(model, table, out, c_size_t(len(frame))))
    return list(out)


def main() -> None:
    flats = polars.DataFrame(  # made-up rents
        {
            "area": [38, 55, 72, 90, 41, 60, None, 84, 33, 58, 77, 102],
            "balcony": [False, True, False, True, True, False, True, True, False, True, False, True],
            "district": ["Mitte"] * 4 + ["Neukölln"] * 4 + ["Wedding"] * 4,
            "rent": [720.0, 1090, 1210, 1640, 690, 850, 1020, 1370, 430, 890, 1010, 1560],
        }
    )
    chunked = polars.concat([flats[:5], flats[5:]], rechunk=False)  # as tables often come
    model = fit(chunked, "rent", "area + area:balcony + district")

    text = ctypes.create_string_buffer(4096)
    check(lib.linreg_model_summary(model, c_size_t(0), text, c_size_t(len(text)), None))
    print(text.value.decode())

    # Another order, other types, and a district that the fit never saw.
    offers = pyarrow.table(
        {
            "district": pyarrow.array(["Neukölln", "Pankow"]).dictionary_encode(),
            "balcony": [True, False],
            "area": pyarrow.array([65, 48], pyarrow.float32()),
        }
    )
    print("Fair rents:", *(f"{rent:.2f}" for rent in predict(model, offers)))
    lib.linreg_model_free(model)


if __name__ == "__main__":
    main()
