"""The layers that show a fit, and their styles."""
