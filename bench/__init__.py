"""Side-by-side benchmarks: `make bench`. Each module in suites/ declares its CASES."""
