"""Pictures of a fit. matplotlib is imported only when one is drawn."""

from glmlogit.plots.methods import EnsemblePlots, Plots

__all__ = ["EnsemblePlots", "Plots"]
