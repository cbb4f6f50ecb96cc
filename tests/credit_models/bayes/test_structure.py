from itertools import product

import numpy as np
import pytest

from credit_models.bayes.structure import best_forest, best_tree


def every_forest(nodes):
    for parents in product(range(-1, nodes), repeat=nodes):
        ancestors = parents
        for _ in range(nodes):
            ancestors = [parents[node] if node >= 0 else -1 for node in ancestors]
        if max(ancestors) < 0:
            yield sorted((parent, child) for child, parent in enumerate(parents) if parent >= 0)


@pytest.mark.parametrize("seed", range(8))
def test_matches_exhaustive_search_on_uneven_and_negative_gains(seed):
    gains = np.random.default_rng(seed).normal(-5, 10, (5, 5))
    forests = sorted(every_forest(5), key=lambda edges: -sum(gains[edge] for edge in edges))
    assert best_forest(gains) == forests[0]
    assert best_tree(gains) == next(edges for edges in forests if len(edges) == 4)


def test_even_gains_put_the_root_at_the_earliest_column():
    gains = np.array([[0, 1, 5], [1, 0, 3], [5 + 1e-12, 3, 0]])
    assert best_tree(gains) == [(0, 2), (2, 1)]


@pytest.mark.parametrize("nodes", [0, 1])
def test_nothing_to_join(nodes):
    assert best_tree(np.zeros((nodes, nodes))) == []
