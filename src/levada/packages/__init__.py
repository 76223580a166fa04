"""Node packages: a manifest and its modules, as one zip or a folder."""
