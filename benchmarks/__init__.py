"""Speed and accuracy benchmarks, with baselines. `python -m benchmarks --data DIR` runs all."""
