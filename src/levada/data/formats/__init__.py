"""File formats, for local files and for whatever else holds bytes."""
