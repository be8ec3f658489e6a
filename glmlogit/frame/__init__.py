"""The model frame: the columns' roles, the rows that are used, the outcome and the levels."""
