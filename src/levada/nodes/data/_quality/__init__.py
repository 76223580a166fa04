"""The checks of `data_quality`, and how they are run on lists and on tables."""
