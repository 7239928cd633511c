import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tracker import InputError
from tracker.detection import hough
from tracker.detection.patterns import CAPACITY, PatternSet


def stripe(row):
    shades = np.full((16, 16), 255, np.float32)
    shades[row : row + 2] = 0
    return shades


def full_set():
    patterns = PatternSet.generated()
    while len(patterns.patterns) < CAPACITY:
        patterns.add(stripe(0), "filler", bright=False)
    for index, pattern in enumerate(patterns.patterns):
        pattern.uses = 10 * index
    return patterns


def test_the_bright_and_half_covered_seeds_are_protected():
    protected = {each.name for each in PatternSet.generated().patterns if each.protected}
    assert protected == {"round", "half-covered", "bright"}


def test_a_newcomer_enters_mid_rank_in_place_of_the_least_used_unprotected():
    patterns = full_set()
    assert patterns.add(stripe(4), "new", bright=False).uses == 80
    assert [each.id for each in patterns.patterns] == [0, 1, 2, *range(4, 17)]


def test_a_match_is_blended_at_95_percent():
    patterns = PatternSet.generated()
    index = patterns.add(stripe(4), "new", bright=False).id
    for _ in range(60):
        patterns.learn(index, 0.95 * stripe(4))
    blended = patterns.to_dict()["patterns"][index]["pixels"]
    kept = 0.95**60
    np.testing.assert_allclose(blended, (kept + (1 - kept) * 0.95) * stripe(4), atol=0.01)


def test_a_protected_pattern_stays_as_it_is_and_a_stranger_is_added():
    patterns = PatternSet.generated()
    before = patterns.to_dict()["patterns"]
    patterns.learn(0, stripe(4))
    patterns.learn(0, stripe(4))
    *old, new = patterns.to_dict()["patterns"]
    assert old == before
    assert (new["name"], new["pixels"]) == ("learned", stripe(4).tolist())


def test_a_fully_protected_set_takes_no_more():
    patterns = full_set()
    for pattern in patterns.patterns:
        patterns.protect(pattern.id)
    patterns.learn(0, stripe(9))
    with pytest.raises(InputError, match="protected"):
        patterns.add(stripe(9), "new", bright=False)
    assert [each.id for each in patterns.patterns] == [*range(CAPACITY)]


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 30)), min_size=20, max_size=60))
def test_any_history_keeps_the_rules_and_saves_whole(history):
    patterns = PatternSet.generated()
    for action, number in history:
        index = number % len(patterns.patterns)
        chosen, protected = patterns.patterns[index], [p for p in patterns.patterns if p.protected]
        if action == 0 and len(protected) < CAPACITY:
            patterns.add(stripe(number % 14), "new", bright=number % 2 == 0)
        elif action == 1:
            patterns.learn(index, stripe(number % 14))
        elif action == 2:
            patterns.protect(chosen.id)
        elif not chosen.protected:
            patterns.remove(chosen.id)
        assert len(patterns.patterns) <= CAPACITY
        assert all(pattern in patterns.patterns for pattern in protected)
    loaded = PatternSet.from_dict(json.loads(json.dumps(patterns.to_dict())))
    assert loaded.to_dict() == patterns.to_dict()
    for ours, theirs, fresh in zip(
        patterns.bank, loaded.bank, hough.bank_of(loaded.bank.pixels), strict=True
    ):
        assert (ours == theirs).all()
        assert (ours == fresh).all()


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda stored: stored.update(version=2), "version 2"),
        (lambda stored: stored.pop("format"), "not a pattern set"),
        (lambda stored: stored.update(patterns=[]), "1 to 16"),
        (lambda stored: stored.update(next_id=0), "next_id"),
        (lambda stored: stored["patterns"][0].pop("uses"), "missing required field `uses`"),
        (lambda stored: stored["patterns"][0].update(bright="no"), "bright"),
        (lambda stored: stored["patterns"][0].update(pixels=[[1, 2]]), "16 rows"),
        (lambda stored: stored["patterns"][0]["pixels"][0].__setitem__(0, np.nan), "0 to 255"),
    ],
)
def test_a_damaged_set_is_refused(spoil, words):
    stored = PatternSet.generated().to_dict()
    spoil(stored)
    with pytest.raises(InputError, match=words):
        PatternSet.from_dict(stored)
