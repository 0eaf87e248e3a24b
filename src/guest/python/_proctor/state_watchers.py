"""Replicates the state whose changes cannot be intercepted, by comparing it before each request."""

from __future__ import annotations

import sys
from types import ModuleType

import _proctor_native as native
from _proctor import sandbox_state, state_sync
from _proctor.remote_module import get_target

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from _proctor.suite import Suite


class GeneratorWatcher:
    """Replicates the global random number generator of `module_name` once a test has seeded it.

    The test's later draws are sent too, but the submission's draws never affect the test's.
    """

    def __init__(self, module_name: str) -> None:
        self.module_name = module_name
        self.sent_state: object = None

    def send_state(self) -> None:
        self.sent_state = sandbox_state.get_random_state(self.module_name)
        function = sandbox_state.seed_generator
        uses_generator = native.call_in_sandbox(function, self.module_name, self.sent_state)
        if uses_generator is True:
            state_sync.watchers[self.module_name] = self.send_changes

    def send_changes(self) -> None:
        previous, self.sent_state = (
            self.sent_state,
            sandbox_state.get_random_state(self.module_name),
        )
        if previous != self.sent_state:
            function = sandbox_state.advance_generator
            native.call_in_sandbox(function, self.module_name, previous, self.sent_state)


generator_watchers = {name: GeneratorWatcher(name) for name in state_sync.RANDOM_MODULES}


class SearchPathWatcher:
    def __init__(self) -> None:
        self.sent_path = list(sys.path)

    def send_changes(self) -> None:
        if sys.path == self.sent_path:
            return
        previous, self.sent_path = self.sent_path, list(sys.path)
        changes = compare_search_paths(previous, self.sent_path)
        native.call_in_sandbox(sandbox_state.update_search_path, *changes)


def compare_search_paths(previous: list[str], current: list[str]) -> tuple[tuple[str, ...], ...]:
    """Return the entries that `current` prepends to, appends to and removes from `previous`."""
    first_kept = next((index for index, entry in enumerate(current) if entry in previous), 0)
    return (
        tuple(current[:first_kept]),
        tuple(entry for entry in current[first_kept:] if entry not in previous),
        tuple(entry for entry in previous if entry not in current),
    )


class ModulesWatcher:
    """Replicates the entries of sys.modules that the tests of `suite` name, replace or remove."""

    def __init__(self, suite: Suite) -> None:
        literals = {text for unit in suite.units.values() for text in unit.string_literals}
        self.names = sorted(
            name
            for name in literals - {suite.module_name, "__main__", *suite.units}
            if name.replace(".", "_").isidentifier()
        )
        self.sent_entries = self.list_entries()

    def list_entries(self) -> list[Any]:
        return [sys.modules.get(name, self) for name in self.names]

    def send_changes(self) -> None:
        previous_entries, self.sent_entries = self.sent_entries, self.list_entries()
        for name, previous, entry in zip(
            self.names, previous_entries, self.sent_entries, strict=True
        ):
            if entry is previous:
                continue
            is_module = type(entry) is ModuleType
            if entry is self or (is_module and entry.__spec__ is not None):
                if previous is not self:
                    native.call_in_sandbox(sandbox_state.restore_module, name)
            elif is_module:
                items = tuple(item for item in vars(entry).items() if not item[0].startswith("__"))
                native.call_in_sandbox(sandbox_state.replace_module, name, None, items)
            else:
                native.call_in_sandbox(sandbox_state.replace_module, name, get_target(entry), None)


class DecimalWatcher:
    def __init__(self) -> None:
        import decimal

        self.get_context = decimal.getcontext
        self.context = self.get_context()
        # The index and last sent fields of each context, by id(). Holding it keeps the id unique.
        self.sent = {id(self.context): (0, sandbox_state.get_decimal_fields(), self.context)}

    def send_changes(self) -> None:
        previous_context, self.context = self.context, self.get_context()
        fields = sandbox_state.get_decimal_fields()
        new_entry = len(self.sent), self.sent[id(previous_context)][1], self.context
        index, previous_fields, _ = self.sent.get(id(self.context), new_entry)
        self.sent[id(self.context)] = index, fields, self.context
        if self.context is not previous_context or fields != previous_fields:
            function = sandbox_state.update_decimal_context
            native.call_in_sandbox(function, index, previous_fields, fields)


def add_watchers(suite: Suite) -> None:
    """Watch each kind of state that the source of `suite` mentions."""
    if suite.contains_substring(*state_sync.SEARCH_PATH_WORDS):
        state_sync.watchers["path"] = SearchPathWatcher().send_changes
    if suite.contains_substring(*state_sync.MODULES_WORDS):
        state_sync.watchers["modules"] = ModulesWatcher(suite).send_changes
    if suite.contains_substring(*state_sync.DECIMAL_WORDS):
        state_sync.watchers["decimal"] = DecimalWatcher().send_changes
    native.defer_call(state_sync.send_pending_updates)
