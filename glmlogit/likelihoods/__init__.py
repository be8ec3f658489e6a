"""One file for each kind of model: its likelihood as a function of a flat θ."""
