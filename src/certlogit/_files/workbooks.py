"""Excel and OpenDocument workbooks."""

import io
import zipfile

from certlogit._base.extras import require
from certlogit._design.columns import plain
from certlogit._files.cells import stripped
from certlogit._files.layout import HEAD_ROWS, Rows, find_header, named_cells
from certlogit._files.options import Options, check_size


def read_workbook(raw: bytes, options: Options) -> tuple[Rows, int]:
    """The rows of a sheet, and the header's. A cell that is merged down a column holds for each of its rows."""
    calamine = require("python_calamine", "files", "Reading a workbook")
    book = calamine.CalamineWorkbook.from_filelike(_repacked(raw))
    merit: dict[str, int | None] = dict.fromkeys(book.sheet_names)
    for one in book.sheets_metadata if len(merit) > 1 and options.sheet is None else ():
        if one.visible == calamine.SheetVisibleEnum.Visible:
            head = book.get_sheet_by_name(one.name, load_merged_cells=False).to_python(nrows=HEAD_ROWS)
            merit[one.name] = max((named_cells(row, options.expect) for row in head), default=None)
    name = options.choose(merit)
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except calamine.MergedCellsNotSupported:
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    cells = [[plain(stripped(cell)) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    for (top, left), (bottom, _) in merged:
        for row in cells[top + 1 : bottom + 1]:
            row[left : left + 1] = cells[top][left : left + 1]
    rows: Rows = {line: row for line, row in enumerate(cells, 1) if row.count("") < len(row)}
    line = find_header(rows, options)
    # A header that is merged over several rows ends with the last of them.
    ends = [bottom + 1 for (top, _), (bottom, _) in merged if top < line <= bottom and bottom + 1 in rows]
    if (end := max(ends, default=line)) > line:
        rows[end] = [upper if lower == "" else lower for upper, lower in zip(rows[line], rows[end], strict=True)]
    return rows, end


def _repacked(raw: bytes) -> io.BytesIO:
    """calamine refuses archives that Excel opens, such as one whose two copies of a time stamp differ."""
    if not raw.startswith(b"PK"):
        return io.BytesIO(raw)
    with zipfile.ZipFile(io.BytesIO(raw)) as given, zipfile.ZipFile(packed := io.BytesIO(), "w") as copy:
        check_size(sum(member.file_size for member in given.infolist()))
        for name in given.namelist():
            copy.writestr(name, given.read(name))
    packed.seek(0)
    return packed
