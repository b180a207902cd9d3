"""The one reader and writer of tables: CSV, Excel and Parquet."""
