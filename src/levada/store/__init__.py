"""What outlasts a process: runs, their journals and files, state and secrets."""
