"""The stated limits, as listed in docs/limitations.md."""

from gtheory.errors import DataError, GTheoryError

FACETS = 8
DESIGN_CHARACTERS = 2_000
DESIGN_DEPTH = 20
FILE_BYTES = 4_000_000_000
ROWS = 50_000_000
ROWS_TIMES_EFFECTS = 400_000_000
CATEGORIES = 10_000
SCORE_SIZE = 1e60
SIZE = 1_000_000_000
GRID = 10_000
REML_DENSE_LEVELS = 8_000
REML_BLOCK_ENTRIES = 150_000_000
REML_CATEGORIES = 200
PLAN_SEARCH = 10_000
PLAN_RANGE = 1_000_000
PLAN_REGIONS = 500_000
SHEET_ROWS = 2_000_000
POOL = 5_000
LABEL_PAIRS = 20_000_000
CONFUSION_CATEGORIES = 2_000
VOTE_CATEGORIES = 50
VOTE_PANEL = 101
VOTE_TABLE_ROWS = 1_000
STUDIES = 2_000
MODERATOR_TERMS = 100
BY_GROUPS = 1_000


def check(found: float, limit: float, what: str, advice: str, error: type[GTheoryError] = DataError) -> None:
    if found > limit:
        raise error(f"Too many {what}: {min(found, 1e30):,.0f}, and the limit is {limit:,.0f}. {advice}")
