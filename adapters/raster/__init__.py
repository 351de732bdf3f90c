"""Warping and shifting rasters."""
