"""Speed and accuracy beside the peers. `python -m benchmarks` prints the figures of docs/performance.md."""
