"""The built-in nodes: one file each, named for its type, in the folder of its category."""
