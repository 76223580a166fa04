"""What the vector stores share, and a module for each of them."""
