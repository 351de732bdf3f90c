"""Covariances, and the algebra of least-squares collocation."""
