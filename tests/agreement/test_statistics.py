from collections import Counter
from math import nan

import krippendorff
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from corrections.agreement.statistics import (
    compute_krippendorff_alpha,
    compute_weighted_share,
    compute_wilson_interval,
)


# Newcombe (1998), "Two-sided confidence intervals for the single proportion: comparison of seven
# methods", Statistics in Medicine 17, 857-872: the worked examples for method 3.
@pytest.mark.parametrize(
    ("right", "size", "published"),
    [
        (81, 263, (0.2553, 0.3662)),
        (15, 148, (0.0624, 0.1605)),
        (0, 20, (0.0, 0.1611)),
        (1, 29, (0.0061, 0.1718)),
    ],
)
def test_wilson_matches_the_published_table(right, size, published):
    assert compute_wilson_interval(right / size, size) == pytest.approx(published, abs=5e-5)


@given(st.lists(st.tuples(st.floats(0, 1e6), st.integers(0, 500), st.integers(0, 500)), max_size=4))
def test_any_weights_give_a_share_inside_its_interval(groups):
    found = compute_weighted_share(
        [(weight, right, right + wrong) for weight, right, wrong in groups]
    )
    size = sum(right + wrong for weight, right, wrong in groups if weight)
    assert (found is None) == (size == 0)
    if found:
        low, high = compute_wilson_interval(*found)
        assert 0 <= low <= found.share <= high <= 1
        assert 0.999 < found.effective_size < size + 0.001


@given(st.lists(st.lists(st.sampled_from([0, 1, nan]), min_size=5, max_size=5), max_size=30))
def test_alpha_matches_the_krippendorff_package(parts):
    splits = [(part.count(1), part.count(0)) for part in parts]
    ours = compute_krippendorff_alpha(Counter(split for split in splits if sum(split) > 1))
    assume(ours is not None)
    by_person = [list(verdicts) for verdicts in zip(*parts, strict=True)]
    assert ours == pytest.approx(krippendorff.alpha(by_person, level_of_measurement="nominal"))


def test_alpha_needs_both_verdicts():
    assert compute_krippendorff_alpha({}) is compute_krippendorff_alpha({(2, 0): 40}) is None
    assert compute_krippendorff_alpha({(2, 0): 40, (0, 3): 1}) == 1
