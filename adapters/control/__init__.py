"""Control from layers and files."""
