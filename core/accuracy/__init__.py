"""Residual statistics, check points and the expected error."""
