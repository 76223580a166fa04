"""Runs code that is not trusted. Only a worker process loads the interpreters, so that stopping one is killing it."""
