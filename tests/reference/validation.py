"""Prints the figures in tests/unit/test_folds.c and test_validation.c.

The split and the folds are worked out from their description in docs/validation.md, and the scores
by scikit-learn. Usage: validation.py path/to/winequality-red.csv
"""

import sys
from collections.abc import Iterator
from importlib import import_module


def splitmix64(state: int) -> Iterator[int]:
    while True:
        state = (state + 0x9E3779B97F4A7C15) % 2**64
        z = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        yield z ^ z >> 31


def split(seed: int, rows: int, wanted: int) -> list[int]:
    test: list[int] = []
    for row, draw in zip(range(rows), splitmix64(seed)):
        if draw * (rows - row) >> 64 < wanted - len(test):
            test.append(row)
    return test


def deal(seed: int, folds: int, rows: int) -> list[int]:
    firsts = [draw * folds >> 64 for _, draw in zip(range(rows), splitmix64(seed))]
    return [(firsts[row // folds] + row) % folds for row in range(rows)]


def print_wine(path: str) -> None:
    linear, metrics, selection = (
        import_module(f"sklearn.{name}") for name in ("linear_model", "metrics", "model_selection")
    )
    table = import_module("numpy").loadtxt(path, delimiter=";", skiprows=1)
    x, y = table[:, :-1], table[:, -1]
    folds = selection.PredefinedSplit(deal(0, 10, len(y)))
    for model, parts in (
        (linear.LinearRegression(), folds),
        (linear.LinearRegression(), selection.LeaveOneOut()),
        *((linear.Ridge(alpha), folds) for alpha in (100, 0.01, 1)),
        *((linear.Lasso(alpha, tol=1e-13, max_iter=10**6), folds) for alpha in (1e-3, 0.1)),
    ):
        predicted = selection.cross_val_predict(model, x, y, cv=parts)
        scores = (
            metrics.mean_squared_error,
            metrics.root_mean_squared_error,
            metrics.mean_absolute_error,
            metrics.mean_absolute_percentage_error,
            metrics.r2_score,
        )
        print(model, type(parts).__name__, [float(f"{f(y, predicted):.13g}") for f in scores])


for seed in (0, 2**64 - 1):
    print(seed, "test rows:", split(seed, 20, 6), "folds:", deal(seed, 4, 18))
print("sum of a large split's test rows:", sum(split(42, 100000, 20000)))
print("sum of row times fold:", sum(row * fold for row, fold in enumerate(deal(42, 10, 100000))))
print_wine(sys.argv[1])
