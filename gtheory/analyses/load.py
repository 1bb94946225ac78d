"""Opening a saved study."""

import os
from dataclasses import replace
from typing import Any

from gtheory import arguments
from gtheory.analyses import saved
from gtheory.analyses.gstudy import opened
from gtheory.analyses.mgstudy import restored


def load(path: str | os.PathLike[str]) -> Any:
    """Open a GStudy or an MGStudy that was saved as JSON. It has no raw data, so a diagnosis stops at the sources.

    Args:
        path: A file written by `save`, or by `gtheory gstudy` or `gtheory mgstudy` as JSON.
    """
    source, openers = arguments.path(path), {"gstudy": opened, "mgstudy": restored}
    study: Any = saved.restore(source, openers)
    return replace(study, _paths=(str(source.absolute()),))
