"""Lay marked-up text out as plain text: a blank line between paragraphs, a line to a row, a tab between cells."""

from levada.data.work import current_work


class Layout:
    def __init__(self) -> None:
        self._checkpoint = current_work().checkpoint
        self._pieces: list[str] = []
        self._gap = ""
        """What parts the next text from the last. None is written at either end, or after a tab."""
        self._tables = 0
        self._cells = 0
        """Those begun in the row of the outermost table. A table within a cell is only that cell's text."""

    def write(self, text: str) -> None:
        if self._gap and self._pieces and self._pieces[-1] != "\t":
            self._pieces.append(self._gap)
        self._pieces.append(text)
        self._gap = ""

    def space(self) -> None:
        self._gap = self._gap or " "

    def part(self, gap: str) -> None:
        """End a line or a paragraph. Within a cell that is a space."""
        self._checkpoint()
        self._gap = (self._gap or " ") if self._cells else max(self._gap.strip(" "), gap)

    def start_table(self) -> None:
        self.part("\n\n")
        self._tables += 1

    def end_table(self) -> None:
        self.start_row()
        self._tables = max(self._tables - 1, 0)
        self.part("\n\n")

    def start_row(self) -> None:
        if self._tables <= 1 and self._cells:
            self._cells = 0
            self._pieces.append("")
        self.part("\n")

    def start_cell(self) -> None:
        if self._tables != 1:
            self.space()
            return
        if self._cells:
            self._gap = self._gap.strip(" ")
            self.write("")
            self._pieces.append("\t")
        self._cells += 1

    def text(self) -> str:
        return "".join(self._pieces)
