"""Flows as files: their keys, their checking, and the model that the engine runs. Nothing here runs a step."""
