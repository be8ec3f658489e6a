"""Fitting slopes together with fixed effects that are too many for a dense information."""
