"""From a network to estimates."""
