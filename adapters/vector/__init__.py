"""Moving vector layers."""
