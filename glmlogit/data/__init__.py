"""What a column is, and where the rows are kept: in memory, in Parquet or in Dask."""
