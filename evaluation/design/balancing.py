"""Balancing arrangements over questions and over evaluators at once."""

import numpy as np

from evaluation.statistics.grouping import shuffled_groups

FREE = -1


def balanced_colours(rows: np.ndarray, columns: np.ndarray, colours: int, rng: np.random.Generator) -> np.ndarray:
    """Colour the cells (rows[i], columns[i]) so that each row and each column uses all colours equally, within one.

    This is an equitable edge colouring of a bipartite graph, which always exists (de Werra). Rows and columns are
    cut at random into bundles of `colours` cells, and the cells of a bundle get different colours by König's
    alternating paths. Unlike a Latin square, the result has no pattern for an evaluator to learn.
    """
    row_bundles = _bundles(rows, colours, rng)
    column_bundles = _bundles(columns, colours, rng) + row_bundles.max() + 1
    ends = list(zip(row_bundles.tolist(), column_bundles.tolist(), strict=True))
    cell_with = [[FREE] * colours for _ in range(column_bundles.max() + 1)]
    colour_of = [FREE] * len(ends)

    def swap_along_path(bundle: int, taken: int, spare: int) -> None:
        while True:
            held = cell_with[bundle]
            cell = held[taken]
            held[taken], held[spare] = held[spare], held[taken]
            if cell == FREE:
                return
            colour_of[cell] = spare
            bundle, taken, spare = sum(ends[cell]) - bundle, spare, taken

    for cell, luck in zip(rng.permutation(len(ends)).tolist(), rng.random(len(ends)).tolist(), strict=True):
        row, column = ends[cell]
        unused = [colour for colour in range(colours) if cell_with[row][colour] == FREE]
        colour = unused[int(luck * len(unused))]
        if cell_with[column][colour] != FREE:
            swap_along_path(column, colour, cell_with[column].index(FREE))
        cell_with[row][colour] = cell_with[column][colour] = cell
        colour_of[cell] = colour
    return rng.permutation(colours)[colour_of]


def _bundles(groups: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    order, place_in_group = shuffled_groups(groups, rng)
    bundles = np.empty(len(groups), dtype=np.int64)
    bundles[order] = np.cumsum(place_in_group % size == 0) - 1
    return bundles
