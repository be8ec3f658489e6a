"""What is said of a fit. These modules gather it from a `Model`, and `tables` lays it out."""
