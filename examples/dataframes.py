"""Fits a polars table and predicts a pyarrow one, through ctypes and with no copy of either.

Usage: python dataframes.py [PATH/liblinreg.so]
"""

import ctypes
import sys
from ctypes import byref, c_char_p, c_double, c_size_t, c_void_p
from typing import Any

import polars
import pyarrow


class Matrix(ctypes.Structure):
    _fields_ = [("opaque", ctypes.c_uint64 * 16)]


lib = ctypes.CDLL(sys.argv[1] if len(sys.argv) > 1 else "liblinreg.so.1")
lib.linreg_arrow.restype = Matrix
lib.linreg_last_error.restype = c_char_p
pointer_in = ctypes.pythonapi.PyCapsule_GetPointer
pointer_in.argtypes, pointer_in.restype = [ctypes.py_object, c_char_p], c_void_p


def check(status: int) -> None:
    if status != 0:
        raise ValueError(lib.linreg_last_error().decode())


def view(batch: Any) -> Any:
    """A view of a record batch or an array. It holds the capsules, which own Arrow's structs."""
    schema, array = batch.__arrow_c_array__()
    matrix = lib.linreg_arrow(
        c_void_p(pointer_in(schema, b"arrow_schema")), c_void_p(pointer_in(array, b"arrow_array"))
    )
    matrix.capsules = schema, array
    return matrix


def fit(batch: Any, target: str, formula: str) -> c_void_p:
    """The table is both x and y: its columns are found by name, and it describes itself."""
    options, model, table = c_void_p(), c_void_p(), view(batch)
    check(lib.linreg_options_new(byref(options)))
    try:
        check(lib.linreg_options_add_target(options, target.encode()))
        check(lib.linreg_options_set_formula(options, formula.encode()))
        check(lib.linreg_options_set_skip_missing(options, ctypes.c_bool(True)))
        check(lib.linreg_fit(table, table, options, byref(model)))
    finally:
        lib.linreg_options_free(options)
    return model


def predict(model: c_void_p, batch: Any) -> list[float]:
    out = (c_double * len(batch))()
    check(lib.linreg_predict(model, view(batch), out, c_size_t(len(batch))))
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
    # Read as a stream, polars hands over its own buffers. This frame is a single chunk.
    batch = pyarrow.RecordBatchReader.from_stream(flats).read_next_batch()
    model = fit(batch, "rent", "area + area:balcony + district")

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
    for chunk in offers.to_batches():
        print("Fair rents:", *(f"{rent:.2f}" for rent in predict(model, chunk)))
    lib.linreg_model_free(model)


if __name__ == "__main__":
    main()
