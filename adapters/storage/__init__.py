"""Files and layers that are written whole or not at all."""
