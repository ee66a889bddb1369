"""A made-up panel of wages, in no order."""

import numpy as np
import pandas

_random = np.random.default_rng(33)
_ROWS = 240
WAGES = pandas.DataFrame(
    {
        "firm": np.repeat([f"f{k:02}" for k in range(20)], 12),
        "year": np.tile(np.arange(2001, 2013), 20),
        "region": _random.choice(["east", "north", "west"], _ROWS),
        "exper": _random.uniform(0, 40, _ROWS),
        "near": _random.normal(size=_ROWS),
        "far": _random.normal(size=_ROWS),
        "hours": _random.uniform(1, 3, _ROWS),
    }
)
WAGES["educ"] = 12 + WAGES.near - 0.5 * WAGES.far + _random.normal(size=_ROWS)
WAGES["wage"] = np.exp(0.1 * WAGES.educ + np.sin(WAGES.exper / 15) + _random.normal(0, 0.3, _ROWS))
WAGES = WAGES.sample(frac=1, random_state=1)
X, Y, W = WAGES[["educ", "exper"]].to_numpy(), WAGES.wage.to_numpy(), WAGES.hours.to_numpy()
