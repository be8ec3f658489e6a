"""Choosing terms: tests of those that could be added, and the stepwise search."""
