"""The estimable comparisons that stand for a model's terms, whatever their coding."""
