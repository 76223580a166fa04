"""Compiles expressions over `record` to DuckDB SQL."""
