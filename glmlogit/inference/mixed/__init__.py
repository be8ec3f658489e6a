"""A fitted mixed model, and what only it has: variances, groups' effects, and tests of them."""
