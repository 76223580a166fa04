"""What the entrants run. Each program has a process and an environment of its own, and works in the current folder."""
