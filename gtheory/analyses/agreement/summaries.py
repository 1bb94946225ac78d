"""The tables of an agreement analysis. `coders` names the coders, and `ids` gives the items' id columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gtheory.analyses.agreement import breakdown
from gtheory.analyses.agreement.coefficients import Coefficients
from gtheory.core.errors import Refusal
from gtheory.data.labels import ItemCoderLabels
from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition
from gtheory.io.table import as_text

_MOST_SHARE_COLUMNS = 50  # conventions, which keep the tables readable
_MOST_MERGES = 50
_SURELY = 2.5  # standard errors by which a confusion stands out; a convention
_SET_GAIN = 0.02  # the gain in alpha that does so among label sets; a convention

# Conventions for a column that gives each item's intended category.
_MOST_VALUES = 0.75  # the part of its values that have a dominant label of their own, or bear its name
_DOMINANT = 0.4  # the part of all labels that those make up
_LOW_ALPHA = 0.2  # under which the items of a context hardly differ

_ALL = "all"  # in place of a context, the whole of the data
_PAIR = ["coder_a", "coder_b"]
_TEST = ("n_pairs", "difference", "low", "high", "t", "df", "p_value")


@dataclass(frozen=True)
class Grouping:
    """The columns by which agreement is broken down, and the contexts that are tested against each other."""

    by: Sequence[str]
    contexts: Sequence[str]  # `by` without the label column
    occasion: str | None
    compare: Sequence[object]


def joined(ids: Mapping[str, Array]) -> list[str]:
    """Return one name for each item or context, from its values in all the columns."""
    return [" / ".join(parts) for parts in zip(*ids.values(), strict=True)]


def _place(name: object, known: Sequence[str], what: str) -> int:
    text = " / ".join(map(as_text, name)) if isinstance(name, tuple | list) else as_text(name)
    if text not in known:
        raise Refusal("unknown_coder_or_context", what=what, name=text, known=known)
    return known.index(text)


def coefficients(labels: ItemCoderLabels, majority: float, confidence: float | None) -> pd.DataFrame:
    engine = Coefficients(labels)
    estimates = engine.all(majority)
    rows = [np.concatenate([one.value, one.std_error, *engine.limits(one, confidence)]) for one in estimates.values()]
    return pd.DataFrame(rows, pd.Index(list(estimates), name="coefficient"), ["estimate", "std_error", "low", "high"])


def paired_kappas(labels: ItemCoderLabels) -> pd.Series:
    """Return the coefficients whose chance agreement counts every label, on the items with two or more alone."""
    estimates = Coefficients(labels.pairable()).all(0.5)
    return pd.Series({name: estimates[name].value[0] for name in ("cohen_kappa", "fleiss_kappa", "gwet_ac")})


def by_stratum(labels: ItemCoderLabels, strata: Partition, majority: float, confidence: float | None) -> pd.DataFrame:
    engine = Coefficients(labels, strata)
    estimates = engine.all(majority)
    values = {name: estimate.value for name, estimate in estimates.items()}
    low, high = engine.limits(estimates["alpha"], confidence)
    return pd.DataFrame({"n_items": engine.n_pairable.astype(int), **values, "alpha_low": low, "alpha_high": high})


def is_intended(labels: ItemCoderLabels, values: Array, alphas: pd.Series) -> bool:
    """Say whether a column, with these values for the items, gives the category that each item was meant to be.

    Nearly every value must have a dominant label of its own. That label must bear the value's name, or else `alphas`,
    those within the contexts, must show that the items there hardly differ.
    """
    if not labels.has_categories or labels.is_sets:
        return False
    given = pd.DataFrame({"value": values[labels.items.codes], "label": labels.category_names[labels.answers]})
    counts = given.astype(str).groupby(["value", "label"]).size().sort_values(kind="stable").reset_index(name="n")
    commonest = counts.drop_duplicates("value", keep="last")
    are_distinct = commonest["label"].nunique() >= max(2, _MOST_VALUES * len(commonest))
    are_dominant = commonest["n"].sum() >= _DOMINANT * len(given)
    are_named = (commonest["value"] == commonest["label"]).mean() >= _MOST_VALUES
    are_uniform = alphas.fillna(0).abs().median() < _LOW_ALPHA
    return bool(are_distinct and are_dominant and (are_named or are_uniform))


def by_category(labels: ItemCoderLabels, strata: Partition) -> tuple[pd.DataFrame, Array, Array]:
    """Return each category's own agreement within each stratum, with each row's stratum and category's name."""
    columns = breakdown.category_agreement(labels, strata)
    stratum = columns.pop("stratum")
    category = columns.pop("category")
    return pd.DataFrame(columns), stratum, labels.category_names[category]


def pairs_by_stratum(labels: ItemCoderLabels, coders: Array, strata: Partition | None) -> tuple[pd.DataFrame, Array]:
    """Return the pairs of coders within each stratum, and each row's stratum. With no strata there are no rows."""
    if strata is None or not labels.has_coders:
        return pd.DataFrame(columns=[*_PAIR, "n_items", "pairwise", "cohen_kappa", "alpha"]), np.zeros(0, int)
    columns = breakdown.pair_agreement(labels, strata)
    stratum = columns.pop("stratum")
    return pd.DataFrame(columns | {key: coders[columns[key]] for key in _PAIR}), stratum


def pairs(labels: ItemCoderLabels, coders: Array) -> pd.DataFrame:
    table, _ = pairs_by_stratum(labels, coders, Partition.whole(labels.items.size))
    return table


def by_coder(labels: ItemCoderLabels, coders: Array, alpha: float) -> pd.DataFrame:
    if not labels.has_coders:
        return pd.DataFrame(columns=["n_labels", "pairwise", "alpha_without", "change"]).rename_axis("coder")
    table = pd.DataFrame(breakdown.coder_agreement(labels), index=pd.Index(coders, name="coder"))
    return table.assign(change=table["alpha_without"] - alpha)


def categories(labels: ItemCoderLabels) -> pd.DataFrame:
    keys = ["n_labels", "share", "pairwise", "kappa", "alpha", "alpha_without"]
    if not labels.has_categories:
        return pd.DataFrame(columns=keys).rename_axis("category")
    columns = breakdown.category_agreement(labels, Partition.whole(labels.items.size))
    if labels.is_sets:
        without = breakdown.dropped_set_alphas(labels)
    else:
        without = breakdown.alpha_without(labels, labels.answers, len(labels.points))
    names = pd.Index(labels.category_names[columns["category"]], name="category")
    return pd.DataFrame(columns | {"alpha_without": without[columns["category"]]}, names)[keys]


def merges(labels: ItemCoderLabels, alpha: float) -> pd.DataFrame:
    first, second, alphas = breakdown.merged_alphas(labels)
    best = np.argsort(-alphas, kind="stable")[: min(_MOST_MERGES, int(np.isfinite(alphas).sum()))]
    names = labels.category_names if len(best) else np.zeros(0, dtype=object)
    table = pd.DataFrame({"label_a": names[first[best]], "label_b": names[second[best]], "alpha": alphas[best]})
    return table.assign(change=table["alpha"] - alpha)


def marked_confusions(labels: ItemCoderLabels, merged: pd.DataFrame, alpha: float) -> pd.DataFrame:
    """Return the rows of `merges` whose labels are swapped clearly more than by slips of any kind.

    A pair's share o of the disagreement follows from (1 - merged alpha) / (1 - alpha) = (1 - o) / (1 - e), where e is
    its share by chance. Slips that follow the labels' use would give it e, and even ones (p + q) / (labels - 1).
    """
    if labels.is_sets or merged.empty or alpha >= 1:
        return merged[merged["change"] >= _SET_GAIN]
    paired = labels.answers[labels.panel > 1]
    use = pd.Series(np.bincount(paired, minlength=len(labels.points)) / len(paired), labels.answer_names)
    p = use[merged["label_a"]].to_numpy()
    q = use[merged["label_b"]].to_numpy()
    chance = 2 * p * q / (1 - (use**2).sum())
    seen = 1 - (1 - chance) * (1 - merged["alpha"].to_numpy()) / (1 - alpha)
    usual = np.minimum(np.maximum(chance, (p + q) / max((use > 0).sum() - 1, 1)), 1)
    split_items = max(labels.votes.is_split.sum(), 1)
    return merged[seen - usual > _SURELY * np.sqrt(usual * (1 - usual) / split_items)]


def votes(labels: ItemCoderLabels, ids: Mapping[str, Array]) -> pd.DataFrame:
    tally = labels.votes
    columns = {
        "label": labels.answer_names[tally.tally_class],
        "votes": tally.tallies.counts.astype(int),
        "share": tally.tally_share,
    }
    return pd.DataFrame(columns, index=pd.Index(joined(ids), name="item")[tally.tally_item])


def _use(labels: ItemCoderLabels, groups: Partition) -> Array:
    """Count the labels given, by group of rows and category."""
    rows, codes = labels.entries
    span = labels.n_categories
    return np.bincount(groups.codes[rows] * span + codes, minlength=groups.size * span).reshape(-1, span)


def items(labels: ItemCoderLabels, ids: Mapping[str, Array], seed: int) -> pd.DataFrame:
    columns = breakdown.item_votes(labels, seed)
    columns["label"] = labels.answer_names[columns["label"]]
    if labels.has_categories and labels.n_categories <= _MOST_SHARE_COLUMNS:
        shares = _use(labels, labels.items).T / labels.items.counts
        columns |= {f"share_{name}": row for name, row in zip(labels.category_names, shares, strict=True)}
    if len(ids) > 1:
        taken = {*columns, "item"}
        columns = {f"{name}_id" if name in taken else name: values for name, values in ids.items()} | columns
    return pd.DataFrame(columns, index=pd.Index(joined(ids), name="item"))


def label_use(labels: ItemCoderLabels, coders: Array) -> pd.DataFrame:
    return pd.DataFrame(_use(labels, labels.coders), index=coders, columns=labels.category_names)


def confusion(labels: ItemCoderLabels, coders: Array, a: object, b: object) -> pd.DataFrame:
    if a is None:
        counts = breakdown.confusion_counts(labels, None, None)
    elif not labels.has_coders:
        raise Refusal("coders_unknown")
    else:
        known = list(coders)
        counts = breakdown.confusion_counts(labels, _place(a, known, "coder"), _place(b, known, "coder"))
        if not counts.any():
            raise Refusal("coders_never_met", a=a, b=b)
    names = labels.answer_names
    return pd.DataFrame(counts, pd.Index(names, name=as_text(a) or "label"), pd.Index(names, name=as_text(b) or None))


def _pair_alphas(labels: ItemCoderLabels, coders: Array, is_chosen: Array) -> pd.DataFrame:
    """Return each pair's alpha on the chosen items, where it has one."""
    rows = np.flatnonzero(is_chosen[labels.items.codes])
    table = pairs(labels.select(rows, coders=Partition(labels.coders.codes[rows], labels.coders.size)), coders)
    return table.loc[table["n_items"] > 1, [*_PAIR, "n_items", "alpha"]].dropna()


def compare(
    labels: ItemCoderLabels,
    coders: Array,
    strata: Partition,
    names: Sequence[str],
    chosen: Sequence[object],
    confidence: float | None,
) -> pd.Series:
    """Make paired t tests of alpha in two `chosen` strata, of which None is all the data.

    The first is over all the pairs of coders who have an alpha in both. `anchored` is over one coder's pairs, as in
    Reidsma et al., and `independent` over pairs that share no coder. Both choose by the items shared, never by alpha.
    """
    if not labels.has_coders:
        raise Refusal("coders_unknown")
    whole = len(names)  # the place that stands for all the data
    places = [whole if name is None else _place(name, [*names, _ALL], "context") for name in chosen]
    if min(places) == whole:
        raise Refusal("all_against_all", known=names)
    one, other = (_pair_alphas(labels, coders, (strata.codes == place) | (place == whole)) for place in places)
    both = one.merge(other, on=_PAIR, suffixes=("_a", "_b"))
    if len(both) < 2:
        raise Refusal("too_few_coder_pairs", pairs=len(both))
    both["shared"] = np.minimum(both["n_items_a"], both["n_items_b"])
    both = both.sort_values(["shared", *_PAIR], ascending=[False, True, True])

    by_coder = both.melt("shared", _PAIR).groupby("value")["shared"].agg(["size", "sum"])
    anchor = by_coder.sort_values(["size", "sum"], ascending=False, kind="stable").index[0]
    anchored = both[(both[_PAIR] == anchor).any(axis=1)]
    independent = both.iloc[breakdown.disjoint_pairs(both["coder_a"].to_numpy(), both["coder_b"].to_numpy())]

    def test(some: pd.DataFrame) -> dict[str, float]:
        return breakdown.paired_test(some["alpha_a"].to_numpy(), some["alpha_b"].to_numpy(), confidence)

    shown = [*names, f"({_ALL})" if _ALL in names else _ALL]
    row: dict[str, object] = {"context_a": shown[places[0]], "context_b": shown[places[1]], **test(both)}
    for prefix, some in (("anchored", anchored), ("independent", independent)):
        row |= {f"{prefix}_{key}": value for key, value in test(some).items() if key in _TEST}
    row["anchored_coder"] = anchor
    row["independent_coders"] = "; ".join(f"{a} / {b}" for a, b in independent[_PAIR].to_numpy())
    return pd.Series(row)
