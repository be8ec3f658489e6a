"""The report: tables, plots and notes, put together as one file."""
