import gtheory as gt
from tests.helpers import near, real


def test_two_systems_of_summeval():
    """Derived from the mean squares of the two systems' differences, in the data of Fabbri et al. (2021)."""
    study = gt.gstudy(real("summeval", criterion="coherence"), "system x doc x annotator", score="score")
    found, fixed = (study.compare(object="system", levels=["M17", "M5"], fixed=f) for f in ((), "annotator"))
    assert found.pairs.at[0, "difference"] == near(0.287, 5e-4)
    assert [found.pairs.at[0, "std_error"], fixed.pairs.at[0, "std_error"]] == near([0.32, 0.11], 5e-3)
    assert "not shown" in found.render() and "is shown" in fixed.render()
