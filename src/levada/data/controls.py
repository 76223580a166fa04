"""Text from data, with the characters that would steer a terminal written as escapes."""

_ALL = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160))}
_BUT_LAYOUT = {code: escape for code, escape in _ALL.items() if chr(code) not in "\t\n"}


def plain(text: object) -> str:
    """Tabs and line breaks stay."""
    return str(text).translate(_BUT_LAYOUT)


def plain_line(text: str) -> str:
    """For a log, where a line break would forge an entry."""
    return text.translate(_ALL)
