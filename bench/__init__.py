"""Benchmarks against the peers, side by side in one run. Each part prints Markdown tables."""

from tools.session import register_package

register_package()
