"""The operator's console: one web page, and its HTTP routes."""
