"""The SQL connectors: one reader, one writer, and a dialect for each kind of database."""
