"""`levada serve`: triggers, timers and the API, for a folder of flows."""
