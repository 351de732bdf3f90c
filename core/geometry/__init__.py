"""Hulls, neighbours, polynomials and pixel grids."""
