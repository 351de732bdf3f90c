"""The search for blunders, their test and their causes."""
