#include "guest/zygote/interpreter.h"

#include "guest/python/python.h"

#include "common/ipc/sandbox_protocol.h"
#include "config.h"
#include "guest/isolation/isolation.h"
#include "guest/isolation/mounts.h"
#include "guest/policy/rules.h"
#include "guest/rpc/rpc.h"
#include "guest/sandbox/sandbox.h"
#include "guest/test_runner/test_runner.h"
#include "guest/zygote/warm_up.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>

constexpr size_t THREAD_STACK_SIZE = 8 << 20;

/* By default, glibc gives each thread a malloc arena and a stack as large as the main one. */
static bool set_thread_defaults(struct pr_error *err) {
    mallopt(M_ARENA_MAX, 1);
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0 ||
        pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE) != 0 ||
        pthread_setattr_default_np(&attributes) != 0)
        return pr_error_set(err, PR_SYSTEM, "cannot set the default thread stack size to %zu bytes",
                            THREAD_STACK_SIZE);
    return true;
}

static bool initialize_python(const struct pr_zygote_options *options, struct pr_error *err) {
    PyPreConfig preconfig;
    PyPreConfig_InitIsolatedConfig(&preconfig);
    preconfig.isolated = 0;
    preconfig.use_environment = 1;
    preconfig.utf8_mode = 1;
    preconfig.configure_locale = 1;
    PyStatus status = Py_PreInitialize(&preconfig);
    PyConfig config;
    PyConfig_InitIsolatedConfig(&config);
    /* sys.flags must match plain python3. This is safe because the host sets the environment. */
    config.isolated = config.safe_path = 0;
    config.use_environment = 1;
    config.site_import = 0;
    config.write_bytecode = 0;
    config.install_signal_handlers = 1;
    config.use_hash_seed = 1;
    config.hash_seed = (unsigned long)options->hash_seed;
    /* Python derives sys.prefix and sys.path from this path, and subprocesses execute it. */
    if (!PyStatus_Exception(status))
        status = PyConfig_SetBytesString(&config, &config.executable, PYTHON_EXECUTABLE);
    pr_test_runner_register_modules();
    if (!PyStatus_Exception(status))
        status = Py_InitializeFromConfig(&config);
    PyConfig_Clear(&config);
    return !PyStatus_Exception(status) || pr_error_set(err, PR_SYSTEM, "cannot initialize %s: %s",
                                                       PYTHON_EXECUTABLE, status.err_msg);
}

/* Python 3.14 reads the main stack's bounds from /proc, and assumes a small stack without it. */
static bool set_stack_bounds() {
#if PY_VERSION_HEX >= 0x030E0100
    constexpr size_t MAX_USED_STACK_SIZE = 256 << 10;
    struct rlimit limit;
    if (getrlimit(RLIMIT_STACK, &limit) != 0 || limit.rlim_cur <= 2 * MAX_USED_STACK_SIZE)
        return true;
    size_t size = limit.rlim_cur - MAX_USED_STACK_SIZE;
    return PyUnstable_ThreadState_SetStackProtection(
               PyThreadState_Get(), (char *)__builtin_frame_address(0) - size, size) == 0;
#else
    return true;
#endif
}

/* Steals the reference to `value`. Returns false if `value` is null. */
static bool add_builtin(const char *name, PyObject *value) {
    cleanup_pyobject PyObject *owned_value = value;
    return owned_value && PyObject_SetAttrString(pr_get_loaded_module(PY_NAME("builtins")), name,
                                                 owned_value) == 0;
}

/* Returns a new `copyright` object. Its constructor imports `os` but uses it only for files, so a
 * placeholder in sys.modules avoids the import. */
static PyObject *create_copyright_printer(PyObject *site_builtins) {
    PyObject *modules = PyImport_GetModuleDict();
    PyObject *os_module = PyDict_SetDefault(modules, PY_NAME("os"), site_builtins);
    if (!os_module)
        return nullptr;
    cleanup_pyobject PyObject *printer =
        PyObject_CallMethod(site_builtins, "_Printer", "ss", "copyright", Py_GetCopyright());
    if (!printer || (os_module == site_builtins && PyDict_DelItem(modules, PY_NAME("os")) != 0))
        return nullptr;
    return TAKE_PTR(printer);
}

/* Adds the paths and builtins that the `site` module would. Importing `site` would also import
 * `os`, which makes every fork slower. */
static bool emulate_site_module(char *const *site_paths) {
    for (char *const *path = site_paths; *path; path++)
        if (!pr_list_append_new(PySys_GetObject("path"), PyUnicode_DecodeFSDefault(*path)))
            return false;
    cleanup_pyobject PyObject *module = PyImport_ImportModule("_sitebuiltins");
    const char *eof_hint = "Ctrl-D (i.e. EOF)";
    return module &&
           add_builtin("exit", PyObject_CallMethod(module, "Quitter", "ss", "exit", eof_hint)) &&
           add_builtin("quit", PyObject_CallMethod(module, "Quitter", "ss", "quit", eof_hint)) &&
           add_builtin("help", PyObject_CallMethod(module, "_Helper", nullptr)) &&
           add_builtin("copyright", create_copyright_printer(module)) &&
           add_builtin("credits", Py_XNewRef(pr_get_builtin("copyright"))) &&
           add_builtin("license", Py_XNewRef(pr_get_builtin("copyright")));
}

/* Calls `module`.`name` with `argument`, or with no argument if it is null. */
static bool call_function(const char *module, const char *name, PyObject *argument) {
    cleanup_pyobject PyObject *function = pr_import_attribute(module, name);
    cleanup_pyobject PyObject *result =
        function ? PyObject_CallFunctionObjArgs(function, argument, nullptr) : nullptr;
    return result != nullptr;
}

static bool set_max_int_digits(int64_t digit_count) {
    cleanup_pyobject PyObject *argument = PyLong_FromLongLong(digit_count);
    return argument && call_function("sys", "set_int_max_str_digits", argument);
}

/* Also updates posix.environ, the copy of the environment that backs os.environ. */
static bool set_environment_variable(const char *name, const char *value) {
    cleanup_pyobject PyObject *variables =
        PyObject_GetAttr(pr_get_loaded_module(PY_NAME("posix")), PY_NAME("environ"));
    cleanup_pyobject PyObject *name_bytes = PyBytes_FromString(name),
                              *value_bytes = PyBytes_FromString(value);
    return variables && name_bytes && value_bytes &&
           PyDict_SetItem(variables, name_bytes, value_bytes) == 0 &&
           (setenv(name, value, 1) == 0 || PyErr_NoMemory());
}

static bool set_home_directory(const char *path) {
    return set_environment_variable("HOME", path) && set_environment_variable("TMPDIR", path);
}

static bool prepare_for_libraries(struct pr_error *err) {
    const char *home_path = pr_isolation_create_preload_home(err);
    if (!home_path)
        return false;
    cleanup_pyobject PyObject *figures =
        set_home_directory(home_path) ? PyImport_ImportModule("_proctor.figures") : nullptr;
    return figures || pr_error_set_from_python(err, "cannot import _proctor.figures");
}

static bool preload_modules(const struct pr_zygote_config *config, struct pr_error *err) {
    if (config->options.has_libraries && !prepare_for_libraries(err))
        return false;
    for (char **name = config->preload_modules; *name; name++) {
        Py_XDECREF(PyImport_ImportModule(*name));
        /* A job that imports a missing or broken module reports the error itself. */
        PyErr_Clear();
    }
    /* tempfile caches the first directory that it finds, which may be the preload home. */
    PyObject *tempfile = pr_get_loaded_module(PY_NAME("tempfile"));
    return (set_home_directory(PR_WORKSPACE_PATH) &&
            (!tempfile || PyObject_SetAttrString(tempfile, "tempdir", Py_None) == 0)) ||
           pr_error_set_from_python(err, "cannot reset HOME and TMPDIR after preloading");
}

/* A child's garbage collector never visits frozen objects, so their pages stay shared. */
static bool prepare_for_forking(bool many_runs) {
    return (!many_runs || pr_warm_up_interpreter()) && call_function("gc", "freeze", nullptr);
}

void pr_interpreter_get_version(char *version, size_t size) {
    const char *full_version = Py_GetVersion();
    snprintf(version, size, "%.*s", (int)strcspn(full_version, " "), full_version);
}

bool pr_interpreter_start(const struct pr_zygote_config *config, struct pr_error *err) {
    if (!set_thread_defaults(err) || !initialize_python(&config->options, err))
        return false;
    PyGC_Disable();
    if (!set_stack_bounds() || !pr_intern_names() || !emulate_site_module(config->site_paths) ||
        !set_max_int_digits(config->options.max_int_digits) ||
        !set_home_directory(PR_WORKSPACE_PATH))
        return pr_error_set_from_python(err, "cannot configure the interpreter");
    if (!preload_modules(config, err))
        return false;
    if (!pr_rules_init(config) || !pr_rpc_init() || !pr_test_runner_init() || !pr_sandbox_init() ||
        !prepare_for_forking(config->options.many_runs))
        return pr_error_set_from_python(err, "cannot initialize the zygote's Python modules");
    return true;
}

/* Unlike `random`, numpy does not reseed its global generator at a fork. */
static bool reseed_numpy() {
    return !pr_get_loaded_module(PY_NAME("numpy.random")) ||
           call_function("numpy.random", "seed", nullptr);
}

void pr_interpreter_reset_for_child(const char *working_directory) {
    PyGC_Enable();
    bool has_default_home = strcmp(working_directory, PR_WORKSPACE_PATH) == 0;
    if ((has_default_home || set_home_directory(working_directory)) && reseed_numpy())
        return;
    struct pr_error err;
    pr_error_set_from_python(&err, "cannot reset the interpreter after the fork");
    pr_channel_exit_with_error(&err);
}
