"""Side-by-side measurements against peers. Run one with `python -m benchmarks.NAME DATA_DIR`."""
