"""From estimates to a winner and its scores."""
