"""Tables as pyarrow, pandas and polars really lay them out, against NumPy's least squares."""

import datetime
import decimal
import tracemalloc
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas
import polars
import pyarrow
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

import linreg

ROWS = 700
random = np.random.default_rng(15)
small = random.integers(0, 100, ROWS)
gaps = random.random(ROWS) < 0.05
noise = random.normal(size=ROWS)
WORDS = np.array(["", "é", "twelve bytes", "more than twelve bytes"])
NUMBERS = [f"{kind}{bits}" for kind in ["int", "uint"] for bits in [8, 16, 32, 64]]
NUMBERS += ["float16", "float32", "float64"]
words, indicators = pyarrow.array(WORDS[small % 4], mask=gaps), np.eye(4)[small % 4][:, 1:]
START = datetime.date(2024, 1, 1)
days = pyarrow.array([START + datetime.timedelta(int(k)) for k in small], mask=gaps)


def least_squares(features: Any, rows: Any = slice(None)) -> tuple[Any, Any]:
    """The coefficients without the gaps, and the predictions with NaN in them."""
    design, kept = np.column_stack([np.ones(ROWS), features])[rows], ~gaps[rows]
    coefficients = np.linalg.lstsq(design[kept], noise[rows][kept])[0]
    return coefficients, np.where(kept, design @ coefficients, np.nan)


def check(column: Any, features: Any, formula: str = "y ~ x") -> linreg.Model:
    """Fits a slice in several chunks, whose column x makes these features."""
    whole = pyarrow.table({"list": [[1]] * ROWS, "y": noise, "x": column})
    table = pyarrow.concat_tables([whole[13:200], whole[200:200], whole[200:693]])
    model = linreg.fit(formula, table)
    expected = least_squares(features, slice(13, 693))[1]
    assert_allclose(model.predict(table.select(["x"])), expected, atol=1e-10)
    return model


def check_frame(frame: Any, features: Any) -> None:
    predicted = linreg.fit("y ~ .", frame).predict(frame)
    assert_allclose(predicted, least_squares(features)[1], atol=1e-10)


@pytest.mark.parametrize("kind", NUMBERS)
def test_numbers(kind: str) -> None:
    check(pyarrow.array(small.astype(kind), mask=gaps), small)
    check_frame({"x": np.ma.array(small.astype(kind), mask=gaps), "y": noise}, small)


def test_truth_values_dictionaries_and_decimals() -> None:
    check(pyarrow.array(small > 40, mask=gaps), small > 40)
    bytes_ = pyarrow.array((small * (small > 40)).astype("int8"), mask=gaps)
    check(pyarrow.ExtensionArray.from_storage(pyarrow.bool8(), bytes_), small > 40)
    check(pyarrow.array(small / 2, mask=gaps).dictionary_encode(), small)
    cents = [decimal.Decimal(int(k) - 50) / 100 for k in small]
    slope = least_squares(small / 100, slice(13, 693))[0][1]
    for kind in [pyarrow.decimal32, pyarrow.decimal64, pyarrow.decimal128, pyarrow.decimal256]:
        assert_allclose(check(pyarrow.array(cents, kind(7, 3), mask=gaps), small).coef["x"], slope)


def test_times_count_seconds() -> None:
    units = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
    slope = least_squares(small, slice(13, 693))[0][1]
    for kind in [pyarrow.date32(), pyarrow.date64(), *map(pyarrow.timestamp, units)]:
        assert_allclose(check(days.cast(kind), small).coef["x"], slope / 86400)
    for unit, ticks in units.items():
        clock = pyarrow.time32(unit) if ticks < 10**6 else pyarrow.time64(unit)
        for kind in [pyarrow.duration(unit), clock]:
            cells = pyarrow.array((small * ticks).tolist(), kind, mask=gaps)
            assert_allclose(check(cells, small).coef["x"], slope)
    zoned = polars.Series(days).cast(polars.Datetime("ns", "Asia/Tokyo"))
    check_frame(polars.DataFrame({"x": zoned, "y": noise}), small)


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ factor(x)"])
def test_text(formula: str) -> None:
    for layout in [pyarrow.string(), pyarrow.large_string(), pyarrow.string_view()]:
        check(words.cast(layout), indicators, formula)
    for nulls in ["mask", "encode"]:
        check(words.dictionary_encode(nulls), indicators, formula)


def test_large_ids_are_exact() -> None:
    check(pyarrow.array(2**62 + small % 4, mask=gaps), indicators, "y ~ factor(x)")


def test_polars() -> None:
    for dtype in [polars.String(), polars.Categorical(), polars.Enum(list(WORDS[::-1]))]:
        frame = polars.DataFrame({"x": polars.Series(words).cast(dtype), "y": noise})
        check_frame(polars.concat([frame[:100], frame[100:]], rechunk=False), indicators)


def test_pandas_and_its_index() -> None:
    index = random.permutation(ROWS)
    for x in [words.to_pandas(), words.dictionary_encode().to_pandas()]:
        check_frame(pandas.DataFrame({"x": x, "y": noise}).set_index(index), indicators)
    for x in [np.where(gaps, np.nan, small), pandas.Series(small, dtype="Int64").mask(gaps)]:
        check_frame(pandas.DataFrame({"x": x, "y": noise}).set_index(index), small)
    frame = pandas.DataFrame({"x": small, "y": noise}, index)
    assert linreg.fit(frame[["x"]], frame["y"]).terms == ["(Intercept)", "x"]


def test_dicts_of_python_values() -> None:
    gapped = pyarrow.array(small, mask=gaps)
    for x in [
        gapped,
        gapped.cast(pyarrow.duration("s")),
        gapped.cast(pyarrow.decimal128(22)),
        days,
    ]:
        check_frame({"x": x.to_pylist(), "y": noise.tolist()}, small)
    check_frame({"x": days.to_numpy(zero_copy_only=False), "y": noise}, small)
    check_frame({"x": words.to_pylist(), "y": noise}, indicators)
    check_frame({"x": words.to_pandas().astype("string"), "y": noise}, indicators)
    check_frame({"x": pyarrow.array(small > 40, mask=gaps).to_pylist(), "y": noise}, small > 40)


def test_the_null_type_is_missing() -> None:
    model = check(pyarrow.array(small, mask=gaps), small)
    assert np.isnan(model.predict(pyarrow.table({"x": pyarrow.nulls(2)}))).all()


def test_what_is_not_read_is_refused() -> None:
    periods = pandas.DataFrame({"x": pandas.period_range("2020-01", periods=ROWS, freq="M")})
    with pytest.raises(linreg.Error, match=r"pandas\.period"):
        linreg.fit("y ~ x", periods.assign(y=noise))
    with pytest.raises(linreg.Error, match='"list"'):
        check(small, small, "y ~ x + list")
    with pytest.raises(ValueError, match="one length"):
        linreg.fit("y ~ x", {"x": small[1:], "y": noise})
    with pytest.raises(TypeError, match="mixes text"):
        linreg.fit("y ~ x", {"x": ["a", 1, None], "y": [1, 2, 3]})
    with pytest.raises(TypeError, match="not real"):
        linreg.fit(small + 1j, noise)
    with pytest.raises(ValueError, match="dimensions"):
        linreg.fit(small.reshape(7, 10, 10), noise[:7])


def test_a_producers_error_comes_through() -> None:
    batch = pyarrow.record_batch({"x": small, "y": noise})

    def batches() -> Iterator[Any]:
        yield batch
        raise RuntimeError("the disk is on fire")

    with pytest.raises(OSError, match="on fire"):
        linreg.fit("y ~ x", pyarrow.RecordBatchReader.from_batches(batch.schema, batches()))


def test_arrow_memory_is_released() -> None:
    before = pyarrow.total_allocated_bytes()
    linreg.fit("y ~ x", pyarrow.table({"x": small.tolist(), "y": noise.tolist()}))
    assert pyarrow.total_allocated_bytes() == before


def layouts(x: Any) -> Iterator[Any]:
    fields = np.zeros(len(x), [("pad", "u1"), ("x", x.dtype, x.shape[1])])
    fields["x"] = x
    spaced = np.repeat(x, 2, axis=1)[:, ::2]
    yield from (x, np.asfortranarray(x), x[::-1, ::-1].copy()[::-1, ::-1], spaced, fields["x"])


@pytest.mark.parametrize("kind", [*NUMBERS, "bool", ">f8", ">i4", "longdouble", "object"])
def test_arrays_of_any_layout(kind: str) -> None:
    x = np.column_stack([small % 2, small % 7]).astype(kind)
    expected = np.linalg.lstsq(np.column_stack([np.ones(ROWS), x.astype(float)]), noise)[0]
    for laid_out in layouts(x):
        assert_allclose(np.asarray(linreg.fit(laid_out, noise).coef), expected)


@pytest.mark.parametrize("kind", ["float64", "float32", "int16", "bool"])
def test_arrays_are_not_copied(kind: str) -> None:
    y = random.normal(size=50_000)
    for x in layouts(random.integers(0, 3, (len(y), 4)).astype(kind)):
        tracemalloc.start()
        linreg.fit(x, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < len(y)


def test_sparse_rows() -> None:
    expected = np.linalg.lstsq(np.column_stack([np.ones(ROWS), indicators]), noise)[0]
    wide = scipy.sparse.csr_array(indicators)
    wide.indices, wide.indptr = wide.indices.astype("i8"), wide.indptr.astype("i8")
    for x in [scipy.sparse.csr_matrix(indicators), wide, scipy.sparse.coo_array(indicators > 0)]:
        assert_allclose(np.asarray(linreg.fit(x, noise).coef), expected)
