"""What is saved and evaluated."""
