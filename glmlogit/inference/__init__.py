"""Functions of a fitted model: covariance, tests, intervals, diagnostics and checks."""
