"""Saved fits. docs/saved-format.md describes the format, which every later release must read."""

from glmlogit.storage.fits import load, save

__all__ = ["load", "save"]
