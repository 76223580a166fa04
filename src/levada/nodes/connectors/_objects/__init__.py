"""Files that are kept elsewhere. A member of the family gives a `Backend`, and the base nodes do the rest."""

from levada.nodes.connectors._objects.backend import Backend, Entry
from levada.nodes.connectors._objects.keys import Key, Selection
from levada.nodes.connectors._objects.reader import ObjectReader
from levada.nodes.connectors._objects.writer import ObjectWriter

__all__ = ["Backend", "Entry", "Key", "ObjectReader", "ObjectWriter", "Selection"]
