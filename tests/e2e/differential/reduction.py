"""Shrinks a Program by deleting statements for as long as a disagreement remains."""

import ast
import re
from collections import Counter
from dataclasses import replace

SUBMISSION = "solution.py"
IDENTIFIER = re.compile(r"[A-Za-z_]\w*")
CALLED_BY_FRAMEWORK = re.compile(r"test|setup|teardown", re.IGNORECASE)


def list_statements(node):
    """Returns the statements under `node`, outermost first."""
    return [child for child in ast.walk(node) if isinstance(child, ast.stmt)]


def delete_statements(source, should_delete):
    """Returns `source` without the statements for which `should_delete` is true."""
    tree = ast.parse(source)
    for node in list(ast.walk(tree)):
        for block_name in ("body", "orelse", "finalbody"):
            block = getattr(node, block_name, None)
            if isinstance(block, list) and block:
                kept = [statement for statement in block if not should_delete(statement)]
                setattr(node, block_name, kept or ([] if node is tree else [ast.Pass()]))
    return ast.unparse(tree) + "\n"


def list_defined_names(statement):
    match statement:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return [statement.name]
        case ast.Import() | ast.ImportFrom():
            return [alias.asname or alias.name.partition(".")[0] for alias in statement.names]
        case ast.Assign(targets=[ast.Name(id=name)]):
            return [name]
    return []


def split_imports(source):
    """Returns `source` with one statement for each name that it imports from the submission."""
    return re.sub(
        r"^from solution import (.*)$",
        lambda match: "\n".join(f"from solution import {name}" for name in match[1].split(", ")),
        source,
        flags=re.MULTILINE,
    )


def delete_unused_definitions(files):
    """Returns `files` without the top-level definitions whose names occur nowhere else."""
    files = {path: split_imports(source) for path, source in files.items()}
    while True:
        # An import of a name is no use of it.
        all_text = re.sub("from solution import .*", "", "\n".join(files.values()))
        name_counts = Counter(IDENTIFIER.findall(all_text))

        def is_unused(statement, name_counts=name_counts):
            if statement.col_offset > 0 or not (names := list_defined_names(statement)):
                return False
            text = ast.unparse(statement)
            if isinstance(statement, ast.ClassDef) and statement.name.startswith("Test"):
                return "def test" not in text and "Mixin" not in text
            if text.startswith("from solution"):
                return names != ["*"] and name_counts[names[0]] <= 1
            own_counts = Counter(IDENTIFIER.findall(text))
            return not any(
                name_counts[name] > own_counts[name] or CALLED_BY_FRAMEWORK.match(name)
                for name in names
            )

        smaller_files = {path: delete_statements(text, is_unused) for path, text in files.items()}
        if smaller_files == files:
            return files
        files = smaller_files


class Reducer:
    """`is_reproduced` takes a Program. It is called at most `max_attempts` times."""

    def __init__(self, program, submission_index, is_reproduced, max_attempts):
        self.program, self.is_reproduced = program, is_reproduced
        self.remaining_attempts = max_attempts
        self.submission_index = submission_index
        self.files = {**program.files, SUBMISSION: program.submissions[submission_index]}

    def build_program(self, files, **changes):
        files = dict(files)
        submission = files.pop(SUBMISSION)
        # The oracle lists the tests with the first submission, which must be the right one.
        submissions = [self.program.submissions[0]] * (self.submission_index > 0) + [submission]
        return replace(self.program, files=files, submissions=submissions, **changes)

    def try_change(self, files, **changes):
        candidate = self.build_program(files, **changes)
        if self.remaining_attempts <= 0 or candidate == self.program:
            return False
        self.remaining_attempts -= 1
        if not self.is_reproduced(candidate):
            return False
        self.program, self.files = candidate, files
        return True

    def try_deletion(self, path, should_delete):
        files = {**self.files, path: delete_statements(self.files[path], should_delete)}
        return self.try_change(files)

    def delete_tests(self, kept_name):
        """Deletes the tests other than `kept_name`, in chunks that halve in size."""
        path = self.program.test_path
        names = [
            name for name in re.findall(r"def (test\w+)", self.files[path]) if name != kept_name
        ]
        pending_chunks = [names]
        while pending_chunks:
            chunk = pending_chunks.pop()
            is_deleted = self.try_deletion(
                path, lambda statement, chunk=chunk: getattr(statement, "name", "") in chunk
            )
            if not is_deleted and len(chunk) > 1:
                pending_chunks += [chunk[: len(chunk) // 2], chunk[len(chunk) // 2 :]]

    def delete_each_statement(self, path):
        index = 0
        while index < len(statements := list_statements(ast.parse(self.files[path]))):
            target = statements[index]
            position = (target.lineno, target.col_offset)
            is_deleted = not isinstance(target, ast.Pass) and self.try_deletion(
                path, lambda node, position=position: (node.lineno, node.col_offset) == position
            )
            if is_deleted:
                self.try_change(delete_unused_definitions(self.files))
            else:
                index += 1
            if self.remaining_attempts <= 0:
                return


def reduce_program(program, case, is_reproduced, max_attempts=100):
    """Returns a smaller Program whose last submission is that of `case`, which may be None."""
    reducer = Reducer(program, case.submission_index if case else 0, is_reproduced, max_attempts)
    reducer.delete_tests(case.function_name if case else "")
    reducer.try_change(reducer.files, reference=None)
    reducer.try_change(reducer.files, settings={})
    reducer.try_change(delete_unused_definitions(reducer.files))
    for path in list(reducer.files):
        reducer.delete_each_statement(path)
    return reducer.build_program(reducer.files)
