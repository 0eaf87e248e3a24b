#include "guest/sandbox/sandbox.h"

#include "common/base/directory.h"
#include "common/base/os.h"
#include "common/ipc/sandbox_protocol.h"
#include "common/ipc/socket.h"
#include "common/ipc/zygote_protocol.h"
#include "guest/exit/failure.h"
#include "guest/exit/shutdown.h"
#include "guest/input_files/input_files.h"
#include "guest/input_files/module_finder.h"
#include "guest/policy/code_constraints.h"
#include "guest/policy/rules.h"
#include "guest/python/streams.h"
#include "guest/rpc/identity_scan.h"
#include "guest/rpc/library.h"
#include "guest/rpc/rpc.h"
#include "guest/rpc/status.h"
#include "guest/sandbox/module_loader.h"
#include "guest/sandbox/native_module.h"
#include "guest/sandbox/prompts.h"
#include "guest/sandbox/served_submission.h"
#include "guest/sandbox/shared_state.h"
#include "guest/session/session_loop.h"

#include <fcntl.h>

struct sandbox {
    struct pr_task task;
    const char *working_directory;
    pid_t pid;
    PyObject *module; /* the submission's module */
};

/* The __main__ module. The zygote creates it once, and each sandbox inherits it. */
static PyObject *empty_main_module;

/* The initial module of a task that serves a test runner. */
static struct {
    PyObject *module, *module_name;
    PyObject *setup_globals; /* a copy from before the submission ran; null without setup code */
} served_module;

bool pr_sandbox_init() {
    empty_main_module = PyModule_NewObject(PY_NAME("__main__"));
    cleanup_pyobject PyObject *attributes =
        Py_BuildValue("{sOsOs{}sO}", "__file__", Py_None, "__cached__", Py_None, "__annotations__",
                      "__builtins__", pr_get_loaded_module(PY_NAME("builtins")));
    return empty_main_module && attributes &&
           PyDict_Update(PyModule_GetDict(empty_main_module), attributes) == 0 &&
           PyDict_SetItem(PyImport_GetModuleDict(), PY_NAME("__main__"), empty_main_module) == 0 &&
           pr_shutdown_init() && pr_prompts_init() && pr_sandbox_register_native_module();
}

/* Writes the source to a real file, so that tracebacks, inspect and open(__file__) can read it. */
static bool write_source_file(const struct pr_task *task, struct pr_error *err) {
    const struct pr_program *program = &task->program;
    if (program->omit_source_file || task->mode == PR_TASK_SESSION)
        return true;
    cleanup_fd int fd =
        open(program->file_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, PR_SOURCE_FILE_MODE);
    if (fd < 0 && errno == EEXIST)
        return pr_error_set(err, PR_BAD_INPUT, "a dataset has the same name as the program, %s",
                            program->file_name);
    return (fd >= 0 && pr_write_all(fd, program->source)) ||
           pr_error_set_system(err, "cannot write %s to the working directory", program->file_name);
}

static bool set_argv(const struct pr_task *task) {
    cleanup_pyobject PyObject *argv = PyList_New(0);
    if (!argv || !pr_list_append_new(argv, PyUnicode_DecodeFSDefault(task->program.file_name)))
        return false;
    for (char **argument = task->args; *argument; argument++)
        if (!pr_list_append_new(argv, PyUnicode_DecodeFSDefault(*argument)))
            return false;
    return PyDict_SetItem(pr_get_sys_dict(), PY_NAME("argv"), argv) == 0;
}

/* Prepends `working_directory` to sys.path, unless the policy has rules: the program could then
 * write a module there and import it without the static check. */
static bool set_search_path(const char *working_directory) {
    if (pr_rules_are_enabled())
        return true;
    cleanup_pyobject PyObject *path = PyUnicode_DecodeFSDefault(working_directory);
    return path && PyList_Insert(PySys_GetObject("path"), 0, path) == 0;
}

/* Sets __file__. For a test runner, also sets __name__ to the file's stem, so that the code under a
 * __main__ guard does not run. */
static bool set_module_attributes(const struct sandbox *sandbox) {
    const struct pr_task *task = &sandbox->task;
    const char *file_name = task->program.file_name;
    PyObject *globals = PyModule_GetDict(sandbox->module);
    cleanup_pyobject PyObject *path =
        PyUnicode_FromFormat("%s/%s", sandbox->working_directory, file_name);
    if (!path || PyDict_SetItem(globals, PY_NAME("__file__"), path) != 0)
        return false;
    if (task->mode != PR_TASK_SERVE && task->mode != PR_TASK_SERVE_LAZILY)
        return true;

    PyObject *module_name =
        PyUnicode_FromStringAndSize(file_name, (Py_ssize_t)strcspn(file_name, "."));
    served_module.module = sandbox->module;
    served_module.module_name = module_name;
    /* A dataclass in the setup code looks up its module in sys.modules. */
    bool add_to_sys_modules = task->mode == PR_TASK_SERVE || *task->program.setup;
    return module_name && PyDict_SetItem(globals, PY_NAME("__name__"), module_name) == 0 &&
           PyDict_SetItem(globals, PY_NAME("__builtins__"), pr_get_real_builtins()) == 0 &&
           pr_library_exclude_module(sandbox->module) &&
           (!add_to_sys_modules ||
            PyDict_SetItem(PyImport_GetModuleDict(), module_name, sandbox->module) == 0);
}

static bool run_setup_code(const char *setup, PyObject *globals) {
    if (!*setup)
        return true;
    served_module.setup_globals =
        pr_run_setup_code(setup, globals) ? PyDict_Copy(globals) : nullptr;
    return served_module.setup_globals != nullptr;
}

PyObject *pr_sandbox_get_setup_globals() {
    return served_module.setup_globals;
}

static bool set_up_sandbox(struct sandbox *sandbox, struct pr_error *err) {
    const struct pr_task *task = &sandbox->task;
    const struct pr_program *program = &task->program;
    if (!pr_channel_receive_task(&sandbox->task, err) || !write_source_file(task, err) ||
        !pr_input_files_write(program->assignment_files, true, err) ||
        !pr_input_files_write(program->extra_files, program->extra_files_are_data, err))
        return false;
    if (program->omit_traceback)
        pr_disable_tracebacks();
    if (!pr_streams_reconfigure(task->interactive) || !set_argv(task) ||
        !set_module_attributes(sandbox) ||
        (task->record_prompts && !pr_prompts_start_recording()) ||
        !pr_module_finder_add_files(program->assignment_files))
        return pr_error_set_from_python(err, "cannot set up the sandbox's interpreter");

    /* The setup code runs before the policy is installed, because the policy does not restrict the
     * assignment's author. It also runs before the submission's files become importable, so that
     * none of them can shadow a library that it imports. */
    PyObject *globals = PyModule_GetDict(sandbox->module);
    if (!run_setup_code(program->setup, globals))
        return pr_error_set_from_setup_code(err);
    return (set_search_path(sandbox->working_directory) &&
            pr_rules_install_in_main_module(globals, sandbox->working_directory) &&
            pr_module_finder_add_files(program->extra_files)) ||
           pr_error_set_from_python(err, "cannot install the policy");
}

static PyObject *check_and_compile(const struct sandbox *sandbox,
                                   const struct pr_module_source *source) {
    if (sandbox->task.mode == PR_TASK_CHECK_CONSTRAINTS)
        return pr_code_constraints_check_source(source->source, source->file_name,
                                                pr_module_finder_get_submission_modules(),
                                                sandbox->task.args);
    return pr_rules_compile_source(source->source, source->file_name,
                                   PyModule_GetDict(sandbox->module));
}

/* Compiles `source`. If it is a notebook with invalid cells, compiles it again without them. */
static PyObject *compile_submission(const struct sandbox *sandbox,
                                    struct pr_module_source *source) {
    const struct pr_program *program = &sandbox->task.program;
    PyObject *code = check_and_compile(sandbox, source);
    bool should_retry = !code && program->is_notebook && program->load_mode != PR_LOAD_STRICT &&
                        pr_module_loader_remove_invalid_cells(source);
    return should_retry ? check_and_compile(sandbox, source) : code;
}

/* Sends `report`, unless the caller is a process that the submission forked. Such a process shares
 * the channel, but its failure is not the run's failure. */
static void send_report(const struct sandbox *sandbox, const struct pr_report *report) {
    cleanup_buffer struct pr_buffer out = {};
    pr_report_encode(&out, report);
    if (getpid() == sandbox->pid)
        (void)pr_send_frames(PR_FD_CHANNEL, &out, nullptr);
}

static void report_failure(const struct sandbox *sandbox, PyObject *exception,
                           bool is_compile_error) {
    cleanup_pyobject PyObject *keepalive = PyList_New(0);
    struct pr_report report = {};
    pr_describe_failure(exception, sandbox->task.program.file_name, &report, keepalive);
    if (is_compile_error)
        pr_classify_compile_error(exception, &report);
    if (PyErr_GivenExceptionMatches(exception, PyExc_SystemExit))
        report.message = "the program exited while it was being loaded, before any test could run";
    send_report(sandbox, &report);
    pr_print_uncaught_exception(exception, report.error.traceback);
}

/* Serves RPCs without executing `code`, which pr_sandbox_load_submission executes on request. */
[[noreturn]] static void serve_lazily(const struct sandbox *sandbox, PyObject *code,
                                      struct pr_module_source source) {
    const struct pr_program *program = &sandbox->task.program;
    pr_served_submission_set((struct pr_served_submission){.code = code,
                                                           .source = source,
                                                           .original_source = program->source,
                                                           .setup = program->setup});
    /* The module leaves sys.modules, so that a test's import triggers the load. */
    if (pr_get_loaded_module(served_module.module_name) == served_module.module)
        PyDict_DelItem(PyImport_GetModuleDict(), served_module.module_name);
    pr_rpc_serve_module(sandbox->module, program->file_name);
}

PyObject *pr_sandbox_load_submission(PyObject *module_name, bool within_test) {
    if (!served_module.module)
        return PyErr_Format(PyExc_RuntimeError, "cannot load %R: this process has no submission",
                            module_name);
    if (PyDict_SetItem(PyImport_GetModuleDict(), module_name, served_module.module) != 0)
        return nullptr;
    return pr_served_submission_execute(PyModule_GetDict(served_module.module), within_test);
}

/* Compiles the submission and does what the task's mode requests. Returns the exit status. */
static int run_submission(const struct sandbox *sandbox) {
    const struct pr_program *program = &sandbox->task.program;
    enum pr_task_mode mode = sandbox->task.mode;
    struct pr_module_source source = {
        .load_mode = mode == PR_TASK_RUN ? PR_LOAD_STRICT : program->load_mode,
        .source = pr_span_to_bytes(program->source),
        .file_name = PyUnicode_DecodeFSDefault(program->file_name),
    };
    cleanup_pyobject PyObject *code =
        source.source && source.file_name ? compile_submission(sandbox, &source) : nullptr;
    if (code && (mode == PR_TASK_STATIC_CHECK || mode == PR_TASK_CHECK_CONSTRAINTS))
        return EXIT_SUCCESS;
    if (code && sandbox->task.notify_compiled)
        (void)pr_send_fixed_frame(PR_FD_CHANNEL, PR_MSG_SOURCE_COMPILED, nullptr, 0, nullptr);
    if (code && served_module.module &&
        pr_shared_state_is_modified_by_code(code, served_module.setup_globals))
        pr_rpc_mark_inexact();
    if (code && (mode == PR_TASK_SERVE || mode == PR_TASK_SERVE_LAZILY))
        pr_identity_scan_check_code(code);
    if (code && mode == PR_TASK_SERVE_LAZILY)
        serve_lazily(sandbox, code, source);

    PyObject *globals = PyModule_GetDict(sandbox->module);
    cleanup_pyobject PyObject *result =
        code ? pr_module_loader_run_code(&source, code, globals) : nullptr;
    if (result && mode == PR_TASK_SERVE)
        pr_rpc_serve_module(sandbox->module, program->file_name);
    if (result)
        return EXIT_SUCCESS;

    cleanup_pyobject PyObject *exception = pr_take_exception();
    if (mode == PR_TASK_RUN && PyErr_GivenExceptionMatches(exception, PyExc_SystemExit))
        return pr_handle_system_exit(exception);
    report_failure(sandbox, exception, !code);
    return EXIT_FAILURE;
}

void pr_sandbox_run_task(const char *working_directory) {
    struct sandbox sandbox = {.working_directory = working_directory,
                              .pid = getpid(),
                              .module = TAKE_PTR(empty_main_module)};
    struct pr_error err;
    if (!set_up_sandbox(&sandbox, &err))
        pr_channel_exit_with_error(&err);
    if (sandbox.task.mode == PR_TASK_SESSION)
        pr_session_serve_executions(sandbox.module);

    pr_channel_send_begin();
    int status = run_submission(&sandbox);
    pr_shut_down_interpreter(TAKE_PTR(sandbox.module), status);
}
