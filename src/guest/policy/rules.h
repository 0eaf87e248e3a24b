/* rules.h: enforces a policy's Python rules through a builtins table, a static check and an import
 * allowlist. The rules restrict what an exercise permits, and are a second line of defense. The
 * kernel is the security boundary. */
#pragma once

#include "guest/python/python.h"

#include "common/ipc/zygote_protocol.h"

/* Compiles the policy in `config`, which must stay valid until the process exits. The zygote calls
 * it once, before it forks. */
[[nodiscard]] bool pr_rules_init(const struct pr_zygote_config *config);

/* Returns true if the policy has at least one Python rule. */
bool pr_rules_are_enabled();

/* In a sandbox: installs the builtins table in `globals`, the submission's namespace, and restricts
 * open() to `working_directory`, which must stay valid until the process exits. */
[[nodiscard]] bool pr_rules_install_in_main_module(PyObject *globals,
                                                   const char *working_directory);
/* Installs the builtins table in `globals`, the namespace of another module of the submission. */
[[nodiscard]] bool pr_rules_install_builtins(PyObject *globals);

/* Lets the submission import the module `name`, which came with the job, under any policy. */
[[nodiscard]] bool pr_rules_allow_module(PyObject *name);

/* Returns true if the submission may use the keyword or attribute `name`, or import the module
 * `name` or its `member`, depending on `kind`. `member` may be null. */
bool pr_rules_is_allowed(enum pr_rule_kind kind, PyObject *name, PyObject *member);

/* Returns a borrowed reference to the entry `name` of the builtins table, or null if there is no
 * such entry or the policy has no rules. */
PyObject *pr_rules_get_builtin(PyObject *name);
/* Replaces the builtin `name` that the submission sees, unless the policy denies `name`. */
[[nodiscard]] bool pr_rules_replace_builtin(PyObject *name, PyObject *value);

/* Checks and compiles the bytes `source`, and returns a new code object. `defined_names` is a dict
 * of the names that the assignment has already defined; see static_check.h. */
PyObject *pr_rules_compile_source(PyObject *source, PyObject *file_name, PyObject *defined_names);
/* Like pr_rules_compile_source, but returns the AST that it would compile. Code that may run must
 * be compiled from this tree, which lacks the refused blocks, and never from `source`. */
PyObject *pr_rules_parse_source(PyObject *source, PyObject *file_name, PyObject *defined_names);

/* Checks and compiles one execution of a session, with the compiler `flags` and top-level await.
 * Returns a new tuple: the code of the statements, and the code of a final expression or None. */
PyObject *pr_rules_compile_execution(PyObject *source, PyObject *file_name, PyObject *defined_names,
                                     int flags);

/* If a rule caused `exception`, returns a new list of (rule, message, hint, line, column).
 * Otherwise returns null with no exception. */
PyObject *pr_rules_get_violations(PyObject *exception);
