import numpy as np
import pytest

from tests import hough_cases, naive
from tracker.detection import gate, hough
from tracker.detection.patterns import PatternSet


@pytest.mark.parametrize("seed", range(36))
def test_accumulator_and_peaks_equal_the_oracle(seed):
    image, patterns, query = hough_cases.case(seed)
    bank = hough.bank_of(patterns)
    passed = gate.gate(image, patterns.shape[1], bank.histograms, query.wanted, query.gate_percent)
    votes = hough.accumulate(image, bank.pixels, bank.weights, passed, query.stride)
    expected = naive.accumulator(image, patterns, query)
    np.testing.assert_array_equal(votes, expected)
    assert hough.search(image, *bank, *query).tolist() == naive.peaks(expected, query)


def test_the_shared_cases_hold_both_gated_and_open_positions():
    accumulators = [naive.accumulator(*hough_cases.case(seed)) for seed in hough_cases.SEEDS]
    assert sum(0 < (votes == naive.NO_VOTES).mean() < 1 for votes in accumulators) >= 2


def test_every_pattern_scores_one_on_itself_and_zero_on_blank():
    bank = PatternSet.generated().bank
    for index, pattern in enumerate(bank.pixels):
        image = np.full((50, 61), 255, np.uint8)
        query = hough.Query(1 << index, gate.OPEN_PERCENT, 1, 1)
        assert hough.unpack(hough.search(image, *bank, *query)[0])[0] == pytest.approx(0, abs=1e-3)
        image[7:23, 45:] = pattern
        assert hough.unpack(hough.search(image, *bank, *query)[0]) == (1, index, 45, 7)


def test_blank_windows_get_no_votes():
    bank = PatternSet.generated().bank
    blank = np.full((64, 64), 255, np.uint8)
    assert not gate.gate(blank, 16, bank.histograms, -1, gate.LIMIT_PERCENT).any()


def test_patterns_of_an_unsupported_size_are_refused():
    with pytest.raises(ValueError, match="multiples of 16"):
        hough.bank_of(np.zeros((1, 20, 20), np.uint8))
