"""Sums over parts, threads, linear algebra and files: nothing here knows of statistics."""
