"""The steps of a fit, its result and its findings."""
