"""Grids of longitude and latitude that PROJ interpolates: NTv2, GeoTIFF and GTX."""
