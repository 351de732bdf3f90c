"""What was measured: frames, control, repeats and the network."""
