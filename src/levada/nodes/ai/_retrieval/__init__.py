"""The parts of rag_retrieve."""
