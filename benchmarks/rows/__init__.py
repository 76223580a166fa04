"""One module a row. Each has `races()`, which yields a `Race` at a time and may hold a server open meanwhile."""
