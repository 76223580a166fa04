"""Item streams: the classes that users write, and what runs a tree of them."""

from levada.streams.classes import Bulker, DeBulker, Extractor, Filter, Loader, Transformer

__all__ = ["Bulker", "DeBulker", "Extractor", "Filter", "Loader", "Transformer"]
