"""Reading and writing layers in batches of columns."""
