"""Predictions, and the contrasts and averages that are made of them."""
