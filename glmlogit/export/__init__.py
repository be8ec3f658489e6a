"""A fit written out for use elsewhere: as SQL, or as an equation."""
