# Only the guest gets Python's include path, and only the host gets GLib's. The rule for
# modules.stamp enforces the order of the layers within each side.
AM_CPPFLAGS = -I$(srcdir)/src -D_GNU_SOURCE $(SECCOMP_CFLAGS)
AM_CFLAGS = -std=gnu23 -Wall -Wextra -Wshadow -Wmissing-prototypes -Wformat=2 \
    -Wno-format-nonliteral -fstack-protector-strong $(WERROR)
AM_LDFLAGS = -Wl,-z,relro,-z,now

from_bindir = $(shell realpath -m --relative-to='$(bindir)' '$(1)')
host_cppflags = $(AM_CPPFLAGS) $(HOST_CFLAGS) $(GRADING_CFLAGS) \
    -DDATA_FROM_LIBEXECDIR='"$(shell realpath -m --relative-to='$(pkglibexecdir)' '$(pkgdatadir)')"' \
    -DLIBEXEC_FROM_BINDIR='"$(call from_bindir,$(pkglibexecdir))"' \
    -DDATA_FROM_BINDIR='"$(call from_bindir,$(pkgdatadir))"'
guest_cppflags = $(AM_CPPFLAGS) $(patsubst -I%,-isystem %,$(PYTHON_CFLAGS))
library_cflags = $(AM_CFLAGS) -fPIC -fvisibility=hidden -fno-plt -ftls-model=initial-exec

# Libraries. The lists of their files are at the end.

noinst_LIBRARIES = \
    src/libcommon.a \
    src/libhost.a \
    src/libguest.a \
    src/libcli.a \
    src/librepl.a \
    src/libserver.a

src_libcommon_a_SOURCES = $(common_sources)
nodist_src_libcommon_a_SOURCES = generated/syscall_table.c
src_libcommon_a_CFLAGS = $(library_cflags)

src_libhost_a_SOURCES = $(host_sources)
src_libhost_a_CPPFLAGS = $(host_cppflags)

src_libguest_a_SOURCES = $(guest_sources)
nodist_src_libguest_a_SOURCES = generated/frozen_runtime.c
src_libguest_a_CPPFLAGS = $(guest_cppflags)
src_libguest_a_CFLAGS = $(library_cflags)

src_libcli_a_SOURCES = $(cli_sources)
src_libcli_a_CPPFLAGS = $(host_cppflags)

src_librepl_a_SOURCES = $(repl_sources)
src_librepl_a_CPPFLAGS = $(host_cppflags) $(REPL_CFLAGS)

src_libserver_a_SOURCES = $(server_sources)
src_libserver_a_CPPFLAGS = $(host_cppflags) $(SERVICE_CFLAGS)

host_libs = src/libhost.a src/libcommon.a $(HOST_LIBS)
guest_libs = src/libguest.a src/libcommon.a

# Generated files.

CLEANFILES = \
    generated/frozen_runtime.c \
    generated/python.checksum \
    generated/syscall_table.c \
    modules.stamp

generated/frozen_runtime.c: $(runtime_sources) scripts/lib/freeze.py $(PYTHON)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	    $(PYTHON) -I $(srcdir)/scripts/lib/freeze.py $(addprefix $(srcdir)/,$(runtime_sources)) >$@.new && \
	    mv $@.new $@

noinst_PROGRAMS = filter-compiler
filter_compiler_SOURCES = \
    $(filter_sources) \
    src/common/base/error.c \
    src/guest/isolation/filters/compiler.c
filter_compiler_LDADD = $(SECCOMP_LIBS)

generated/syscall_table.c: filter-compiler
	$(AM_V_GEN)$(MKDIR_P) $(@D) && ./filter-compiler >$@.new && mv $@.new $@

all-local: modules.stamp
modules.stamp: scripts/lib/check_modules.py $(common_sources) $(host_sources) $(guest_sources) \
    $(filter_sources) $(cli_sources) $(repl_sources) $(server_sources)
	$(AM_V_GEN)$(PYTHON) -I $(srcdir)/scripts/lib/check_modules.py $(srcdir)/src && touch $@

# Programs. Each links only the shared libraries that its commands need, because loading the others
# would slow every `proctor run`.

bin_PROGRAMS = proctor
pkglibexec_PROGRAMS = \
    proctor-grading \
    proctor-repl \
    proctor-service

proctor_SOURCES = src/cli/programs/proctor.c
proctor_CPPFLAGS = $(host_cppflags)
proctor_LDADD = src/libcli.a $(host_libs)

proctor_grading_SOURCES = src/cli/programs/proctor_grading.c
proctor_grading_CPPFLAGS = $(host_cppflags)
proctor_grading_LDADD = src/libcli.a $(host_libs) $(GRADING_LIBS)

proctor_repl_SOURCES = src/cli/programs/proctor_repl.c
proctor_repl_CPPFLAGS = $(host_cppflags)
proctor_repl_LDADD = src/libcli.a src/librepl.a $(host_libs) $(REPL_LIBS)

proctor_service_SOURCES = src/cli/programs/proctor_service.c
proctor_service_CPPFLAGS = $(host_cppflags)
proctor_service_LDADD = src/libcli.a src/libserver.a $(host_libs) $(GRADING_LIBS) $(SERVICE_LIBS)

# The zygote is an executable linked against libpython, or a library for Python's own program.
if PYTHON_PRELOAD
pkglibexec_PROGRAMS += proctor-zygote.so
else
pkglibexec_PROGRAMS += proctor-zygote
endif

proctor_zygote_SOURCES = src/guest/zygote/main_linked.c
proctor_zygote_CPPFLAGS = $(guest_cppflags)
proctor_zygote_LDADD = $(guest_libs) $(PYTHON_LIBS)

# main_linked.c embeds the header of the installed interpreter. A package manager can give an updated
# file an old timestamp, so the dependency is on a checksum.
$(proctor_zygote_OBJECTS): generated/python.checksum
generated/python.checksum: FORCE
	@$(MKDIR_P) $(@D) && head -c 4096 $(PYTHON_STATIC_BINARY) </dev/null | cksum >$@.new && \
	    if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi
.PHONY: FORCE

proctor_zygote_so_SOURCES = src/guest/zygote/main_preload.c
proctor_zygote_so_CPPFLAGS = $(guest_cppflags)
proctor_zygote_so_CFLAGS = $(library_cflags)
proctor_zygote_so_LDFLAGS = $(AM_LDFLAGS) -shared
proctor_zygote_so_LDADD = $(guest_libs)

# configure runs again after Python is upgraded.
CONFIG_STATUS_DEPENDENCIES = $(PYTHON)

# Data and documentation.

policydir = $(pkgdatadir)/policy
dist_policy_DATA = \
    policy/open.yaml \
    policy/science.yaml \
    policy/standard.yaml \
    policy/strict.yaml \
    policy/workbench.yaml

dist_man_MANS = \
    docs/man/proctor.1 \
    docs/man/proctor-assignment.5 \
    docs/man/proctor-policy.5

doc_DATA = \
    CHANGELOG.md \
    README.md

manualdir = $(docdir)/docs
manual_DATA = $(wildcard $(srcdir)/docs/*.md $(srcdir)/docs/*.png)
completiondir = $(datadir)/bash-completion/completions

install-data-local:
	$(MKDIR_P) "$(DESTDIR)$(completiondir)"
	$(INSTALL_DATA) $(srcdir)/scripts/completion.bash "$(DESTDIR)$(completiondir)/proctor"
	cd $(srcdir) && find examples -type f ! -name '*.pyc' | while read -r file; do \
	    install -D -m 644 "$$file" "$(DESTDIR)$(docdir)/$$file" || exit; done

uninstall-local:
	rm -rf "$(DESTDIR)$(completiondir)/proctor" "$(DESTDIR)$(docdir)/examples"

EXTRA_DIST = \
    $(cli_resources) \
    $(host_resources) \
    $(runtime_sources) \
    $(runtime_stubs) \
    $(server_resources) \
    CHANGELOG.md \
    README.md \
    docs \
    examples \
    scripts \
    src/client \
    tests/conftest.py \
    tests/e2e \
    tests/pytest.ini \
    tests/slow

# Tests.

check_PROGRAMS = tests/outer-sandbox
tests_outer_sandbox_SOURCES = tests/tools/outer_sandbox.c
tests_outer_sandbox_LDADD = $(SECCOMP_LIBS)

if HAVE_CHECK
TESTS = \
    tests/host-tests \
    tests/property-channel \
    tests/property-output
if HAVE_LIBPYTHON
TESTS += \
    tests/guest-tests \
    tests/property-rpc
endif
check_PROGRAMS += $(TESTS)
endif

test_cppflags = -I$(srcdir)/tests/unit $(CHECK_CFLAGS)
unit_sources = \
    tests/unit/main.c \
    tests/unit/unit.c \
    tests/unit/unit.h

property_sources = \
    tests/fuzz/property.c \
    tests/fuzz/target.h \
    tests/unit/unit.c \
    tests/unit/unit.h

tests_host_tests_SOURCES = $(unit_sources) $(host_test_sources)
tests_host_tests_CPPFLAGS = $(host_cppflags) $(REPL_CFLAGS) $(SERVICE_CFLAGS) $(test_cppflags)
tests_host_tests_LDADD = src/libcli.a src/librepl.a src/libserver.a $(host_libs) $(GRADING_LIBS) \
    $(REPL_LIBS) $(SERVICE_LIBS) $(CHECK_LIBS)

tests_guest_tests_SOURCES = $(unit_sources) $(guest_test_sources) $(filter_sources)
tests_guest_tests_CPPFLAGS = $(guest_cppflags) $(test_cppflags)
tests_guest_tests_LDADD = $(guest_libs) $(PYTHON_LIBS) $(SECCOMP_LIBS) $(CHECK_LIBS)

tests_property_channel_SOURCES = tests/fuzz/channel.c $(property_sources)
tests_property_channel_CPPFLAGS = $(host_cppflags) $(test_cppflags)
tests_property_channel_LDADD = $(host_libs) $(CHECK_LIBS)

tests_property_output_SOURCES = tests/fuzz/output.c $(property_sources)
tests_property_output_CPPFLAGS = $(host_cppflags) $(test_cppflags)
tests_property_output_LDADD = $(host_libs) $(GRADING_LIBS) $(CHECK_LIBS)

tests_property_rpc_SOURCES = tests/fuzz/rpc.c $(property_sources)
tests_property_rpc_CPPFLAGS = $(guest_cppflags) $(test_cppflags)
tests_property_rpc_LDADD = $(guest_libs) $(PYTHON_LIBS) $(CHECK_LIBS)

# scripts/fuzz links the same fuzz targets with libFuzzer in place of property.c.
tests/fuzzer-%: tests/property-%
	$(AM_V_CCLD)$(LINK) -fsanitize=fuzzer tests/fuzz/property_$*-$*.o $(tests_property_$*_LDADD)

# File lists.

common_sources = \
    src/common/base/buffer.c \
    src/common/base/buffer.h \
    src/common/base/cleanup.h \
    src/common/base/credentials.c \
    src/common/base/credentials.h \
    src/common/base/directory.c \
    src/common/base/directory.h \
    src/common/base/error.c \
    src/common/base/error.h \
    src/common/base/float_compare.h \
    src/common/base/identifier.h \
    src/common/base/import_scanner.c \
    src/common/base/import_scanner.h \
    src/common/base/os.c \
    src/common/base/os.h \
    src/common/base/procfs.c \
    src/common/base/procfs.h \
    src/common/ipc/file_list.h \
    src/common/ipc/frame.c \
    src/common/ipc/frame.h \
    src/common/ipc/message_table.c \
    src/common/ipc/message_table.h \
    src/common/ipc/sandbox_protocol.c \
    src/common/ipc/sandbox_protocol.h \
    src/common/ipc/session_protocol.c \
    src/common/ipc/session_protocol.h \
    src/common/ipc/socket.c \
    src/common/ipc/socket.h \
    src/common/ipc/zygote_protocol.c \
    src/common/ipc/zygote_protocol.h \
    src/common/model/limits.h \
    src/common/model/python_names.c \
    src/common/model/python_names.h \
    src/common/model/syscall_table.h \
    src/common/model/verdict.c \
    src/common/model/verdict.h

host_sources = \
    src/host/assignment/assignment.c \
    src/host/assignment/assignment.h \
    src/host/assignment/assignment_directory.c \
    src/host/assignment/assignment_directory.h \
    src/host/assignment/assignment_files.c \
    src/host/assignment/assignment_files.h \
    src/host/assignment/case_files.c \
    src/host/assignment/case_files.h \
    src/host/assignment/code_constraints.c \
    src/host/assignment/code_constraints.h \
    src/host/assignment/compare.c \
    src/host/assignment/compare.h \
    src/host/assignment/diff_excerpt.c \
    src/host/assignment/diff_excerpt.h \
    src/host/assignment/formats/icpc/constants.c \
    src/host/assignment/formats/icpc/constants.h \
    src/host/assignment/formats/icpc/group_settings.c \
    src/host/assignment/formats/icpc/group_settings.h \
    src/host/assignment/formats/icpc/package.c \
    src/host/assignment/formats/icpc/package.h \
    src/host/assignment/formats/icpc/problem_settings.c \
    src/host/assignment/formats/icpc/problem_settings.h \
    src/host/assignment/formats/icpc/test_data.c \
    src/host/assignment/formats/icpc/test_data.h \
    src/host/assignment/formats/icpc/word_list.c \
    src/host/assignment/formats/icpc/word_list.h \
    src/host/assignment/formats/native.c \
    src/host/assignment/formats/native.h \
    src/host/assignment/formats/source.h \
    src/host/assignment/formats/test_file.c \
    src/host/assignment/formats/test_file.h \
    src/host/assignment/hash.c \
    src/host/assignment/hash.h \
    src/host/assignment/inline_numbers.c \
    src/host/assignment/inline_numbers.h \
    src/host/assignment/kinds/call.c \
    src/host/assignment/kinds/call.h \
    src/host/assignment/kinds/io.c \
    src/host/assignment/kinds/io.h \
    src/host/assignment/kinds/python.c \
    src/host/assignment/kinds/python.h \
    src/host/assignment/leak_check.c \
    src/host/assignment/leak_check.h \
    src/host/assignment/loader.c \
    src/host/assignment/loader.h \
    src/host/assignment/misnamed_files.c \
    src/host/assignment/misnamed_files.h \
    src/host/assignment/points.c \
    src/host/assignment/points.h \
    src/host/assignment/python_files.c \
    src/host/assignment/python_files.h \
    src/host/assignment/score_tree.c \
    src/host/assignment/score_tree.h \
    src/host/assignment/settings_file.c \
    src/host/assignment/settings_file.h \
    src/host/assignment/solutions.c \
    src/host/assignment/solutions.h \
    src/host/assignment/test.c \
    src/host/assignment/test.h \
    src/host/assignment/test_kinds.c \
    src/host/assignment/test_kinds.h \
    src/host/assignment/test_plan.c \
    src/host/assignment/test_plan.h \
    src/host/assignment/token_rules.c \
    src/host/assignment/token_rules.h \
    src/host/benchmark/benchmark.c \
    src/host/benchmark/benchmark.h \
    src/host/benchmark/formats/humaneval.c \
    src/host/benchmark/formats/humaneval.h \
    src/host/benchmark/formats/mbpp.c \
    src/host/benchmark/formats/mbpp.h \
    src/host/benchmark/problem.h \
    src/host/grading/calibration.c \
    src/host/grading/calibration.h \
    src/host/grading/cross_check.c \
    src/host/grading/cross_check.h \
    src/host/grading/feedback_run.c \
    src/host/grading/feedback_run.h \
    src/host/grading/grade.c \
    src/host/grading/grade.h \
    src/host/grading/grader.c \
    src/host/grading/grader.h \
    src/host/grading/group_run.c \
    src/host/grading/group_run.h \
    src/host/grading/journal.c \
    src/host/grading/journal.h \
    src/host/grading/preparation.c \
    src/host/grading/preparation.h \
    src/host/grading/repeat_limits.c \
    src/host/grading/repeat_limits.h \
    src/host/grading/score.c \
    src/host/grading/score.h \
    src/host/grading/stored_result.c \
    src/host/grading/stored_result.h \
    src/host/grading/test_discovery.c \
    src/host/grading/test_discovery.h \
    src/host/grading/validation.c \
    src/host/grading/validation.h \
    src/host/grading/verify.c \
    src/host/grading/verify.h \
    src/host/linux/cgroup.c \
    src/host/linux/cgroup.h \
    src/host/linux/cpu_affinity.c \
    src/host/linux/cpu_affinity.h \
    src/host/linux/executable_path.c \
    src/host/linux/executable_path.h \
    src/host/linux/memfd.c \
    src/host/linux/memfd.h \
    src/host/linux/pipe.c \
    src/host/linux/pipe.h \
    src/host/linux/process_tree.c \
    src/host/linux/process_tree.h \
    src/host/linux/resource_usage.c \
    src/host/linux/resource_usage.h \
    src/host/linux/seccomp_listener.c \
    src/host/linux/seccomp_listener.h \
    src/host/linux/socket_credentials.c \
    src/host/linux/socket_credentials.h \
    src/host/linux/timerfd.c \
    src/host/linux/timerfd.h \
    src/host/linux/zygote_launcher.c \
    src/host/linux/zygote_launcher.h \
    src/host/policy/datasets.c \
    src/host/policy/datasets.h \
    src/host/policy/limit_table.c \
    src/host/policy/limit_table.h \
    src/host/policy/policy.c \
    src/host/policy/policy.h \
    src/host/policy/policy_file.c \
    src/host/policy/policy_file.h \
    src/host/report/class_report.c \
    src/host/report/class_report.h \
    src/host/report/class_statistics.c \
    src/host/report/class_statistics.h \
    src/host/report/failure_details.c \
    src/host/report/failure_details.h \
    src/host/report/failure_groups.c \
    src/host/report/failure_groups.h \
    src/host/report/grade_format.c \
    src/host/report/grade_format.h \
    src/host/report/grade_gradescope.c \
    src/host/report/grade_gradescope.h \
    src/host/report/grade_json.c \
    src/host/report/grade_json.h \
    src/host/report/grade_junit.c \
    src/host/report/grade_junit.h \
    src/host/report/grade_text.c \
    src/host/report/grade_text.h \
    src/host/report/grade_view.c \
    src/host/report/grade_view.h \
    src/host/report/gradebook.c \
    src/host/report/gradebook.h \
    src/host/report/gradebook_canvas.c \
    src/host/report/gradebook_canvas.h \
    src/host/report/gradebook_format.c \
    src/host/report/gradebook_format.h \
    src/host/report/gradebook_generic.c \
    src/host/report/gradebook_generic.h \
    src/host/report/gradebook_moodle.c \
    src/host/report/gradebook_moodle.h \
    src/host/report/html.c \
    src/host/report/html.h \
    src/host/report/json_output.c \
    src/host/report/json_output.h \
    src/host/report/progress_bar.c \
    src/host/report/progress_bar.h \
    src/host/report/score_diff.c \
    src/host/report/score_diff.h \
    src/host/report/terminal_output.c \
    src/host/report/terminal_output.h \
    src/host/report/text_format.c \
    src/host/report/text_format.h \
    src/host/submission/file_entry.c \
    src/host/submission/file_entry.h \
    src/host/submission/file_scanner.c \
    src/host/submission/file_scanner.h \
    src/host/submission/lms.c \
    src/host/submission/lms.h \
    src/host/submission/lms_canvas.c \
    src/host/submission/lms_canvas.h \
    src/host/submission/lms_file_name.c \
    src/host/submission/lms_file_name.h \
    src/host/submission/lms_moodle.c \
    src/host/submission/lms_moodle.h \
    src/host/submission/main_file.c \
    src/host/submission/main_file.h \
    src/host/submission/notebook.c \
    src/host/submission/notebook.h \
    src/host/submission/roster.c \
    src/host/submission/roster.h \
    src/host/submission/submission.c \
    src/host/submission/submission.h \
    src/host/supervisor/artifacts.c \
    src/host/supervisor/artifacts.h \
    src/host/supervisor/checkpoint.c \
    src/host/supervisor/checkpoint.h \
    src/host/supervisor/disk_quota.c \
    src/host/supervisor/disk_quota.h \
    src/host/supervisor/disk_space.c \
    src/host/supervisor/disk_space.h \
    src/host/supervisor/fd_watcher.c \
    src/host/supervisor/fd_watcher.h \
    src/host/supervisor/isolation_mode.c \
    src/host/supervisor/isolation_mode.h \
    src/host/supervisor/job.h \
    src/host/supervisor/limit_monitor.c \
    src/host/supervisor/limit_monitor.h \
    src/host/supervisor/output_capture.c \
    src/host/supervisor/output_capture.h \
    src/host/supervisor/pool.c \
    src/host/supervisor/pool.h \
    src/host/supervisor/port_forwarder.c \
    src/host/supervisor/port_forwarder.h \
    src/host/supervisor/ports.c \
    src/host/supervisor/ports.h \
    src/host/supervisor/preload_set.c \
    src/host/supervisor/preload_set.h \
    src/host/supervisor/readable_paths.c \
    src/host/supervisor/readable_paths.h \
    src/host/supervisor/result.c \
    src/host/supervisor/result.h \
    src/host/supervisor/run.c \
    src/host/supervisor/run.h \
    src/host/supervisor/run_machine.c \
    src/host/supervisor/run_machine.h \
    src/host/supervisor/run_verdict.c \
    src/host/supervisor/run_verdict.h \
    src/host/supervisor/sandbox_process.c \
    src/host/supervisor/sandbox_process.h \
    src/host/supervisor/session.c \
    src/host/supervisor/session.h \
    src/host/supervisor/session_machine.c \
    src/host/supervisor/session_machine.h \
    src/host/supervisor/spawn.c \
    src/host/supervisor/spawn.h \
    src/host/supervisor/supervisor.c \
    src/host/supervisor/supervisor.h \
    src/host/supervisor/zygote.c \
    src/host/supervisor/zygote.h \
    src/host/supervisor/zygote_pool.c \
    src/host/supervisor/zygote_pool.h \
    src/host/supervisor/zygote_profile.c \
    src/host/supervisor/zygote_profile.h \
    src/host/supervisor/zygote_selector.c \
    src/host/supervisor/zygote_selector.h \
    src/host/util/csv.c \
    src/host/util/csv.h \
    src/host/util/file_reader.c \
    src/host/util/file_reader.h \
    src/host/util/file_writer.c \
    src/host/util/file_writer.h \
    src/host/util/install_paths.c \
    src/host/util/install_paths.h \
    src/host/util/json_file.c \
    src/host/util/json_file.h \
    src/host/util/json_to_yaml.c \
    src/host/util/json_to_yaml.h \
    src/host/util/json_writer.c \
    src/host/util/json_writer.h \
    src/host/util/mime_type.c \
    src/host/util/mime_type.h \
    src/host/util/yaml_reader.c \
    src/host/util/yaml_reader.h \
    src/host/util/zip_reader.c \
    src/host/util/zip_reader.h

host_resources = \
    src/host/report/page/common.css \
    src/host/report/page/report.css \
    src/host/report/page/report.js

guest_sources = \
    src/guest/exit/failure.c \
    src/guest/exit/failure.h \
    src/guest/exit/shutdown.c \
    src/guest/exit/shutdown.h \
    src/guest/input_files/input_files.c \
    src/guest/input_files/input_files.h \
    src/guest/input_files/module_finder.c \
    src/guest/input_files/module_finder.h \
    src/guest/isolation/confinement.c \
    src/guest/isolation/confinement.h \
    src/guest/isolation/dataset_paths.c \
    src/guest/isolation/dataset_paths.h \
    src/guest/isolation/isolation.c \
    src/guest/isolation/isolation.h \
    src/guest/isolation/landlock.c \
    src/guest/isolation/landlock.h \
    src/guest/isolation/mounts.c \
    src/guest/isolation/mounts.h \
    src/guest/isolation/namespace_monitor.c \
    src/guest/isolation/namespace_monitor.h \
    src/guest/isolation/network.c \
    src/guest/isolation/network.h \
    src/guest/isolation/seccomp_filter.c \
    src/guest/isolation/seccomp_filter.h \
    src/guest/isolation/workspace.c \
    src/guest/isolation/workspace.h \
    src/guest/policy/ast_fields.h \
    src/guest/policy/ast_nodes.c \
    src/guest/policy/ast_nodes.h \
    src/guest/policy/builtins_table.c \
    src/guest/policy/builtins_table.h \
    src/guest/policy/code_constraints.c \
    src/guest/policy/code_constraints.h \
    src/guest/policy/compiled_policy.c \
    src/guest/policy/compiled_policy.h \
    src/guest/policy/compiler.c \
    src/guest/policy/compiler.h \
    src/guest/policy/deferred_violations.c \
    src/guest/policy/deferred_violations.h \
    src/guest/policy/import_guard.c \
    src/guest/policy/import_guard.h \
    src/guest/policy/prefilter.c \
    src/guest/policy/prefilter.h \
    src/guest/policy/recursion.c \
    src/guest/policy/recursion.h \
    src/guest/policy/restricted_module.c \
    src/guest/policy/restricted_module.h \
    src/guest/policy/rule_checks.c \
    src/guest/policy/rule_checks.h \
    src/guest/policy/rules.c \
    src/guest/policy/rules.h \
    src/guest/policy/static_check.c \
    src/guest/policy/static_check.h \
    src/guest/policy/usage_analysis.c \
    src/guest/policy/usage_analysis.h \
    src/guest/policy/violations.c \
    src/guest/policy/violations.h \
    src/guest/python/bytecode.c \
    src/guest/python/bytecode.h \
    src/guest/python/python.c \
    src/guest/python/python.h \
    src/guest/python/streams.c \
    src/guest/python/streams.h \
    src/guest/rpc/access_control.c \
    src/guest/rpc/access_control.h \
    src/guest/rpc/assignment_objects.c \
    src/guest/rpc/assignment_objects.h \
    src/guest/rpc/call_log.c \
    src/guest/rpc/call_log.h \
    src/guest/rpc/class_checks.c \
    src/guest/rpc/class_checks.h \
    src/guest/rpc/class_overrides.c \
    src/guest/rpc/class_overrides.h \
    src/guest/rpc/class_proxy.c \
    src/guest/rpc/class_proxy.h \
    src/guest/rpc/class_proxy_type.c \
    src/guest/rpc/class_proxy_type.h \
    src/guest/rpc/class_traits.c \
    src/guest/rpc/class_traits.h \
    src/guest/rpc/comparison_probe.c \
    src/guest/rpc/comparison_probe.h \
    src/guest/rpc/connection.c \
    src/guest/rpc/connection.h \
    src/guest/rpc/container_patch.c \
    src/guest/rpc/container_patch.h \
    src/guest/rpc/containers.c \
    src/guest/rpc/containers.h \
    src/guest/rpc/copy_proxy.c \
    src/guest/rpc/copy_proxy.h \
    src/guest/rpc/cpu_accounting.c \
    src/guest/rpc/cpu_accounting.h \
    src/guest/rpc/decoder.c \
    src/guest/rpc/decoder.h \
    src/guest/rpc/encoder.c \
    src/guest/rpc/encoder.h \
    src/guest/rpc/exception_codec.c \
    src/guest/rpc/exception_codec.h \
    src/guest/rpc/forwarding.c \
    src/guest/rpc/forwarding.h \
    src/guest/rpc/handles.c \
    src/guest/rpc/handles.h \
    src/guest/rpc/identity_scan.c \
    src/guest/rpc/identity_scan.h \
    src/guest/rpc/instance_state.c \
    src/guest/rpc/instance_state.h \
    src/guest/rpc/iterator_drain.c \
    src/guest/rpc/iterator_drain.h \
    src/guest/rpc/library.c \
    src/guest/rpc/library.h \
    src/guest/rpc/message.c \
    src/guest/rpc/message.h \
    src/guest/rpc/operations.c \
    src/guest/rpc/operations.h \
    src/guest/rpc/proxy.c \
    src/guest/rpc/proxy.h \
    src/guest/rpc/proxy_operators.c \
    src/guest/rpc/proxy_operators.h \
    src/guest/rpc/proxy_protocols.c \
    src/guest/rpc/proxy_protocols.h \
    src/guest/rpc/proxy_type.c \
    src/guest/rpc/proxy_type.h \
    src/guest/rpc/remote_exception.c \
    src/guest/rpc/remote_exception.h \
    src/guest/rpc/request.c \
    src/guest/rpc/request.h \
    src/guest/rpc/rpc.c \
    src/guest/rpc/rpc.h \
    src/guest/rpc/set_layout.c \
    src/guest/rpc/set_layout.h \
    src/guest/rpc/shared_values.c \
    src/guest/rpc/shared_values.h \
    src/guest/rpc/spin_wait.c \
    src/guest/rpc/spin_wait.h \
    src/guest/rpc/status.c \
    src/guest/rpc/status.h \
    src/guest/rpc/value_types.c \
    src/guest/rpc/value_types.h \
    src/guest/rpc/wire_format.h \
    src/guest/sandbox/command.c \
    src/guest/sandbox/command.h \
    src/guest/sandbox/module_loader.c \
    src/guest/sandbox/module_loader.h \
    src/guest/sandbox/native_module.c \
    src/guest/sandbox/native_module.h \
    src/guest/sandbox/prompts.c \
    src/guest/sandbox/prompts.h \
    src/guest/sandbox/sandbox.c \
    src/guest/sandbox/sandbox.h \
    src/guest/sandbox/served_submission.c \
    src/guest/sandbox/served_submission.h \
    src/guest/sandbox/shared_state.c \
    src/guest/sandbox/shared_state.h \
    src/guest/sandbox/stdin_monitor.c \
    src/guest/sandbox/stdin_monitor.h \
    src/guest/session/checkpoint_fork.c \
    src/guest/session/checkpoint_fork.h \
    src/guest/session/host_channel.c \
    src/guest/session/host_channel.h \
    src/guest/session/native_module.c \
    src/guest/session/native_module.h \
    src/guest/session/session_loop.c \
    src/guest/session/session_loop.h \
    src/guest/test_runner/allowlist.c \
    src/guest/test_runner/allowlist.h \
    src/guest/test_runner/call_cases.c \
    src/guest/test_runner/call_cases.h \
    src/guest/test_runner/case_inputs.c \
    src/guest/test_runner/case_inputs.h \
    src/guest/test_runner/checker.c \
    src/guest/test_runner/checker.h \
    src/guest/test_runner/code_cache.c \
    src/guest/test_runner/code_cache.h \
    src/guest/test_runner/guards.c \
    src/guest/test_runner/guards.h \
    src/guest/test_runner/namespace.c \
    src/guest/test_runner/namespace.h \
    src/guest/test_runner/native_module.c \
    src/guest/test_runner/native_module.h \
    src/guest/test_runner/reporter.c \
    src/guest/test_runner/reporter.h \
    src/guest/test_runner/sandbox_output.c \
    src/guest/test_runner/sandbox_output.h \
    src/guest/test_runner/test_kinds.c \
    src/guest/test_runner/test_kinds.h \
    src/guest/test_runner/test_runner.c \
    src/guest/test_runner/test_runner.h \
    src/guest/test_runner/value_compare.c \
    src/guest/test_runner/value_compare.h \
    src/guest/test_runner/verdicts.c \
    src/guest/test_runner/verdicts.h \
    src/guest/zygote/child.c \
    src/guest/zygote/child.h \
    src/guest/zygote/cold_start.c \
    src/guest/zygote/cold_start.h \
    src/guest/zygote/fork_server.c \
    src/guest/zygote/fork_server.h \
    src/guest/zygote/huge_pages.c \
    src/guest/zygote/huge_pages.h \
    src/guest/zygote/interpreter.c \
    src/guest/zygote/interpreter.h \
    src/guest/zygote/memory_mapping.c \
    src/guest/zygote/memory_mapping.h \
    src/guest/zygote/startup.c \
    src/guest/zygote/startup.h \
    src/guest/zygote/warm_up.c \
    src/guest/zygote/warm_up.h

filter_sources = \
    src/guest/isolation/filters/allowlist.c \
    src/guest/isolation/filters/allowlist.h \
    src/guest/isolation/filters/syscall_rules.c \
    src/guest/isolation/filters/syscall_rules.h

runtime_sources = \
    src/guest/python/_proctor/__init__.py \
    src/guest/python/_proctor/analysis.py \
    src/guest/python/_proctor/assignment_files.py \
    src/guest/python/_proctor/bytecode.py \
    src/guest/python/_proctor/case_guards.py \
    src/guest/python/_proctor/collection_checks.py \
    src/guest/python/_proctor/command_line.py \
    src/guest/python/_proctor/compiler.py \
    src/guest/python/_proctor/completion.py \
    src/guest/python/_proctor/coroutines.py \
    src/guest/python/_proctor/deserializer.py \
    src/guest/python/_proctor/discovery.py \
    src/guest/python/_proctor/doctests.py \
    src/guest/python/_proctor/event_loop.py \
    src/guest/python/_proctor/executor.py \
    src/guest/python/_proctor/fast_json.py \
    src/guest/python/_proctor/figures.py \
    src/guest/python/_proctor/file_execution.py \
    src/guest/python/_proctor/framework_selection.py \
    src/guest/python/_proctor/frameworks.py \
    src/guest/python/_proctor/gradescope.py \
    src/guest/python/_proctor/guards.py \
    src/guest/python/_proctor/json_codec.py \
    src/guest/python/_proctor/library_guards.py \
    src/guest/python/_proctor/loader.py \
    src/guest/python/_proctor/outcome.py \
    src/guest/python/_proctor/placeholder.py \
    src/guest/python/_proctor/preload_frameworks.py \
    src/guest/python/_proctor/preload_tracebacks.py \
    src/guest/python/_proctor/probes.py \
    src/guest/python/_proctor/process_state.py \
    src/guest/python/_proctor/program_main.py \
    src/guest/python/_proctor/program_process.py \
    src/guest/python/_proctor/programs.py \
    src/guest/python/_proctor/proxy_support.py \
    src/guest/python/_proctor/pytest_config.py \
    src/guest/python/_proctor/pytests.py \
    src/guest/python/_proctor/reexecution.py \
    src/guest/python/_proctor/remote_actions.py \
    src/guest/python/_proctor/remote_doctests.py \
    src/guest/python/_proctor/remote_module.py \
    src/guest/python/_proctor/remote_namespace.py \
    src/guest/python/_proctor/runner.py \
    src/guest/python/_proctor/sandbox_state.py \
    src/guest/python/_proctor/serializer.py \
    src/guest/python/_proctor/session_commands.py \
    src/guest/python/_proctor/shared_fixtures.py \
    src/guest/python/_proctor/shell.py \
    src/guest/python/_proctor/state_reads.py \
    src/guest/python/_proctor/state_sync.py \
    src/guest/python/_proctor/state_views.py \
    src/guest/python/_proctor/state_watchers.py \
    src/guest/python/_proctor/submission.py \
    src/guest/python/_proctor/submission_doctests.py \
    src/guest/python/_proctor/suite.py \
    src/guest/python/_proctor/test_item.py \
    src/guest/python/_proctor/tools.py \
    src/guest/python/_proctor/unittests.py \
    src/guest/python/_proctor/validator.py \
    src/guest/python/_proctor/value_codecs.py \
    src/guest/python/_proctor/working_directory.py \
    src/guest/python/_proctor/written_modules.py

runtime_stubs = \
    src/guest/python/_proctor_native.pyi \
    src/guest/python/_proctor_sandbox.pyi \
    src/guest/python/_proctor_session.pyi

cli_sources = \
    src/cli/commands/batch.c \
    src/cli/commands/batch.h \
    src/cli/commands/doctor.c \
    src/cli/commands/doctor.h \
    src/cli/commands/eval.c \
    src/cli/commands/eval.h \
    src/cli/commands/exec.c \
    src/cli/commands/exec.h \
    src/cli/commands/grade.c \
    src/cli/commands/grade.h \
    src/cli/commands/init.c \
    src/cli/commands/init.h \
    src/cli/commands/policy.c \
    src/cli/commands/policy.h \
    src/cli/commands/repl.c \
    src/cli/commands/repl.h \
    src/cli/commands/run.c \
    src/cli/commands/run.h \
    src/cli/commands/screen.c \
    src/cli/commands/screen.h \
    src/cli/commands/serve.c \
    src/cli/commands/serve.h \
    src/cli/commands/sessions.c \
    src/cli/commands/sessions.h \
    src/cli/commands/verify.c \
    src/cli/commands/verify.h \
    src/cli/dispatcher.c \
    src/cli/dispatcher.h \
    src/cli/doctor/diagnosis.c \
    src/cli/doctor/diagnosis.h \
    src/cli/doctor/finding.c \
    src/cli/doctor/finding.h \
    src/cli/doctor/self_test.c \
    src/cli/doctor/self_test.h \
    src/cli/exit_status.h \
    src/cli/foreground.c \
    src/cli/foreground.h \
    src/cli/grade_artifacts.c \
    src/cli/grade_artifacts.h \
    src/cli/item_runner.c \
    src/cli/item_runner.h \
    src/cli/job_setup.c \
    src/cli/job_setup.h \
    src/cli/option_values.c \
    src/cli/option_values.h \
    src/cli/options.c \
    src/cli/options.h \
    src/cli/ordered_output.c \
    src/cli/ordered_output.h \
    src/cli/print.h

cli_resources = \
    src/cli/starter/assignment.yaml \
    src/cli/starter/failing_solution.py \
    src/cli/starter/passing_solution.py \
    src/cli/starter/test_solution.py

repl_sources = \
    src/repl/block_scanner.c \
    src/repl/block_scanner.h \
    src/repl/commands.c \
    src/repl/commands.h \
    src/repl/console.c \
    src/repl/console.h \
    src/repl/entry_reader.c \
    src/repl/entry_reader.h \
    src/repl/executor.c \
    src/repl/executor.h \
    src/repl/history.c \
    src/repl/history.h \
    src/repl/input.c \
    src/repl/input.h \
    src/repl/line_editor.c \
    src/repl/line_editor.h \
    src/repl/outcome_text.c \
    src/repl/outcome_text.h \
    src/repl/persistence.c \
    src/repl/persistence.h \
    src/repl/repl.c \
    src/repl/repl.h \
    src/repl/session_file.c \
    src/repl/session_file.h

server_sources = \
    src/server/core/artifact_cache.c \
    src/server/core/artifact_cache.h \
    src/server/core/artifact_handler.c \
    src/server/core/artifact_handler.h \
    src/server/core/assignment_cache.c \
    src/server/core/assignment_cache.h \
    src/server/core/assignment_loader.c \
    src/server/core/assignment_loader.h \
    src/server/core/bundle.c \
    src/server/core/bundle.h \
    src/server/core/callback_sender.c \
    src/server/core/callback_sender.h \
    src/server/core/context.h \
    src/server/core/encoding.c \
    src/server/core/encoding.h \
    src/server/core/execution_output.c \
    src/server/core/execution_output.h \
    src/server/core/grade_handler.c \
    src/server/core/grade_handler.h \
    src/server/core/job_options.c \
    src/server/core/job_options.h \
    src/server/core/metrics.c \
    src/server/core/metrics.h \
    src/server/core/request.c \
    src/server/core/request.h \
    src/server/core/request_constraints.c \
    src/server/core/request_constraints.h \
    src/server/core/request_error.c \
    src/server/core/request_error.h \
    src/server/core/request_parser.c \
    src/server/core/request_parser.h \
    src/server/core/run_handler.c \
    src/server/core/run_handler.h \
    src/server/core/scheduler.c \
    src/server/core/scheduler.h \
    src/server/core/server_session.c \
    src/server/core/server_session.h \
    src/server/core/session_handlers.c \
    src/server/core/session_handlers.h \
    src/server/core/session_table.c \
    src/server/core/session_table.h \
    src/server/core/snapshot_cache.c \
    src/server/core/snapshot_cache.h \
    src/server/core/thread_pool.c \
    src/server/core/thread_pool.h \
    src/server/core/uuid.c \
    src/server/core/uuid.h \
    src/server/frontends/compat/judge0_fields.c \
    src/server/frontends/compat/judge0_fields.h \
    src/server/frontends/compat/judge0_handler.c \
    src/server/frontends/compat/judge0_handler.h \
    src/server/frontends/compat/judge0_info_routes.c \
    src/server/frontends/compat/judge0_info_routes.h \
    src/server/frontends/compat/judge0_serializer.c \
    src/server/frontends/compat/judge0_serializer.h \
    src/server/frontends/compat/judge0_submission_routes.c \
    src/server/frontends/compat/judge0_submission_routes.h \
    src/server/frontends/compat/sandbox_fusion.c \
    src/server/frontends/compat/sandbox_fusion.h \
    src/server/frontends/http/access.c \
    src/server/frontends/http/access.h \
    src/server/frontends/http/address.c \
    src/server/frontends/http/address.h \
    src/server/frontends/http/http_request.c \
    src/server/frontends/http/http_request.h \
    src/server/frontends/http/http_server.c \
    src/server/frontends/http/http_server.h \
    src/server/frontends/http/listen_socket.c \
    src/server/frontends/http/listen_socket.h \
    src/server/frontends/http/router.c \
    src/server/frontends/http/router.h \
    src/server/frontends/mcp/mcp_protocol.c \
    src/server/frontends/mcp/mcp_protocol.h \
    src/server/frontends/mcp/mcp_results.c \
    src/server/frontends/mcp/mcp_results.h \
    src/server/frontends/mcp/mcp_tools.c \
    src/server/frontends/mcp/mcp_tools.h \
    src/server/frontends/rest/artifact_routes.c \
    src/server/frontends/rest/artifact_routes.h \
    src/server/frontends/rest/job_routes.c \
    src/server/frontends/rest/job_routes.h \
    src/server/frontends/rest/session_routes.c \
    src/server/frontends/rest/session_routes.h \
    src/server/frontends/rest/status_routes.c \
    src/server/frontends/rest/status_routes.h \
    src/server/frontends/stdio/job_protocol.c \
    src/server/frontends/stdio/job_protocol.h \
    src/server/frontends/stdio/json_lines.c \
    src/server/frontends/stdio/json_lines.h \
    src/server/service.c \
    src/server/service.h \
    src/server/store/backend.c \
    src/server/store/backend.h \
    src/server/store/job_payload.c \
    src/server/store/job_payload.h \
    src/server/store/job_record.c \
    src/server/store/job_record.h \
    src/server/store/redis_backend.c \
    src/server/store/redis_backend.h \
    src/server/store/sqlite_backend.c \
    src/server/store/sqlite_backend.h \
    src/server/store/store.c \
    src/server/store/store.h \
    src/server/store/stored_artifacts.c \
    src/server/store/stored_artifacts.h \
    src/server/store/transaction.c \
    src/server/store/transaction.h \
    src/server/store/worker.c \
    src/server/store/worker.h

server_resources = \
    src/server/frontends/rest/openapi.json \
    src/server/store/redis.lua

host_test_sources = \
    tests/unit/common/base/buffer_test.c \
    tests/unit/common/base/directory_test.c \
    tests/unit/common/base/import_scanner_test.c \
    tests/unit/common/base/os_test.c \
    tests/unit/common/base/procfs_test.c \
    tests/unit/common/ipc/file_list_test.c \
    tests/unit/common/ipc/frame_test.c \
    tests/unit/common/ipc/message_table_test.c \
    tests/unit/common/ipc/sandbox_protocol_test.c \
    tests/unit/common/ipc/session_protocol_test.c \
    tests/unit/common/ipc/socket_test.c \
    tests/unit/common/ipc/zygote_protocol_test.c \
    tests/unit/common/model/python_names_test.c \
    tests/unit/host/assignment/compare_test.c \
    tests/unit/host/assignment/diff_excerpt_test.c \
    tests/unit/host/assignment/fixture.c \
    tests/unit/host/assignment/fixture.h \
    tests/unit/host/assignment/formats/icpc/package_test.c \
    tests/unit/host/assignment/hash_test.c \
    tests/unit/host/assignment/inline_numbers_test.c \
    tests/unit/host/assignment/kinds/io_test.c \
    tests/unit/host/assignment/kinds/python_test.c \
    tests/unit/host/assignment/loader_test.c \
    tests/unit/host/assignment/misnamed_files_test.c \
    tests/unit/host/assignment/points_test.c \
    tests/unit/host/assignment/score_tree_test.c \
    tests/unit/host/assignment/settings_file_test.c \
    tests/unit/host/assignment/test_plan_test.c \
    tests/unit/host/assignment/token_rules_test.c \
    tests/unit/host/benchmark/benchmark_test.c \
    tests/unit/host/file_fixtures.h \
    tests/unit/host/grading/calibration_test.c \
    tests/unit/host/grading/cross_check_test.c \
    tests/unit/host/grading/feedback_run_test.c \
    tests/unit/host/grading/preparation_test.c \
    tests/unit/host/grading/score_test.c \
    tests/unit/host/grading/stored_result_test.c \
    tests/unit/host/grading/test_discovery_test.c \
    tests/unit/host/linux/process_tree_test.c \
    tests/unit/host/linux/resource_usage_test.c \
    tests/unit/host/policy/datasets_test.c \
    tests/unit/host/policy/limit_table_test.c \
    tests/unit/host/policy/policy_file_test.c \
    tests/unit/host/report/class_fixture.h \
    tests/unit/host/report/class_statistics_test.c \
    tests/unit/host/report/failure_details_test.c \
    tests/unit/host/report/grade_format_test.c \
    tests/unit/host/report/grade_view_test.c \
    tests/unit/host/report/gradebook_test.c \
    tests/unit/host/report/text_format_test.c \
    tests/unit/host/submission/file_entry_test.c \
    tests/unit/host/submission/lms_test.c \
    tests/unit/host/submission/main_file_test.c \
    tests/unit/host/submission/notebook_test.c \
    tests/unit/host/submission/roster_test.c \
    tests/unit/host/submission/submission_test.c \
    tests/unit/host/supervisor/disk_space_test.c \
    tests/unit/host/supervisor/isolation_mode_test.c \
    tests/unit/host/supervisor/limit_monitor_test.c \
    tests/unit/host/supervisor/output_capture_test.c \
    tests/unit/host/supervisor/pool_test.c \
    tests/unit/host/supervisor/ports_test.c \
    tests/unit/host/supervisor/preload_fixture.c \
    tests/unit/host/supervisor/preload_fixture.h \
    tests/unit/host/supervisor/preload_set_test.c \
    tests/unit/host/supervisor/readable_paths_test.c \
    tests/unit/host/supervisor/run_machine_test.c \
    tests/unit/host/supervisor/run_verdict_test.c \
    tests/unit/host/supervisor/session_machine_test.c \
    tests/unit/host/supervisor/zygote_selector_test.c \
    tests/unit/host/util/csv_test.c \
    tests/unit/host/util/file_reader_test.c \
    tests/unit/host/util/file_writer_test.c \
    tests/unit/host/util/json_file_test.c \
    tests/unit/host/util/json_writer_test.c \
    tests/unit/host/util/mime_type_test.c \
    tests/unit/host/util/yaml_reader_test.c \
    tests/unit/host/util/zip_reader_test.c \
    tests/unit/cli/option_values_test.c \
    tests/unit/cli/options_test.c \
    tests/unit/cli/ordered_output_test.c \
    tests/unit/repl/block_scanner_test.c \
    tests/unit/repl/history_test.c \
    tests/unit/repl/session_file_test.c \
    tests/unit/repl/state_directory.h \
    tests/unit/server/core/assignment_cache_test.c \
    tests/unit/server/core/bundle_test.c \
    tests/unit/server/core/callback_sender_test.c \
    tests/unit/server/core/execution_output_test.c \
    tests/unit/server/core/request_constraints_test.c \
    tests/unit/server/core/request_parser_test.c \
    tests/unit/server/core/scheduler_test.c \
    tests/unit/server/core/snapshot_cache_test.c \
    tests/unit/server/frontends/compat/judge0_fields_test.c \
    tests/unit/server/frontends/http/access_test.c \
    tests/unit/server/frontends/http/router_test.c \
    tests/unit/server/store/job_payload_test.c \
    tests/unit/server/store/sqlite_backend_test.c

guest_test_sources = \
    tests/unit/guest/embedded_python.h \
    tests/unit/guest/exit/failure_test.c \
    tests/unit/guest/isolation/bpf_interpreter.c \
    tests/unit/guest/isolation/bpf_interpreter.h \
    tests/unit/guest/isolation/filters/allowlist_test.c \
    tests/unit/guest/isolation/seccomp_filter_test.c \
    tests/unit/guest/policy/code_constraints_test.c \
    tests/unit/guest/policy/compiled_policy_test.c \
    tests/unit/guest/policy/policy_fixture.h \
    tests/unit/guest/policy/prefilter_test.c \
    tests/unit/guest/policy/rules_test.c \
    tests/unit/guest/policy/static_check_test.c \
    tests/unit/guest/rpc/access_control_test.c \
    tests/unit/guest/rpc/decoder_test.c \
    tests/unit/guest/rpc/rpc_test.c \
    tests/unit/guest/rpc/set_layout_test.c \
    tests/unit/guest/sandbox/shared_state_test.c \
    tests/unit/guest/test_runner/allowlist_test.c \
    tests/unit/guest/test_runner/value_compare_test.c \
    tests/unit/guest/zygote/huge_pages_test.c \
    tests/unit/guest/zygote/memory_mapping_test.c
