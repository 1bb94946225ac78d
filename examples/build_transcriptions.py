"""Build designs/data/transcriptions.csv, a synthetic table of raw transcriptions, and write it to standard output.

Each rate of the bundled synthetic table becomes 20 tokens, on which a team's two coders agree at that rate.
The consonants are named so that those which Bayerl & Paul (2007) call hard come out hard. The rest is arbitrary.
"""

import numpy as np

import gtheory as gt

TOKENS = 20  # of each consonant in each material
HARD_TO_EASY = "dh sh th zh z s r l ch jh ng v t d k g f p n w h m b y".split()  # noqa: SIM905
MARKS = ["_long", "_weak"]  # what a narrow transcription may add

rng = np.random.RandomState(1991)
rates = gt.load_example("shriberg_lof").astype({"agreement": float})
for facet, names in {"consonant": HARD_TO_EASY, "material": ["test", "speech"]}.items():
    lowest_first = rates.groupby(facet)["agreement"].mean().round(3).sort_values(kind="stable").index
    rates[facet] = rates[facet].map(dict(zip(lowest_first, names, strict=True)))

print("# Synthetic transcriptions, built to show the pattern in Bayerl & Paul (2007). Nobody transcribed anything.")
print("token,consonant,granularity,team,coder,material,symbol")
for number, ((consonant, material), cells) in enumerate(rates.groupby(["consonant", "material"])):
    others = [other for other in HARD_TO_EASY if other != consonant]
    for cell in cells.itertuples():
        slips = others if cell.granularity == "broad" else [consonant + mark for mark in MARKS]
        agrees = rng.permutation(TOKENS) < round(TOKENS * cell.agreement / 100)
        for token, is_agreed in enumerate(agrees, start=number * TOKENS + 1):
            symbols = [consonant, consonant if is_agreed else rng.choice(slips)]
            for seat, symbol in zip("ab", rng.permutation(symbols), strict=True):
                print(f"w{token:03d},{consonant},{cell.granularity},{cell.team},{cell.team}{seat},{material},{symbol}")
