"""Compares the programs of many seeds, counts the cases, and formats a failure's reproduction."""

import json
import os
from collections import Counter

from differential.comparison import SILENT_DIFFERENCE, UNNECESSARY_REVIEW, compare_program
from differential.generator import generate_program
from differential.idioms import REVIEWED_IDIOMS
from differential.reduction import reduce_program


def get_first_seed(default):
    return int(os.environ.get("PROCTOR_SEED", default))


class Campaign:
    def __init__(self, proctor, oracle, test_count, submission_count):
        self.proctor, self.oracle = proctor, oracle
        self.test_count, self.submission_count = test_count, submission_count
        self.case_hashes = set()
        self.counts = Counter()  # of distinct cases, by label
        self.reviews_by_idiom = Counter()  # of the right submissions
        self.failures = []  # (seed, program, disagreement)

    def run_seed(self, seed, **overrides):
        program = generate_program(
            seed, self.oracle, self.test_count, self.submission_count, **overrides
        )
        comparison = compare_program(self.proctor, self.oracle, program)
        self.counts["files"] += 1
        for case in comparison.cases:
            self.count_case(program, case)
        for disagreement in comparison.disagreements:
            self.counts[disagreement.kind] += 1
            self.failures.append((seed, program, disagreement))

    def count_case(self, program, case):
        case_hash = program.case_hashes[case.function_name][case.submission_index]
        key = (case_hash, case.test_id.partition("[")[2])
        if key in self.case_hashes:
            return
        self.case_hashes.add(key)
        self.counts["cases"] += 1
        self.counts["cross-checked" if "cross_check" in case.result else "exact"] += 1
        self.counts["native passes" if case.passes_natively else "native failures"] += 1
        if case.submission_index > 0:
            self.counts["wrong submissions' reviews"] += case.needs_review
            return
        self.counts["right submissions' cases"] += 1
        self.counts["right submissions' native failures"] += not case.passes_natively
        if case.needs_review:
            self.counts["right submissions' reviews"] += 1
            idioms = program.idioms[case.function_name]
            causes = [idiom for idiom in idioms if idiom in REVIEWED_IDIOMS] or idioms
            self.reviews_by_idiom.update({idiom.name for idiom in causes})

    def format_summary(self):
        counts = {SILENT_DIFFERENCE: 0, UNNECESSARY_REVIEW: 0, **self.counts}
        lines = [f"{count:8} {label}" for label, count in sorted(counts.items())]
        lines.append(f"reviews by idiom: {dict(self.reviews_by_idiom)}")
        first_failures = {(seed, item.kind): item for seed, _, item in reversed(self.failures)}
        for (seed, kind), disagreement in sorted(first_failures.items()):
            lines.append(f"seed {seed}: {kind}: {disagreement.description[:400]}")
        return "\n".join(lines)

    def format_reproduction(self, seed, program, disagreement):
        descriptions = [disagreement.description]

        def is_same_disagreement(other):
            if other.kind != disagreement.kind:
                return False
            if not (case := disagreement.case):
                # Deleting the last test gives an unrelated error.
                return "test_" in other.description or "test_" not in descriptions[0]
            return (
                other.case.function_name == case.function_name
                and other.case.passes_natively == case.passes_natively
                and bool(other.case.submission_index) == bool(case.submission_index)
            )

        def is_reproduced(candidate):
            found = compare_program(self.proctor, self.oracle, candidate).disagreements
            matches = [other.description for other in found if is_same_disagreement(other)]
            descriptions.extend(matches[:1])
            return bool(matches)

        reduced = reduce_program(program, disagreement.case, is_reproduced)
        files = {**reduced.files, "the submission": reduced.submissions[-1]}
        if reduced.settings:
            files["assignment.yaml"] = json.dumps(reduced.settings) + "\n"
        if reduced.reference:
            files["solutions/pass/solution.py"] = "# the seed's right submission\n"
        listing = "".join(f"--- {path}\n{source}" for path, source in files.items())
        return f"PROCTOR_SEED={seed}: {disagreement.kind}: {descriptions[-1]}\n{listing}"

    def assert_agreement(self):
        """Raises AssertionError with a reproduction of the most serious disagreement, if any."""
        if self.failures:
            failure = min(self.failures, key=lambda item: item[2].kind != SILENT_DIFFERENCE)
            raise AssertionError(f"{self.format_reproduction(*failure)}\n{self.format_summary()}")
