"""Judging predictions against outcomes: discrimination, calibration and validation."""
