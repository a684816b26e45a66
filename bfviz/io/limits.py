"""The largest inputs that bfviz takes. Readers check them before they allocate."""

from bfviz.errors import InputError

MAX_ROWS = 5_000_000  # samples, also once a frequency table is expanded
MAX_COLUMNS = 1_000_000  # variables
MAX_VARIABLES = 65_000  # in one network, where every pair is screened
MAX_VALUES = 200_000_000  # rows times columns
MAX_STORED_VALUES = 500_000_000  # of a sparse matrix, which stores no zeros
MAX_SHEET_VALUES = 20_000_000  # a spreadsheet takes far more memory for each
MAX_LEVELS = 100
MAX_FILE_BYTES = 1 << 30  # a table, an upload, or what a compressed file unpacks to
MAX_LINE_BYTES = 1 << 25


def check_shape(rows: float, columns: float, remedy: str = "Give bfviz a part of it.") -> None:
    for size, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_VALUES, "values"),
    ):
        if size > limit:
            raise InputError(f"The table has more than the limit of {limit:,} {what}. {remedy}")


def check_sparse(rows: float, columns: float, stored: float) -> None:
    check_shape(rows, 0)
    check_shape(0, columns)
    if stored > MAX_STORED_VALUES:
        raise InputError(
            f"The matrix has more than the limit of {MAX_STORED_VALUES:,} values that are not zero. "
            "Give bfviz a part of it."
        )


def check_bytes(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"The file's contents pass the size limit of {MAX_FILE_BYTES >> 30} GB. Give bfviz a part of it."
        )


def check_line(size: int) -> None:
    if size > MAX_LINE_BYTES:
        raise InputError(f"The file has a line past the limit of {MAX_LINE_BYTES >> 20} MB. Is it a table?")
