"""How tables and documents are written: one file for each format, which knows nothing of models.

A format has `table(layout)`, and for reports `document(title, parts, path)`, which returns the
contents of each file to write.
"""
