"""The formats of `document_parser`. Each module is imported when a document first needs it."""
