"""Speed as ratios to peers, measured side by side. Run `python -m benchmarks`."""
