"""The trace of Z'PZ for one effect, from seeded probes.

For a vector x of random signs on the effect's cells, x'Z'PZx has just that mean (Hutchinson 1989). The noise comes from
the entries off the diagonal, which mostly link two cells that meet one cell of another effect. A rough sparse matrix of
those links has a known trace, so its own noise can be seen, and as much of it as fits is taken out.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from gtheory.design.lattice import Array
from gtheory.models.iterative import TOLERANCE, Columns, System, dots, signs

FEW_CELLS = 8  # an effect with no more gets each cell as a probe, which is exact
_SMALL_CELL = 4  # an effect adds to a row's own noise where its cell has fewer rows; this affects only speed
_ENTRIES = 20_000_000  # in a batch of probes


@dataclass(frozen=True)
class Probes:
    system: System
    place: int

    @property
    def size(self) -> int:
        return int(self.system.structure.layout.sizes[self.place])

    def _values(self, numbers: range) -> Array:
        if self.size <= FEW_CELLS:
            return np.eye(self.size) * np.sqrt(self.size)
        return np.hstack([signs(np.random.default_rng([self.place, number]), self.size, 1) for number in numbers])

    def first(self) -> Columns:
        """Enough for a rough value."""
        return self.system.of_cells(self.place, self._values(range(1)))

    @cached_property
    def _links(self) -> list[tuple[sparse.csr_array, Array]]:
        """For each other effect, a matrix L such that LL' is like its part in Z'PZ, and the diagonal of that."""
        layout, ratios, found = self.system.structure.layout, self.system.ratios, []
        effects = layout.lattice.effects[:-1]
        own, counts = effects[self.place], [layout[effect].counts[layout[effect].codes] for effect in effects]
        for effect, ratio in zip(effects, ratios, strict=True):
            if ratio > 0 and not own <= effect:
                loads = zip(effects, ratios, counts, strict=True)
                noises = (r * (n if e == own or effect < e else n < _SMALL_CELL) for e, r, n in loads if e != effect)
                rows = 1 / sum(noises, np.ones(layout.rows))
                cells = layout[effect]
                rows *= np.sqrt(ratio / (1 + ratio * cells.sums(rows)))[cells.codes]
                link = sparse.csr_array((rows, (layout[own].codes, cells.codes)), (self.size, cells.size))
                found.append((link, link.power(2) @ np.ones(cells.size)))
        return found

    def _batch(self, numbers: range) -> Array:
        values = self._values(numbers)
        columns = self.system.of_cells(self.place, values)
        answers, _, forms = self.system.solve(columns, TOLERANCE)
        if self.size <= FEW_CELLS or len(numbers) < 2 or not self._links:
            return forms
        images = self.system.images(self.place, values, columns, answers)
        images -= (images * values).mean(axis=1, keepdims=True) * values  # leaves the part from off the diagonal
        rough = [link @ (link.T @ values) - diagonal[:, None] * values for link, diagonal in self._links]
        flat = np.array([own.ravel() for own in rough])
        flat /= (scale := np.sqrt(dots(flat.T, flat.T)) + 1e-300)[:, None]
        slopes = np.linalg.lstsq(flat @ flat.T, flat @ images.ravel(), rcond=1e-8)[0] / scale / (1 - 1 / len(numbers))
        return forms - slopes @ [dots(values, own) for own in rough]

    def forms(self, first: int, stop: int) -> Array:
        """Of the probes with these numbers, each of which has the trace as its mean."""
        if self.size <= FEW_CELLS:
            return self._batch(range(0)) if first == 0 else np.zeros(0)
        step = max(_ENTRIES // (self.system.structure.cells.size * len(self.system.ratios)), 2)
        return np.concatenate([self._batch(range(k, min(k + step, stop))) for k in range(first, stop, step)])
