"""Deciding exactly whether some estimates are infinite, and which."""
