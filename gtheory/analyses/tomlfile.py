"""From a TOML file to its contents."""

import tomllib
from pathlib import Path
from typing import Any

from gtheory import limits
from gtheory.errors import DataError
from gtheory.io.files import read_text


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        contents = tomllib.loads(text)
    except RecursionError as error:
        raise DataError(limits.TOO_DEEP) from error
    except ValueError as error:
        advice = "Text needs straight quotes, and a Windows path or other text with a backslash single ones."
        raise DataError(f"It is not valid TOML: {error}. {advice}") from error
    limits.check_nesting(contents)
    return contents
