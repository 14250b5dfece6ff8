"""One reader for every table format, and the CSV writer."""
