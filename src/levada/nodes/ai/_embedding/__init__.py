"""Text to vectors: the rows that get them, and the local model that makes them."""
