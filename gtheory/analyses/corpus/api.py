"""Likely errors in a corpus that was labelled once."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Annotated

import numpy as np
import pandas as pd

from gtheory.analyses.corpus import text, variation
from gtheory.analyses.corpus.rules import Rule, read_rules
from gtheory.analyses.corpus.tokens import Corpus, read_corpus
from gtheory.analyses.result import Result, analysis, origin
from gtheory.core import arguments
from gtheory.core.doubts import answered
from gtheory.core.options import Accept, Column, Columns, Conditions, Kind
from gtheory.design.lattice import Array
from gtheory.io.files import Data, load_table
from gtheory.render.document import Section
from gtheory.render.methods import Method


@dataclass(frozen=True, eq=False, repr=False)
class CorpusCheck(Result):
    """The tokens whose labels are likeliest to be wrong, and the word sequences that were labelled in two ways."""

    _suspects: pd.DataFrame
    _ngrams: pd.DataFrame
    _rules: pd.DataFrame
    _n_tokens: int

    _KIND = "corpus_check"
    _TABLES = (text.SUSPECTS_TABLE, text.NGRAMS_TABLE, text.RULES_TABLE)

    @property
    def suspects(self) -> pd.DataFrame:
        """Tokens to look at, likeliest errors first, each with its context and a suggested label.

        The `score` is in log odds, and is for ranking only.
        """
        return self._suspects.copy()

    @property
    def ngrams(self) -> pd.DataFrame:
        """The longest word sequences in which one word, the nucleus, has different labels.

        `n` is a sequence's length, `position` the nucleus's place in it from 1, and `row` where it first occurs.
        """
        return self._ngrams.copy()

    @property
    def rules(self) -> pd.DataFrame:
        """Each rule, and the number of tokens that break it."""
        return self._rules.copy()

    def _section(self) -> Section:
        return text.section(self._suspects, self._ngrams, self._rules, self._n_tokens)

    def _method(self) -> Method:
        return text.method(self._rules, self._n_tokens)


def _breaches(corpus: Corpus, rules: Sequence[Rule]) -> tuple[Array, pd.DataFrame]:
    """Return the first rule that each token breaks, or -1, and a table of how many tokens break each rule."""
    first_broken = np.full(len(corpus.texts), -1)
    counts = np.zeros(len(rules), dtype=int)
    for number, rule in enumerate(rules):
        is_breach = rule.forbids(corpus.tokens.words, corpus.tokens.labels, corpus.label_names)
        first_broken[is_breach & (first_broken < 0)] = number
        counts[number] = is_breach.sum()
    return first_broken, pd.DataFrame({"rule": [rule.name for rule in rules], "n": counts})


def _suspects_table(corpus: Corpus, rules: Sequence[Rule], first_broken: Array) -> pd.DataFrame:
    """List the tokens that break a rule, and then those whose contexts speak against their label."""
    tokens = corpus.tokens
    evidence = variation.suspects(tokens)
    places = pd.unique(np.append(evidence.index.to_numpy(), np.flatnonzero(first_broken >= 0)))
    places = places[np.argsort(first_broken[places] < 0, kind="stable")]
    evidence = evidence.reindex(places)
    broken = first_broken[places]

    # Suggest what the contexts favour unless a rule forbids it, and otherwise what the broken rule requires.
    favoured = evidence["suggestion"].fillna(-1).to_numpy(dtype=int, copy=True)
    for rule in rules:
        favoured[rule.forbids(tokens.words[places], favoured, corpus.label_names)] = -1
    required = np.array([*(rule.required_label for rule in rules), ""], dtype=object)
    rule_names = np.array([*(rule.name for rule in rules), ""], dtype=object)
    columns = {
        "row": corpus.rows(places),
        "token": [corpus.texts[place] for place in places],
        "label": corpus.named(tokens.labels[places]),
        "suggestion": np.where(favoured >= 0, corpus.named(favoured), required[broken]),
        "reason": np.where(broken >= 0, "rule", evidence["reason"].to_numpy(dtype=object)),
        "context": [corpus.context(place) for place in places.tolist()],
        "score": evidence["score"].to_numpy(),
        "rule": rule_names[broken],
    }
    return pd.DataFrame(columns)


def _ngrams_table(corpus: Corpus) -> pd.DataFrame:
    """Give each variation n-gram one row, with its words and the labels of its nucleus."""
    counts = variation.variations(corpus.tokens)[["place", "left", "right", "label", "count"]]
    rows = []
    places = []
    for (place, left, right), group in groupby(counts.to_numpy().tolist(), key=lambda row: row[:3]):
        words = corpus.texts[place - left : place + right + 1]
        is_fringe = left == 0 or right == 0
        labels = ", ".join(f"{corpus.label_names[label]} ({count})" for *_, label, count in group)
        rows.append((" ".join(words), len(words), corpus.texts[place], is_fringe, labels, left + 1))
        places.append(place)
    table = pd.DataFrame(rows, columns=["ngram", "n", "nucleus", "fringe", "labels", "position"])
    table = table.astype({"n": int, "fringe": bool, "position": int})
    return table.assign(row=corpus.rows(np.array(places, dtype=int)))


@analysis
def check_corpus(
    data: Data,
    *,
    token: Column,
    label: Column,
    sentence: Columns,
    rules: Annotated[str | os.PathLike[str], Kind("FILE")] | None = None,
    where: Conditions | None = None,
    exclude: Conditions | None = None,
    accept: Accept = (),
) -> CorpusCheck:
    """Find likely errors in a corpus that was labelled once.

    Args:
        data: A DataFrame, a path, several paths or a `Source`, with a row for each token, in reading order.
        token: The column of words.
        label: The column of labels, such as parts of speech.
        sentence: The column, or columns, that say which sentence a word is in.
        rules: A TOML file of your own rules: the only words that may have a label, and patterns that must or must not
            have one.

    Returns:
        A `CorpusCheck`, whose `suspects` lists the likeliest errors first.

    Example:
        >>> import pandas as pd
        >>> words = ["the", "run", "ended"] * 3
        >>> tags = ["DET", "NOUN", "VERB"] * 2 + ["DET", "VERB", "VERB"]
        >>> corpus = pd.DataFrame({"word": words, "tag": tags, "sentence": [1, 1, 1, 2, 2, 2, 3, 3, 3]})
        >>> check = gt.check_corpus(corpus, token="word", label="tag", sentence="sentence")
        >>> check.suspects.loc[0, ["context", "label", "suggestion"]].tolist()
        ['the [run] ended', 'VERB', 'NOUN']
    """
    table = load_table(data, where, exclude)
    corpus, notes = read_corpus(table, token, label, list(sentence))
    path = None if rules is None else arguments.path(rules)
    provenance = origin(table, rules=path.name if path else None)
    guidelines = []
    if path:
        guidelines = read_rules(path, corpus.vocabulary)
        provenance["_paths"] += (str(path.absolute()),)
        notes += text.idle_rule_notes(guidelines, corpus.label_names)
    first_broken, breaches = _breaches(corpus, guidelines)
    suspects = _suspects_table(corpus, guidelines, first_broken)
    ngrams = _ngrams_table(corpus)
    remarks = answered((*table.notes, *notes), accept)
    return CorpusCheck(remarks, suspects, ngrams, breaches, len(corpus.texts), **provenance)
