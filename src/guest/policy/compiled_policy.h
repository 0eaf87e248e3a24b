/* compiled_policy.h: the lookup tables that the zygote builds from a policy's rule lists. Every
 * name parameter must be an exact str, because a subclass could override hashing and equality. */
#pragma once

#include "guest/python/python.h"

#include "common/ipc/zygote_protocol.h"

/* Builds the tables. `config` must stay valid until the process exits. */
[[nodiscard]] bool pr_compiled_policy_init(const struct pr_zygote_config *config);

const char *pr_compiled_policy_get_name();

/* Returns true if the policy has at least one Python rule. Otherwise there are no tables, and the
 * lookup functions below must not be called. */
bool pr_compiled_policy_has_rules();

/* Returns the decision for `name` in the rule `kind`, or else the decision for "*", or else false.
 */
bool pr_compiled_policy_allows_name(enum pr_rule_kind kind, PyObject *name);

/* Returns true if the import rule allows the dotted name `module`. The longest listed prefix
 * decides, so the entry for a package covers its submodules. */
bool pr_compiled_policy_allows_module(PyObject *module);

/* Returns true if the builtin `name` exists in this Python, but not for the submission. */
bool pr_compiled_policy_denies_builtin(PyObject *name);

/* Returns a new list of the denied builtins and of the explicitly denied attributes. */
PyObject *pr_compiled_policy_list_denied_names();

/* Returns a borrowed dict whose keys are the allowed attributes of `module`, or null if the
 * policy's `views` do not restrict `module`. */
PyObject *pr_compiled_policy_get_module_attributes(PyObject *module);

/* Registers `module` as one that came with the job. Unlike an entry of the import rule, it does not
 * cover the submodules of a library with the same name. */
[[nodiscard]] bool pr_compiled_policy_add_job_module(PyObject *module);
bool pr_compiled_policy_is_job_module(PyObject *module);
