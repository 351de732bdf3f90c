"""Whole jobs: every layer of a GeoPackage, and every file of a folder."""
