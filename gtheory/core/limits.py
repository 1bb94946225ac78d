"""The stated limits, as listed in docs/limitations.md."""

from typing import Any

from gtheory.core.errors import DataError, GTheoryError

FACETS = 8
DESIGN_CHARACTERS = 2_000
DESIGN_DEPTH = 20
FILE_BYTES = 4_000_000_000
FOLDER_FILES = 100_000
UPLOAD_BYTES = 200_000_000
UPLOAD_FILES = 1_000
ROWS = 50_000_000
COUNTED_LABELS = 10_000_000
COLUMNS = 50_000
NESTING = 100
HEADER_ROWS = 20
ROWS_TIMES_EFFECTS = 400_000_000
CATEGORIES = 10_000
SCORE_SIZE = 1e60
SIZE = 1_000_000_000
SEED = 2**32 - 1
GRID = 10_000
CUTS = 100
REML_DENSE_LEVELS = 8_000
REML_BLOCK_ENTRIES = 150_000_000
REML_CATEGORIES = 200
PLAN_SEARCH = 10_000
PLAN_RANGE = 1_000_000
PLAN_REGIONS = 60_000_000
SHEET_ROWS = 2_000_000
POOL = 5_000
LABEL_PAIRS = 20_000_000
CONFUSION_CATEGORIES = 2_000
VOTE_CATEGORIES = 50
VOTE_PANEL = 101
VOTE_TABLE_ROWS = 1_000
STUDIES = 2_000
MODERATOR_TERMS = 100
VARIABLES = 30
VARIABLE_GRID = 100
PLAN_FACETS = 6
COMPARED_PAIRS = 5_000
RANKED_SYSTEMS = 500
COMPARED_LABELS = 20
CANDIDATES = 200
LABEL_MODEL = 30_000_000
TOKENS = 10_000_000
NGRAM_SIDE = 12
RULES = 200
PATTERN_SECONDS = 5
SPANS = 10_000_000
SPAN_LABELS = 1_000
SPAN_PAIRS = 30_000_000
UNIT_ROWS = 30_000_000
TRANSCRIPT_UNITS = 5_000
TRANSCRIPT_PAIRS = 5_000_000
ALIGNMENT_STEPS = 2_000_000_000
PHONES = 3_000
BY_GROUPS = 1_000
EXCEL_ROWS = 1_048_575  # under the headings
EXCEL_COLUMNS = 16_384
EXCEL_TEXT = 32_767
WORKBOOK_CELLS = 10_000_000
WORD_CELLS = 50_000

TOO_DEEP = f"Its lists and tables nest too deeply: the limit is {NESTING} levels. Save it in a flatter form."


def error(size: float, limit: float, what: str, advice: str, kind: type[GTheoryError] = DataError) -> GTheoryError:
    """The error for a size that is past its limit."""
    return kind(f"Too many {what}: {min(size, 1e30):,.0f}, and the limit is {limit:,.0f}. {advice}")


def check(size: float, limit: float, what: str, advice: str, kind: type[GTheoryError] = DataError) -> None:
    """Refuse a size that is past its limit."""
    if size > limit:
        raise error(size, limit, what, advice, kind)


def check_nesting(value: Any) -> None:
    """Refuse parsed JSON or TOML whose lists and tables nest too deeply."""
    level = [value]
    for _ in range(NESTING + 1):
        containers = [part for part in level if isinstance(part, dict | list)]
        if not containers:
            return
        level = []
        for container in containers:
            level += container.values() if isinstance(container, dict) else container
    raise DataError(TOO_DEEP)


def check_columns(columns: int) -> None:
    check(columns, COLUMNS, "columns", "Save it as a long table, with a row for each label.")
