"""What the MongoDB reader and writer share. Only `step` may be imported before a step runs."""
