"""The statistics of Table 1: who is in each group, and how the groups differ."""
