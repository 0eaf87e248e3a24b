/* Fuzzes everything that a test runner reads from a sandbox while it waits for a reply: requests
 * on an exported object, values, changes to shared values, and exceptions. The input is a series of
 * messages from the sandbox, each preceded by its type and a 16-bit length. */
#include "guest/rpc/rpc.h"

#include "guest/python/python.h"

#include "common/ipc/socket.h"
#include "common/ipc/zygote_protocol.h"
#include "guest/embedded_python.h"
#include "guest/rpc/assignment_objects.h"
#include "guest/rpc/class_proxy.h"
#include "guest/rpc/connection.h"
#include "guest/rpc/handles.h"
#include "guest/rpc/message.h"
#include "guest/rpc/proxy_type.h"
#include "guest/rpc/remote_exception.h"
#include "guest/rpc/shared_values.h"
#include "guest/rpc/status.h"
#include "guest/rpc/wire_format.h"
#include "guest/test_runner/test_runner.h"
#include "target.h"

#include <sys/socket.h>

/* In an input, this ID is a placeholder for the address of `exported_object`. */
constexpr int64_t EXPORTED_OBJECT_ID = 0x4c454e544c454e54;
constexpr int64_t MAX_SEED_SHARED_ID = 600;

static int sandbox_fd;
static struct pr_span unsent_input;
static PyObject *module, *exported_object;

size_t fuzz_accepted_count;

static const char definitions[] =
    "from collections import *\n"
    "import array, datetime, decimal, enum, fractions, pathlib, re, types, uuid\n"
    "cycle = ([],); cycle[0].append(cycle)\n"
    "sparse_set = set(range(0, 160, 8)); sparse_set -= {8, 16}\n"
    "def make_derived(base, *args): return type('Derived', (base,), {})(*args)\n"
    "chained = KeyError([1]); chained.__cause__ = OSError(2, 'missing')\n"
    "values = [(None, 1, -2.5, 10**30, 1j, 'é', b'b', ['x' * 70] * 2), cycle, sparse_set,\n"
    "  chained, {(1,): frozenset('ab')}, bytearray(b'a'), range(3), slice(1), {1: 2}.items(),\n"
    "  int, deque, OrderedDict(a=1), Counter('aa'), defaultdict(list), deque([1], 2),\n"
    "  ChainMap({1: 2}), UserDict(a=1), UserList([1]), UserString('a'),\n"
    "  types.SimpleNamespace(a=1), array.array('i', [1]), decimal.Decimal('1.5'),\n"
    "  fractions.Fraction(1, 3), uuid.UUID(int=1), pathlib.Path('a'), re.compile('a'),\n"
    "  datetime.datetime(2020, 1, 2, tzinfo=datetime.timezone.utc), make_derived(object),\n"
    "  make_derived(int, 1), make_derived(dict, {1: 2}), make_derived(set, [1, 2]),\n"
    "  make_derived(frozenset, [1]), make_derived(ValueError, 1), make_derived(deque, [1]),\n"
    "  len, StopIteration(1), ExceptionGroup('g', [chained]), SyntaxError('a'),\n"
    "  UnicodeDecodeError('a', b'b', 0, 1, 'c'), types.MappingProxyType({1: 2}),\n"
    "  memoryview(b'a'), make_derived(UserDict, {1: 2}), tuple(range(256)),\n"
    "  make_derived(OSError, 2, 'missing', 'name'), re.error('a'), iter([]),\n"
    "  enum.IntEnum('E', 'A').A]\n"
    "import inspect, typing\n"
    "class Node:\n"
    "    __slots__ = ('key', '__dict__')\n"
    "    def __hash__(self): return hash(self.key)\n"
    "Color, sentinel = enum.Enum('Color', 'RED'), object()\n"
    "node = Node(); node.key, node.links = 1, [node, Color.RED, sentinel]\n"
    "assignment_names = tuple(('__main__', name, name == 'Node')\n"
    "  for name in ('Node', 'Color', 'Color.RED', 'sentinel'))\n"
    "values += [{node: Node}, list[int], int | None, typing.Dict[str, typing.Optional['Node']],\n"
    "  typing.Annotated[typing.Literal[1], 2], typing.NoReturn, inspect.signature(sorted),\n"
    "  enum.Enum, (n for n in ()), node.__hash__]\n"
    "class Exported:\n"
    "    _secret = 'SECRET'\n"
    "    public = [1]\n"
    "    def __call__(self, *args, **kwargs): return args\n"
    "    def __add__(self, other): return other\n"
    "exported_object = Exported()\n";

/* Disables leak detection, because the interpreter is never finalized. */
const char *__asan_default_options();
const char *__asan_default_options() {
    return "detect_leaks=0:allocator_may_return_null=1";
}

static void start_python() {
    if (Py_IsInitialized())
        return;
    pr_test_runner_register_modules();
    REQUIRE(pr_test_start_python());
    REQUIRE(pr_test_run_python(
        "import _warnings; _warnings.filters[:] = [('ignore', None, Warning, None, 0)]"));
    REQUIRE(pr_rpc_init());
    REQUIRE(pr_test_run_python(definitions));
    REQUIRE(pr_assignment_objects_resolve_names(
        PyDict_GetItemString(pr_test_get_globals(), "assignment_names")));
    Py_XDECREF(pr_assignment_objects_take_unbound_names());
    exported_object = PyDict_GetItemString(pr_test_get_globals(), "exported_object");
    int socket_fds[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, socket_fds) == 0 &&
            dup2(socket_fds[0], PR_FD_RPC) >= 0);
    sandbox_fd = socket_fds[1];
}

static void check_output_has_no_secret() {
    char bytes[64 * 1024];
    for (ssize_t size; (size = recv(sandbox_fd, bytes, sizeof bytes, MSG_DONTWAIT)) > 0;)
        REQUIRE(!memmem(bytes, (size_t)size, "SECRET", strlen("SECRET")));
}

/* Sends the next message of the input. An empty message follows the last, and ends the
 * exchange. */
static void send_next_message() {
    check_output_has_no_secret();
    if (recv(PR_FD_RPC, &(char){}, 1, MSG_PEEK | MSG_DONTWAIT) > 0)
        return;
    struct pr_reader in = {.remaining = unsent_input};
    uint8_t type = pr_get_byte(&in);
    uint16_t size;
    pr_get_struct(&in, &size);
    struct pr_span fields =
        pr_get_raw_bytes(&in, size < in.remaining.size ? size : in.remaining.size);
    unsent_input = in.failed ? pr_span_from_string(nullptr) : in.remaining;
    cleanup_buffer struct pr_buffer out = {};
    size_t frame_offset = pr_frame_begin(&out, type);
    pr_buffer_append(&out, fields.data, fields.size);
    pr_frame_end(&out, frame_offset);
    for (char *match; (match = memmem(out.data, out.size, &(int64_t){EXPORTED_OBJECT_ID},
                                      sizeof EXPORTED_OBJECT_ID));)
        memcpy(match, &(int64_t){(intptr_t)exported_object}, sizeof EXPORTED_OBJECT_ID);
    REQUIRE(pr_send_frames(sandbox_fd, &out, nullptr));
}

static void drop_shared_value(int64_t id) {
    struct pr_reader ids = {.remaining = {(const char *)(int64_t[]){id, 0}, 2 * sizeof id}};
    pr_shared_values_decode_dropped(&ids);
}

/* Removes the classes and shared values that `input` may have defined. An ID can be defined only
 * once, so leftover entries would change the result of the next input. */
static void reset_tables(struct pr_span input) {
    for (size_t offset = 0; offset + sizeof(int64_t) <= input.size; offset++) {
        int64_t id;
        memcpy(&id, input.data + offset, sizeof id);
        drop_shared_value(id);
        PyObject *class_proxy = offset > 0 && input.data[offset - 1] == PR_TAG_CLASS_PROXY
                                    ? pr_handles_find_imported(id)
                                    : nullptr;
        if (class_proxy && pr_is_class_proxy(class_proxy)) {
            pr_handles_release_imported(id);
            Py_DECREF(class_proxy);
        }
    }
}

/* Appends `message` with `value` to `seed`. Uses the real encoder, so that the seed is valid. */
static void append_message_keeping_values(struct pr_buffer *seed, struct pr_rpc_message message,
                                          PyObject *value) {
    REQUIRE(pr_rpc_message_send(&message, value, PyList_New(0), nullptr));
    static char frame[64 * 1024];
    ssize_t size = recv(sandbox_fd, frame, sizeof frame, 0);
    struct pr_span fields = pr_frame_get_fields((struct pr_span){frame, (size_t)size}).remaining;
    pr_put_struct(seed, &(uint8_t){message.type});
    pr_put_struct(seed, &(uint16_t){(uint16_t)fields.size});
    pr_buffer_append(seed, fields.data, fields.size);
}

/* Appends a message, and then stops sharing its values. */
static void append_message(struct pr_buffer *seed, struct pr_rpc_message message, PyObject *value) {
    append_message_keeping_values(seed, message, value);
    for (int64_t id = 1; id < MAX_SEED_SHARED_ID; id++)
        drop_shared_value(id);
}

static void connect_as_test_runner() {
    cleanup_buffer struct pr_buffer first_message = {};
    append_message(&first_message, (struct pr_rpc_message){.type = PR_RPC_RETURN},
                   PyModule_New("solution"));
    unsent_input = pr_buffer_get_span(&first_message);
    module = pr_rpc_connect((struct pr_rpc_hooks){.wait_for_input = send_next_message});
    REQUIRE(module);
}

static void exercise_value(PyObject *value) {
    cleanup_pyobject PyObject *keep_alive = PyList_New(0);
    struct pr_report report = {};
    REQUIRE(!pr_remote_exception_get_report(value, &report, keep_alive) ||
            pr_verdict_is_self_reportable(report.verdict));
    Py_XDECREF(PyObject_Repr(value));
    PyErr_Clear();
    Py_XDECREF(PyObject_Str(value));
    PyErr_Clear();
    PyObject_RichCompareBool(value, keep_alive, Py_EQ);
    PyErr_Clear();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    /* The test runner may echo its input, which would look like a leak of the secret. */
    if (memmem(data, size, "SECRET", strlen("SECRET")))
        return 0;
    start_python();
    if (!module)
        connect_as_test_runner();
    unsent_input = (struct pr_span){(const char *)data, size};
    pr_rpc_clear_disconnected();
    pr_rpc_reset_test_state();
    cleanup_pyobject PyObject *value =
        pr_connection_send_request(PR_OP_GETITEM, PyTuple_Pack(2, module, exported_object), false);
    REQUIRE((value == nullptr) == (PyErr_Occurred() != nullptr));
    cleanup_pyobject PyObject *exception = pr_take_exception();
    fuzz_accepted_count += !pr_rpc_get_status()->disconnected;
    exercise_value(value ? value : exception);
    pr_rpc_set_disconnected(nullptr);
    reset_tables((struct pr_span){(const char *)data, size});
    return 0;
}

static void add_request_seeds(void (*add_seed)(struct pr_span seed)) {
    cleanup_pyobject PyObject *proxy = pr_get_or_create_proxy(EXPORTED_OBJECT_ID, Py_None);
    const struct {
        enum pr_operation operation;
        PyObject *operands;
    } requests[] = {
        {PR_OP_GETATTR, Py_BuildValue("Os", proxy, "public")},
        {PR_OP_GETATTR, Py_BuildValue("Os", proxy, "_secret")},
        {PR_OP_SETATTR, Py_BuildValue("Os[i]", proxy, "other", 1)},
        {PR_OP_CALL, Py_BuildValue("O([i]i)(s)", proxy, 1, 2, "key")},
        {PR_OP_ADD, Py_BuildValue("O{ii}", proxy, 1, 2)},
    };
    PR_FOR_EACH(request, requests) {
        cleanup_buffer struct pr_buffer seed = {};
        append_message(
            &seed, (struct pr_rpc_message){.type = PR_RPC_REQUEST, .operation = request->operation},
            request->operands);
        append_message(&seed, (struct pr_rpc_message){.type = PR_RPC_RETURN}, Py_NewRef(Py_None));
        add_seed(pr_buffer_get_span(&seed));
    }
}

/* Adds a seed that passes the container `expression` in a request, and patches it in the reply. */
static void add_patch_seed(void (*add_seed)(struct pr_span seed), const char *expression) {
    cleanup_pyobject PyObject *proxy = pr_get_or_create_proxy(EXPORTED_OBJECT_ID, Py_None);
    cleanup_pyobject PyObject *container = pr_test_evaluate_python(expression);
    cleanup_pyobject PyObject *key = PyLong_FromLong(1);
    cleanup_buffer struct pr_buffer seed = {};
    append_message_keeping_values(
        &seed, (struct pr_rpc_message){.type = PR_RPC_REQUEST, .operation = PR_OP_SETATTR},
        Py_BuildValue("OsO", proxy, "other", container));
    REQUIRE(PyObject_SetItem(container, key, Py_True) == 0);
    append_message(&seed, (struct pr_rpc_message){.type = PR_RPC_RETURN}, Py_NewRef(Py_None));
    add_seed(pr_buffer_get_span(&seed));
}

void generate_fuzz_seeds(void (*add_seed)(struct pr_span seed)) {
    start_python();
    PyObject *values = PyDict_GetItemString(pr_test_get_globals(), "values");
    cleanup_buffer struct pr_buffer report = {};
    pr_report_encode(&report, &(struct pr_report){.verdict = PR_RUNTIME_ERROR});
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(values); i++) {
        PyObject *value = PyList_GET_ITEM(values, i);
        struct pr_rpc_message raised = {.type = PR_RPC_RAISE,
                                        .report = pr_buffer_get_span(&report)};
        cleanup_buffer struct pr_buffer seed = {};
        append_message(&seed,
                       PyExceptionInstance_Check(value)
                           ? raised
                           : (struct pr_rpc_message){.type = PR_RPC_RETURN},
                       Py_NewRef(value));
        add_seed(pr_buffer_get_span(&seed));
    }
    add_request_seeds(add_seed);
    add_patch_seed(add_seed, "[0] * 128");
    add_patch_seed(add_seed, "dict.fromkeys(range(64))");
}
