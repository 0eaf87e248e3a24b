"""100,000 distinct generated (test, submission) cases show no silent difference from CPython.

This is the long run of tests/e2e/test_differential.py. PROCTOR_SEED selects other seeds.
"""

import itertools

from differential.campaign import Campaign, get_first_seed
from differential.oracle import Oracle

CASE_COUNT = 100_000


def test_many_generated_tests_agree_with_native_frameworks(proctor, capsys):
    with Oracle() as oracle:
        campaign = Campaign(proctor, oracle, test_count=100, submission_count=20)
        for seed in itertools.count(get_first_seed(1_000_000)):
            campaign.run_seed(seed)
            # A rejected assignment adds no case, so only the second condition bounds the loop.
            if (
                campaign.counts["cases"] >= CASE_COUNT
                or len(campaign.failures) >= CASE_COUNT // 100
            ):
                break
        with capsys.disabled():
            print(f"\n{campaign.format_summary()}")
        campaign.assert_agreement()
