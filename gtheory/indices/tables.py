"""The tables of an agreement analysis, with the names of coders, labels and items."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition
from gtheory.errors import DataError
from gtheory.indices import breakdown
from gtheory.indices.coding import Annotations
from gtheory.indices.coefficients import Coefficients
from gtheory.indices.items import item_votes
from gtheory.indices.pairs import confusion_counts, pair_agreement, paired_test
from gtheory.indices.ratings import Ratings
from gtheory.io.table import as_text
from gtheory.notes import Note
from gtheory.wording import join, quote, quoted, suggestion

MOST_SHARE_COLUMNS = 50
_MOST_MERGES = 50


def _answer_names(ratings: Ratings) -> Array:
    return np.array([as_text(point) for point in ratings.points], dtype=object)


def _category_names(ratings: Ratings) -> Array:
    return np.array(ratings.response.categories, dtype=object) if ratings.is_set else _answer_names(ratings)


def _coder_names(found: Annotations) -> Array:
    return found.rows.levels[found.coder].astype(str).astype(object)


def has_categories(ratings: Ratings) -> bool:
    return bool(ratings.response.categories) or len(ratings.points) <= breakdown.MOST_ORDERED_POINTS


def _place(name: object, known: Sequence[str], what: str) -> int:
    text = " / ".join(map(as_text, name)) if isinstance(name, tuple | list) else as_text(name)
    if text not in known:
        raise DataError(f"There is no {what} {quote(text)}.{suggestion(text, known)} There are {quoted(known)}.")
    return known.index(text)


def coefficients(ratings: Ratings, majority: float, confidence: float | None) -> pd.DataFrame:
    engine = Coefficients(ratings)
    rows = {
        name: np.concatenate([estimate.value, estimate.std_error, *engine.limits(estimate, confidence)])
        for name, estimate in engine.all(majority).items()
    }
    return pd.DataFrame.from_dict(rows, orient="index", columns=["estimate", "std_error", "low", "high"]).rename_axis(
        "coefficient"
    )


def coefficient_notes(ratings: Ratings, table: pd.DataFrame) -> list[Note]:
    estimates, notes = table["estimate"], []
    if undefined := list(estimates.index[estimates.isna()]):
        reason = (
            "no item has labels from two coders"
            if "pairwise" in undefined
            else "the labels that can be compared are all the same, so chance alone would give full agreement"
        )
        notes.append(Note("undefined_coefficient", f"Undefined: {join(undefined)}, since {reason}.", warning=True))
    if flat := list(table.index[estimates.notna() & table["std_error"].isna()]):
        reason = (
            "only one item has labels from two coders"
            if "pairwise" in flat
            else "the value would be the same for any sample of these items, as when a coder always gives one label"
        )
        notes.append(Note("no_interval", f"No standard error or interval for {join(flat)}, since {reason}."))
    commonest = np.bincount(ratings.answers).max() / len(ratings.answers)
    if estimates["pairwise"] >= 0.7 and estimates["alpha"] < 0.5 and commonest > 0.7:
        message = (
            f"Agreement is high ({estimates['pairwise']:.0%}) but kappa and alpha are low, "
            "because the items hardly differ: one "
            f"label makes up {commonest:.0%} of all, so chance alone gives high agreement. The "
            "coders agree little on the rare labels."
        )
        notes.append(Note("prevalence", message))
    if ratings.is_set:
        notes.append(
            Note(
                "label_sets",
                "Alpha gives credit for partly matching sets; the other indices count only identical sets as agreeing.",
            )
        )
    elif not has_categories(ratings):
        notes.append(
            Note(
                "many_values",
                f"With {len(ratings.points):,} distinct scores, exact agreement, Brennan-Prediger and "
                "Gwet's AC mean little; read alpha and the ICCs.",
            )
        )
    return notes


def _by_stratum(ratings: Ratings, strata: Partition, majority: float, confidence: float | None) -> pd.DataFrame:
    engine = Coefficients(ratings, strata)
    found = engine.all(majority)
    table = pd.DataFrame(
        {"n_items": engine.n_pairable.astype(int)} | {name: estimate.value for name, estimate in found.items()}
    )
    table["alpha_low"], table["alpha_high"] = engine.limits(found["alpha"], confidence)
    return table


def groups(found: Annotations, by: Sequence[str], majority: float, confidence: float | None) -> pd.DataFrame:
    """Where `by` holds the label column, each category's own agreement within each context."""
    strata, values = found.contexts
    if len(by) == len(found.by):
        table = _by_stratum(found.ratings, strata, majority, confidence)
    else:
        table = pd.DataFrame(breakdown.category_agreement(found.ratings, strata))
        stratum, category = table.pop("stratum").to_numpy(), table.pop("category").to_numpy()
        values = {
            name: values[name][stratum] if name in values else _category_names(found.ratings)[category] for name in by
        }
    if taken := [name for name in by if name in table]:
        raise DataError(f"The column {quoted(taken)} in `by` has the name of an agreement index. Rename it.")
    return pd.concat([pd.DataFrame(values, index=table.index), table], axis=1)


def self_agreement(found: Annotations, majority: float, confidence: float | None) -> pd.DataFrame:
    if found.occasion is None:
        return pd.DataFrame(columns=["n_items", "pairwise", "cohen_kappa", "alpha"]).rename_axis("coder")
    table = _by_stratum(*found.repeats(), majority, confidence).set_axis(pd.Index(_coder_names(found), name="coder"))
    return table[table["n_items"] > 0]


def pairs(found: Annotations) -> pd.DataFrame:
    columns, names = pair_agreement(found.ratings), _coder_names(found)
    return pd.DataFrame(columns | {key: names[columns[key]] for key in ("coder_a", "coder_b")})


def coders(found: Annotations, alpha: float) -> pd.DataFrame:
    table = pd.DataFrame(breakdown.coder_agreement(found.ratings), index=pd.Index(_coder_names(found), name="coder"))
    return table.assign(change=table["alpha_without"] - alpha)


def categories(ratings: Ratings) -> pd.DataFrame:
    if not has_categories(ratings):
        return pd.DataFrame(columns=["n_labels", "share", "pairwise", "kappa", "alpha", "alpha_without"]).rename_axis(
            "category"
        )
    table = pd.DataFrame(breakdown.category_agreement(ratings, Partition.whole(ratings.items.size))).drop(
        columns="stratum"
    )
    codes = table.pop("category").to_numpy()
    if ratings.is_set:
        table["alpha_without"] = breakdown.dropped_set_alphas(ratings)[codes]
    else:
        table["alpha_without"] = breakdown.alpha_without(ratings, ratings.answers, len(ratings.points))[codes]
    return table.set_axis(pd.Index(_category_names(ratings)[codes], name="category"))


def merges(ratings: Ratings, alpha: float) -> pd.DataFrame:
    first, second, alphas = breakdown.merged_set_alphas(ratings) if ratings.is_set else breakdown.merged_alphas(ratings)
    best = np.argsort(-alphas, kind="stable")[: min(_MOST_MERGES, int(np.isfinite(alphas).sum()))]
    names = _category_names(ratings) if len(best) else np.zeros(0, dtype=object)
    return pd.DataFrame(
        {
            "label_a": names[first[best]],
            "label_b": names[second[best]],
            "alpha": alphas[best],
            "change": alphas[best] - alpha,
        }
    )


def _item_index(found: Annotations) -> pd.Index:
    names = [found.rows.names(column, found.ratings.items.member) for column in found.unit]
    return pd.Index([" / ".join(parts) for parts in zip(*names, strict=True)], name="item")


def votes(found: Annotations) -> pd.DataFrame:
    ratings = found.ratings
    tallies, owner = ratings.tallies, ratings.tallies.within(ratings.items)
    columns = {
        "label": _answer_names(ratings)[ratings.answers[tallies.member]],
        "votes": tallies.counts.astype(int),
        "share": tallies.counts / ratings.items.counts[owner],
    }
    return pd.DataFrame(columns, index=_item_index(found)[owner])


def items(found: Annotations) -> pd.DataFrame:
    ratings, columns = found.ratings, item_votes(found.ratings)
    columns["label"] = _answer_names(ratings)[columns["label"]]
    if has_categories(ratings) and len(names := _category_names(ratings)) <= MOST_SHARE_COLUMNS:
        rows, codes = ratings.entries
        counts = np.bincount(
            codes * ratings.items.size + ratings.items.codes[rows], minlength=len(names) * ratings.items.size
        )
        columns |= {
            f"share_{name}": row / ratings.items.counts
            for name, row in zip(names, counts.reshape(len(names), -1), strict=True)
        }
    if len(found.unit) > 1:
        ids = {
            f"{name}_id" if name in (*columns, "item") else name: found.rows.names(name, ratings.items.member)
            for name in found.unit
        }
        columns = ids | columns
    return pd.DataFrame(columns, index=_item_index(found))


def confusion(found: Annotations, a: object, b: object) -> pd.DataFrame:
    if (a is None) != (b is None):
        raise DataError("Name two coders, or none for all pairs together.")
    known = list(_coder_names(found))
    first, second = (None if name is None else _place(name, known, "coder") for name in (a, b))
    counts, names = confusion_counts(found.ratings, first, second), _answer_names(found.ratings)
    if first is not None and not counts.any():
        raise DataError(f"{quote(a)} and {quote(b)} have no item in common.")
    return pd.DataFrame(
        counts, index=pd.Index(names, name=as_text(a) or "label"), columns=pd.Index(names, name=as_text(b) or None)
    )


def label_use(found: Annotations) -> pd.DataFrame:
    ratings = found.ratings
    rows, codes = ratings.entries
    names = _category_names(ratings)
    counts = np.bincount(ratings.coders.codes[rows] * len(names) + codes, minlength=ratings.coders.size * len(names))
    return pd.DataFrame(counts.reshape(-1, len(names)), index=_coder_names(found), columns=names)


def context_names(found: Annotations) -> list[str]:
    return [" / ".join(parts) for parts in zip(*found.contexts[1].values(), strict=True)]


def compare(found: Annotations, a: object, b: object, confidence: float | None) -> dict[str, object]:
    """A paired t test of alpha in two contexts, over the pairs of coders who have an alpha in both."""
    if not found.by:
        raise DataError("There are no contexts to compare. Name the column that gives them in `by`.")
    known, ratings = context_names(found), found.ratings
    places, alphas = [_place(name, known, "context") for name in (a, b)], []
    for place in places:
        rows = np.flatnonzero(found.contexts[0].codes[ratings.items.codes] == place)
        table = pd.DataFrame(
            pair_agreement(ratings.select(rows, coders=Partition(ratings.coders.codes[rows], ratings.coders.size)))
        )
        alphas.append(table[table["n_items"] > 1].set_index(["coder_a", "coder_b"])["alpha"])
    both = pd.concat(alphas, axis=1, join="inner").dropna().to_numpy()
    if len(both) < 2:
        raise DataError(
            f"A paired test needs two pairs of coders with an alpha in both contexts, and there is {len(both)}."
        )
    means = {"alpha_a": float(both[:, 0].mean()), "alpha_b": float(both[:, 1].mean())}
    return {
        "context_a": known[places[0]],
        "context_b": known[places[1]],
        **means,
        **paired_test(both[:, 0] - both[:, 1], confidence),
    }
