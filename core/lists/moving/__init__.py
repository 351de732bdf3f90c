"""Applying a model to a coordinate list, and writing the same list with new numbers."""
