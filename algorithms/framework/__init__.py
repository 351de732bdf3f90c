"""What the algorithms share: parameters, the run and its outputs."""
