"""The Docker Engine API, as far as running one container needs it."""
