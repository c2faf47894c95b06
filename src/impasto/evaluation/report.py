"""Tables as text for a terminal, and as JSON, CSV or one self-contained page."""

import base64
import csv
import io
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, astuple, fields
from pathlib import Path

from impasto.datasets.folders import Place
from impasto.errors import ImpastoError, naming
from impasto.evaluation.scores import Score, Table
from impasto.media.files import written_atomically

THUMBNAIL_SIDE = 480


def as_lines(table: Table, width: int) -> Iterator[str]:
    """Columns that do not fit in `width` go into further blocks."""
    names = ["", *table.rows]
    first = max(map(len, names))
    blocks: list[list[str]] = []
    for column in table.columns:
        cells = [column, *(str(row.get(column, "-")) for row in table.rows.values())]
        wide = max(map(len, cells))
        if not blocks or len(blocks[-1][0]) + 3 + wide > width:
            blocks.append([name.ljust(first) for name in names])
        blocks[-1] = [f"{a}   {b:{wide}}" for a, b in zip(blocks[-1], cells, strict=True)]
    yield f"{table.title}, with 95% intervals"
    for block in blocks:
        yield from map(str.rstrip, [*block, ""])
    yield from table.notes


def _json(tables: Sequence[Table]) -> str:
    return json.dumps([asdict(table) for table in tables], indent=1)


def _csv(tables: Sequence[Table]) -> str:
    def text(cell: str) -> str:
        """A spreadsheet would run a name that begins like a formula."""
        return "'" + cell if cell.lstrip().startswith(tuple("=+-@")) else cell

    lines = io.StringIO()
    writer = csv.writer(lines, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(["measure", "method", "column", *(field.name for field in fields(Score))])
    for table in tables:
        for name, row in table.rows.items():
            for column, score in row.items():
                writer.writerow([*map(text, (table.title, name, column)), *astuple(score)])
    # Without the mark, Excel reads the file in the local code page.
    return "\ufeff" + lines.getvalue()


def _html(tables: Sequence[Table]) -> str:
    import jinja2

    from impasto.media.images import read_picture
    from impasto.media.writing import jpeg_bytes

    def thumbnail(path: str) -> str:
        picture = read_picture(path)
        small = picture.fitted(min(THUMBNAIL_SIDE, max(picture.size)))
        return "data:image/jpeg;base64," + base64.b64encode(jpeg_bytes(small.rgb)).decode()

    page = jinja2.Environment(autoescape=True).from_string(
        Path(__file__).with_name("report.html").read_text("utf-8")
    )
    return page.render(tables=tables, thumbnail=thumbnail)


def writer_for(path: Path) -> Callable[[Sequence[Table]], str]:
    writers = {".json": _json, ".csv": _csv, ".html": _html}
    if path.suffix.lower() not in writers:
        raise ImpastoError(f"a report is written as one of {', '.join(writers)}", path)
    return writers[path.suffix.lower()]


def write_report(tables: Table | Sequence[Table], path: Place, *, force: bool = False) -> None:
    """Write in the format that the suffix of `path` names."""
    text = writer_for(Path(path))([tables] if isinstance(tables, Table) else tables)
    with written_atomically(Path(path), force=force) as draft:
        draft.write_bytes(text.encode(errors="replace"))


def read_report(path: Path) -> list[Table]:
    """The tables of a JSON report."""
    with naming(path):
        try:
            tables = [Table(**table) for table in json.loads(path.read_bytes())]
            for row in (row for table in tables for row in table.rows.values()):
                row.update({column: Score(**cell) for column, cell in row.items()})  # type: ignore[arg-type]
        except (AttributeError, TypeError, ValueError) as error:
            raise ImpastoError("not a JSON report of impasto evaluate") from error
    return tables
