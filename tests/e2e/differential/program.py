"""The input of one comparison: an assignment and its submissions."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Program:
    style: str  # "unittest", "pytest" or "plain"
    test_path: str
    files: dict  # the source of the test file and of any conftest.py, by path
    submissions: list  # the right one first
    reference: str | None = None  # the assignment's reference solution
    settings: dict = field(default_factory=dict)  # the content of assignment.yaml
    may_need_review: bool = False  # true if it has an idiom that sealing does not reproduce
    # By the name of a test function: its idioms, and for each submission a hash of the function and
    # of the definitions that it uses. Cases with equal hashes are counted once.
    idioms: dict = field(default_factory=dict)
    case_hashes: dict = field(default_factory=dict)
