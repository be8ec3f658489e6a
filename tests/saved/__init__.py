"""A saved fit of each kind and version, which every later release must open.

Never write a file of a released version again. For a new kind of fit, add it to `KINDS` in
write.py and run that script.
"""
