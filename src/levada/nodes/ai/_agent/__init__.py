"""The parts of the `agent` node: its tools, and its conversation."""
