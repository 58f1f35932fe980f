"""From the runs' records to `results.json` and the CSV files."""
