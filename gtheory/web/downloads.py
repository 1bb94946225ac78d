"""The files that a report can be taken away as."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gtheory.analyses.groups import each
from gtheory.analyses.result import Result
from gtheory.core.errors import GTheoryWarning
from gtheory.io.export import to_csv
from gtheory.reports.result import Report
from gtheory.reports.runner import Run
from gtheory.reports.study import SHARED, first_section, set_section
from gtheory.reports.study_file import located
from gtheory.web.uploads import Upload


@dataclass(frozen=True)
class Download:
    label: str
    content: Callable[[], bytes]

    def made(self) -> tuple[bytes, list[str]]:
        """The content, and the warnings that making it raised."""
        with warnings.catch_warnings(record=True) as raised:
            warnings.simplefilter("always", GTheoryWarning)
            content = self.content()
        return content, list(dict.fromkeys(str(one.message) for one in raised if one.category is GTheoryWarning))


def _saved(result: Result, suffix: str, upload: Upload, table: str | None = None) -> bytes:
    with TemporaryDirectory(dir=upload.folder.parent) as folder:
        path = Path(folder, f"result{suffix}")
        result.save(path, table=table)
        return path.read_bytes()


def _further(report: Report, name: str, section: dict[str, Any], upload: Upload) -> bytes:
    """Run one more analysis on the report's data, read and chosen as they were for the report."""
    study = located(dict(report._study), upload.folder)
    if name not in study:
        set_section(study, name, section)
    made = {("gstudy", 1): report.study} if report.study else {}
    return _saved(Run(study, made=made).result(name), ".csv", upload)


def _final(report: Report, upload: Upload) -> Download | None:
    """The agreed answer for each item, for the kinds of data that have one."""
    study = report._study
    for part in report._parts:
        if (kind := part.result._kind) in ("spans", "transcripts"):
            return Download(f"Final {kind} (CSV)", partial(_saved, part.result, ".csv", upload, "final"))
    is_fitted = report.study is not None and report.study._kind == "gstudy" and "score" in study
    values = each(report.study)[0]._fit.kind if is_fitted else None
    agreement = study.get("agreement", {})
    measured = first_section(study, "diagnose")
    section: dict[str, Any]
    if values and not values.is_categorical and "object" in measured:
        section = {key: value for key, value in measured.items() if key in ("object", "fixed", "within")}
        return Download("Final scores (CSV)", partial(_further, report, "scores", section, upload))
    if agreement and "occasion" not in agreement and (values is None or values.is_one_class):
        section = {key: value for key, value in agreement.items() if key in ("item", "coder", "label", *SHARED)}
        return Download("Final labels (CSV)", partial(_further, report, "labels", section, upload))
    return None


def downloads_of(report: Report, upload: Upload) -> dict[str, Download]:
    """What is on offer, by the name of its file. The study file is to be kept beside the data."""
    downloads = {
        "report.docx": Download("Word", partial(_saved, report, ".docx", upload)),
        "report.xlsx": Download("Excel", partial(_saved, report, ".xlsx", upload)),
        "report.html": Download("Web page", partial(_saved, report, ".html", upload)),
    }
    if final := _final(report._plain or report, upload):  # for the user's own work, so never in code
        downloads["final.csv"] = final
    downloads["study.toml"] = Download("Study file", lambda: report._study_file(upload.folder).encode())
    if (key := report.key) is not None:
        downloads["key.csv"] = Download("Key to the codes", lambda: to_csv(key).encode(errors="backslashreplace"))
    if upload.is_example and not upload.study_file:
        downloads[upload.names[0]] = Download("The example's data", upload.paths[0].read_bytes)
    return downloads
