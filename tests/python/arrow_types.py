"""Arrays as pyarrow and polars really lay them out, against NumPy's least squares."""

import datetime
import decimal
from typing import Any

import numpy
import polars
import pyarrow
from dataframes import fit, lib, predict

ROWS = 700
random = numpy.random.default_rng(15)
small = random.integers(0, 100, ROWS)
gaps = random.random(ROWS) < 0.05
noise = random.normal(size=ROWS)
WORDS = numpy.array(["", "é", "twelve bytes", "more than twelve bytes"])


def check(batch: Any, features: Any, formula: str = "x") -> None:
    """Fits a slice of the batch, whose column x makes these features."""
    first, count = 13, ROWS - 20
    design = numpy.column_stack([numpy.ones(ROWS), features])[first : first + count]
    kept = ~gaps[first : first + count]
    expected = design @ numpy.linalg.lstsq(design[kept], noise[first : first + count][kept])[0]
    expected[~kept] = numpy.nan
    model = fit(batch.slice(first, count), "y", formula)
    actual = predict(model, batch.slice(first, count).select(["x"]))
    numpy.testing.assert_allclose(actual, expected, atol=1e-10, err_msg=str(batch.schema))
    lib.linreg_model_free(model)


def batch_of(column: Any) -> Any:
    unreadable = {"list": [[1]] * ROWS, "decimal": [decimal.Decimal(1)] * ROWS}
    return pyarrow.record_batch({**unreadable, "y": noise, "x": column})


def from_polars(column: Any) -> Any:
    frame = polars.DataFrame({"x": column, "y": noise})
    return pyarrow.RecordBatchReader.from_stream(frame).read_next_batch()


for kind in "int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64".split():
    check(batch_of(pyarrow.array(small.astype(kind), mask=gaps)), small)
check(batch_of(pyarrow.array(small > 40, mask=gaps)), small > 40)
check(batch_of(pyarrow.array(small / 2, mask=gaps).dictionary_encode()), small)

start = datetime.date(2024, 1, 1)
days = pyarrow.array([start + datetime.timedelta(int(k)) for k in small], mask=gaps)
for time in [pyarrow.date32(), pyarrow.date64(), *map(pyarrow.timestamp, ["s", "ms", "us", "ns"])]:
    check(batch_of(days.cast(time)), small)
check(from_polars(polars.Series(days).cast(polars.Datetime("ns", "Asia/Tokyo"))), small)

indicators = numpy.eye(4)[small % 4][:, 1:]
words = pyarrow.array(WORDS[small % 4], mask=gaps)
for text in ["x", "factor(x)"]:
    for layout in [pyarrow.string(), pyarrow.large_string(), pyarrow.string_view()]:
        check(batch_of(words.cast(layout)), indicators, text)
    for nulls in ["mask", "encode"]:
        check(batch_of(words.dictionary_encode(nulls)), indicators, text)
    for dtype in [polars.String(), polars.Categorical(), polars.Enum(list(WORDS[::-1]))]:
        check(from_polars(polars.Series(words).cast(dtype)), indicators, text)
check(batch_of(pyarrow.array(2**62 + small % 4, mask=gaps)), indicators, "factor(x)")

for name in ["list", "decimal"]:
    try:
        fit(batch_of(small), "y", f"x + {name}")
    except ValueError as error:
        assert f'("{name}") of x has a type' in str(error), error
    else:
        raise AssertionError(f"a {name} was fitted")
