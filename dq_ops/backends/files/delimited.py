"""CSV and TSV. Every column is read as text, and strictly: a guess at types would change values and drop rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from dq_ops.backends.files.csv_file import CsvFile
from dq_ops.backends.files.csv_pieces import Chunks, PartOfFile, SmallFiles
from dq_ops.backends.files.listing import File
from dq_ops.backends.files.packing import Unpacking
from dq_ops.backends.files.reader import FilePiece
from dq_ops.backends.files.rows import Findings
from dq_ops.backends.files.text_reader import TextReader, require_same_header
from dq_ops.model.settings import CsvOptions

PIECE = 2**23
MANY_PIECES = 8
SMALL_PIECE = 2**18


class CsvReader(TextReader):
    def __init__(self, files: Sequence[File], options: CsvOptions, scratch: Path, unpacking: Unpacking | None) -> None:
        self._given = files
        self._options = options
        self._scratch = scratch
        if unpacking:
            first = CsvFile.open_packed(unpacking, options, scratch)
        else:
            first = CsvFile.open(files[0], options, scratch)
        self._texts = [first]
        """Each later file is opened when its pieces are first asked for."""
        # Larger pieces are quicker, as long as there are enough of them for the threads.
        is_large = files[0].local.stat().st_size > MANY_PIECES * PIECE or unpacking is not None
        self._piece_size = 2 * PIECE if is_large else PIECE
        self._chunks: defaultdict[int, list[Chunks]] = defaultdict(list)
        """By their size."""
        self.survey(first.file, first.top.header, first.top.layout.delimiter, options)

    def _text(self, number: int) -> CsvFile:
        if number == len(self._texts):
            first = self._texts[0]
            known = [self._texts[-1].top, first.top]
            text = CsvFile.open(self._given[number], self._options, self._scratch, known)
            if not any(text.top is top for top in known):
                require_same_header(text.file, text.top.header, first.file, first.top.header)
            self._texts.append(text)
        return self._texts[number]

    def _in_chunks(self, size: int) -> Iterator[Chunks]:
        made = self._chunks[size]
        for number in range(len(self._given)):
            if number == len(made):
                made.append(Chunks(self._text(number), self._options, size))
            yield made[number]

    def pieces_of_cells(self, small: bool = False) -> Iterator[FilePiece]:
        size = SMALL_PIECE if small else self._piece_size
        waiting: list[Chunks] = []
        waiting_size = 0
        for chunks in self._in_chunks(size):
            text = chunks.text
            waiting_size += text.end - text.start
            if waiting and (waiting_size > size or text.top is not waiting[0].text.top):
                yield _piece_of(waiting)
                waiting = []
                waiting_size = text.end - text.start
            if chunks.count == 1 and not text.unpacking:
                waiting.append(chunks)
            else:
                yield from (PartOfFile(chunks, number) for number in chunks.numbers())
                waiting_size = 0
        if waiting:
            yield _piece_of(waiting)

    @property
    def files(self) -> Sequence[File]:  # type: ignore[override]
        return [self._with_notes(chunks) for chunks in self._in_chunks(self._piece_size)]

    def _with_notes(self, chunks: Chunks) -> File:
        top = chunks.text.top
        notes = []
        if self._options.skip_footer:
            notes.append(f"lines left out at the end: {self._options.skip_footer:,}")
        notes += top.notes()
        found = sum(chunks.findings.values(), Findings())
        is_usual = found == Findings(empty_lines=found.empty_lines)  # empty lines alone are not worth a note
        if not top.is_plain or not is_usual:
            notes += found.notes(top.header.line if top.has_title else None)
        return chunks.text.file.with_notes(*notes) if notes else chunks.text.file


def _piece_of(files: Sequence[Chunks]) -> FilePiece:
    return SmallFiles(files) if len(files) > 1 else PartOfFile(files[0], 0)
