"""Pure numbers: nothing here knows of files, models or benchmarks."""
