"""The one runner of studies, whether they come from a study file, from a command's flags or from `report`."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from gtheory.analyses.catalogue import ANALYSES, find
from gtheory.analyses.collection import Part
from gtheory.analyses.groups import Groups, for_each
from gtheory.analyses.read import example_path
from gtheory.analyses.result import Result
from gtheory.core import progress
from gtheory.core.errors import DataError, GTheoryError, Note
from gtheory.core.options import options_of
from gtheory.core.questions import OpenQuestions
from gtheory.core.wording import join, quote, quoted
from gtheory.design.design import Design
from gtheory.io.files import Source
from gtheory.io.table import Table
from gtheory.reports.study import (
    READING,
    REPEATABLE,
    SHARED,
    Study,
    has_several_variables,
    sections_of,
    set_section,
    simulation_keys,
)

_PUBLISHED = {"variances": "from_components", "mean_squares": "from_mean_squares"}  # the key, and its function
_SHARES = ("pairwise", "weighted_pairwise", "consensus", "majority")  # the figures of agreement that are shares
# Keys that no analysis needs to read.
_FOR_THE_REPORT = ("version", "title", "anonymise", "description", "groups", "report", "nouns", "total")


class _NoShortcut(Exception):
    """One group of the data needs the G-study after all."""


@dataclass
class Run:
    """A study being run. Each result is computed once, when it is first needed."""

    study: Study
    source: Source | Table | None = None  # in place of the files that the study names
    made: dict[tuple[str, int], Any] = field(default_factory=dict)  # by analysis, and by the number of its section
    used: set[str] = field(default_factory=set)  # the keys at the top that have been read

    def top(self, keys: Iterable[str]) -> dict[str, Any]:
        """Read those of these keys that stand at the top of the study."""
        values = {key: self.study[key] for key in keys if key in self.study}
        self.used.update(values)
        return values

    @cached_property
    def data(self) -> Source | Table:
        """The study's files, with how to read them. All its analyses share it, so they are read once."""
        files = self.top(["data", "example"])
        reading = {READING[key].name: value for key, value in self.top(READING).items()}
        if self.source is not None:
            return self.source
        return Source([example_path(files["example"])] if "example" in files else files["data"], **reading)

    @property
    def is_multivariate(self) -> bool:
        """Whether the G-study is of several variables. A saved one is opened to see."""
        if "saved" in self.study:
            return self.result("gstudy")._kind == "mgstudy"
        return has_several_variables(self.study)

    def result(self, name: str, number: int = 1) -> Any:
        """The result of one analysis, after any that it follows from. `number` chooses among its sections."""
        if ANALYSES[name].keys_go == "top":
            name = "gstudy"
        if (name, number) not in self.made:
            with progress.stage(f"Running {name}"):
                if name == "gstudy":
                    self.made[name, number] = self._gstudy()
                else:
                    self.made[name, number] = self._analyse(name, sections_of(self.study, name)[number - 1])
        return self.made[name, number]

    def _gstudy(self) -> Result:
        """The G-study: saved, published, of the agreement's rates, or of the data, whole or by groups."""
        if "saved" in self.study:
            return find("load")(self.top(["saved"])["saved"])
        for key, name in _PUBLISHED.items():
            if key in self.study:
                return find(name)(**self.top(options_of(find(name))))
        fit = ANALYSES["gstudy"].find(self.is_multivariate)
        keys = options_of(fit).keys()
        if self.study.get("groups"):  # the keys on rows and values were for the labels, and not for their rates
            options = self.top([*keys - SHARED, "duplicates", "confidence", "seed"])
            rates = self._rates()
            accept = self.top(["accept"]).get("accept", ())
            if options.get("score") in _SHARES and rates["n_items"].max() > 1 and "unused_counts" not in accept:
                options.setdefault("size", "n_items")
            study = fit(rates, scale="interval", accept=accept, **options)
            if "agreement" in self.study or "consonant" not in rates:
                return study
            return replace(study, _hard_levels={"consonant": self.result("transcripts")._hard_consonants()})
        if "by" in self.study:
            split = options_of(for_each).keys()
            return for_each(partial(fit, **self.top(keys - split)), self.data, **self.top(split))
        return fit(self.data, **self.top(keys))

    def _rates(self) -> Any:
        """The table of rates: of the agreement's groups or else, from transcripts, of the design's cells."""
        if "agreement" in self.study:
            return self.result("agreement").groups
        return self.result("transcripts").rates(Design(self.study["design"]).facets)

    def _analyse(self, name: str, section: Mapping[str, Any]) -> Result:
        """Run one section, on the data or on the result that it follows from."""
        entry = ANALYSES[name]
        options = dict(section)
        if options.pop("rates", False):
            options["object"] = None
        if self._is_simulated(name, options):
            return self._with_options(find(entry.simulation), options)()
        if (result := self._by_shortcut(name, options)) is not None:
            return result
        function = entry.find(entry.after == "gstudy" and self.is_multivariate)
        analyse = self._with_options(function, options)
        subject = self._pilot(name, options) or (self.result(entry.after) if entry.after else self.data)
        return subject._then(analyse) if isinstance(subject, Groups) else analyse(subject)

    def _by_shortcut(self, name: str, section: Mapping[str, Any]) -> Result | None:
        """The result of a section that needs no G-study for these data, as a comparison of preferences does not."""
        if not (ANALYSES[name].shortcut and self._is_plain()):
            return None
        shortcut = ANALYSES[name].find_shortcut()
        keys = options_of(shortcut).keys() - section.keys()
        if "by" not in self.study:
            return shortcut(self.data, **self.top(keys), **section)
        if self.study["by"] in Design(self.study["design"]).facets:  # no group can vary it, as the G-study will say
            return None
        split = options_of(for_each).keys()

        def of_group(rows: Any) -> Result:
            result: Result | None = shortcut(rows, **self.top(keys - split), **section)
            if result is not None:
                return result
            if self._has_gstudy:
                raise _NoShortcut
            fit = ANALYSES["gstudy"].find()  # another group allows none, so this one is fitted alone
            analyse = self._with_options(ANALYSES[name].find(), section)
            return analyse(fit(rows, **self.top(options_of(fit).keys() - split)))

        with suppress(_NoShortcut):
            return for_each(of_group, self.data, **self.top(split))
        return None

    @cached_property
    def _has_gstudy(self) -> bool:
        """Whether the data allow the G-study, in every group."""
        try:
            self.result("gstudy")
        except DataError:
            return False
        return True

    def _is_plain(self) -> bool:
        """Whether the study is of one score, straight from the data."""
        is_direct = not {"groups", "saved"} & self.study.keys()
        return {"design", "score"} <= self.study.keys() and is_direct and not self.is_multivariate

    def _pilot(self, name: str, section: Mapping[str, Any]) -> Any:
        """What a plan for preferences follows from in place of the G-study, or None."""
        if name != "plan" or "difference" not in section or "by" in self.study or not self._is_plain():
            return None
        from gtheory.analyses.plan.head_to_head import pilot_of_preferences

        keys = options_of(pilot_of_preferences).keys()
        own = {key: value for key, value in section.items() if key in ("object", "difference")}
        return pilot_of_preferences(self.data, **self.top(keys - own.keys()), **own)

    def _gstudy_parts(self) -> list[Part]:
        """The G-study, unless the data allow none and an analysis does without. Wins need none, and it is slow."""
        only_compares = {*REPEATABLE} & self.study.keys() <= {"compare", "plan"} and "by" not in self.study
        comparisons = sections_of(self.study, "compare")
        if only_compares and comparisons and all(self._by_shortcut("compare", one) is not None for one in comparisons):
            return []
        try:
            return [Part(self.result("gstudy"), {})]
        except GTheoryError:
            sections = [(name, section) for name in REPEATABLE for section in sections_of(self.study, name)]
            if any(self._by_shortcut(name, section) is not None for name, section in sections):
                return []
            if any(self._pilot("plan", section) for section in sections_of(self.study, "plan")):
                return []
            raise

    def _is_simulated(self, name: str, section: Mapping[str, Any]) -> bool:
        """Whether a section asks for a simulation. One that can be neither simulated nor run on data is refused."""
        entry = ANALYSES[name]
        if not entry.simulation:
            return False
        keys = simulation_keys(name)
        if all(key in section for key in keys):
            return True
        if entry.after not in self.study or section.keys() - options_of(entry.find()):
            raise GTheoryError(f"[{name}] needs an [{entry.after}] section, or both {quoted(keys)}.")
        return False

    def _with_options(self, function: Callable[..., Result], section: Mapping[str, Any]) -> Callable[..., Result]:
        """Give a function its section's keys, and those that it takes over from the top."""
        inherited = [key for key in options_of(function) if key in SHARED and key not in section]
        return partial(function, **self.top(inherited), **section)

    def _for_report(self, name: str, number: int) -> Any:
        """A result that is one of several, so that its errors say which section they are of."""
        if name == "gstudy":
            return self.result(name)
        try:
            return self.result(name, number)
        except OpenQuestions:
            raise
        except GTheoryError as error:
            raise GTheoryError(f"Under [{name}]: {error}" if name in REPEATABLE else error) from error

    def parts(self) -> list[Part]:
        """Run every analysis that the study asks for."""
        parts = []
        for name in ANALYSES:
            if name == "gstudy" and "design" in self.study:
                parts += self._gstudy_parts()
            count = len(sections_of(self.study, name))
            for number in range(1, count + 1):
                parts.append(Part(self._for_report(name, number), {"number": number} if count > 1 else {}))
        return parts

    def add(self, name: str, section: Mapping[str, Any]) -> Any:
        """Add a section to the study and run it. One that fails is taken out again."""
        set_section(self.study, name, section)
        try:
            return self._for_report(name, 1)
        except GTheoryError:
            self.remove(name)
            raise

    def remove(self, name: str) -> None:
        """Take a section that was added out of the study."""
        del self.study[name]
        self.made.pop((name, 1), None)

    def idle_notes(self) -> list[Note]:
        """Once all has run, a warning of any keys that had no effect."""
        effective = {*self.used, *_FOR_THE_REPORT, *ANALYSES}
        if self.study.get("method", "anova") != "anova" and self.study.get("negative") == "keep":
            effective.discard("negative")  # REML gives no negative estimate
        idle = [f"{quote(key)} at the top" for key in self.study if key not in effective]
        if any(section.get("rates") and "coefficient" in section for section in sections_of(self.study, "diagnose")):
            idle.append('"coefficient" under [diagnose]')
        if not idle:
            return []
        message = f"No analysis in the study file reads {join(idle, 'or', 20)}, so that has no effect."
        return [Note("unused_keys", message, warning=True)]
