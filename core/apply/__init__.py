"""A model on arrays, geometries and rasters."""
