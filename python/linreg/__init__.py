"""Linear regression by liblinreg. A model that is fitted here can be served from C.

model = linreg.fit("log(wage) ~ educ + ns(exper, 4) | year", frame, cluster="firm")
print(model.summary())
model.coef["educ"], model.predict(new_frame), model.save("wages.linreg")
"""

# ruff: noqa: I001
# fmt: off
from . import _c, _calls
from ._calls import Error, FitWarning, Progress
from ._fits import (Batch, Stream, Validation, cross_validate, fit, fit_groups, fit_path,
                    fit_rolling, fit_windows, from_coefficients, leave_one_out, score, split)
from ._model import Model, Named, Test, load
from ._options import Options

__version__ = _calls.decode(_c.lib.linreg_version())
__all__ = ["Batch", "Error", "FitWarning", "Model", "Named", "Options", "Progress", "Stream",
           "Test", "Validation", "cross_validate", "fit", "fit_groups", "fit_path", "fit_rolling",
           "fit_windows", "from_coefficients", "leave_one_out", "load", "score", "split"]
