#include "guest/rpc/shared_values.h"

#include "common/base/os.h"
#include "guest/rpc/container_patch.h"
#include "guest/rpc/containers.h"
#include "guest/rpc/status.h"
#include "guest/rpc/value_types.h"

#include <search.h>

/* A value from a large message stays cached for reuse until this process has received another
 * RETENTION_BYTES in large messages. */
constexpr size_t LARGE_MESSAGE_SIZE = 16 << 10;
constexpr uint64_t RETENTION_BYTES = 4 << 20;

/* Budgets and costs are estimates in nanoseconds. They are counted instead of measured, so that
 * system load cannot change a verdict. */
constexpr int64_t TEST_BUDGET_NS = 500'000'000;
constexpr int64_t MESSAGE_BUDGET_NS = 4'000;
constexpr int64_t ENTRY_COST_NS = 30;
constexpr int64_t DICT_ITEM_COST_NS = 3;
constexpr int64_t OTHER_ITEM_COST_NS = 30;
constexpr int64_t ADAPTER_COST_NS = 200'000;
constexpr int64_t TRANSFERRED_ITEM_COST_NS = 50;
constexpr int64_t LIST_ITEMS_PER_NS = 8;
constexpr int64_t BYTES_PER_NS = 4;

/* Reference cycles are collected at the start of a test, and whenever the table has doubled, if it
 * has at least this many entries. */
constexpr size_t MIN_COLLECTED_ENTRY_COUNT = 256;

/* Every message visits every entry, so few are spent on the identity of small values. */
constexpr int MAX_IDENTITIES_PER_MESSAGE = 32;
constexpr size_t MAX_ENTRY_COUNT_FOR_IDENTITIES = 250;
constexpr long MIN_SINGLETON_INT = -5;
constexpr long MAX_SINGLETON_INT = PY_VERSION_HEX >= 0x030F0000 ? 1024 : 256;

struct shared_value {
    struct shared_value *next, *previous; /* a circular list, ordered by `last_referenced` */
    PyObject *object, *snapshot;
    const struct pr_value_type *type;
    int64_t id;
    Py_ssize_t
        end_position; /* for a dict: the PyDict_Next position after the snapshot's last item */
    pr_message_number last_referenced, last_transferred;
    uint64_t retained_until; /* a value of `large_message_bytes`, or 0 */
    bool is_flat;            /* every item is an immutable scalar */

    /* These members are valid only during a cycle collection. */
    bool is_reachable;
    int32_t internal_reference_count; /* from this table, other entries and their snapshots */
    struct shared_value *next_to_visit;
};

static struct {
    struct shared_value list_head;
    struct shared_value *sweep_start; /* the first entry that the current message may drop */
    void *by_object, *by_id;          /* tsearch trees, which need a third of a dict's memory */
    int64_t local_id_count, budget_ns;
    pr_message_number current_message;
    pr_message_number last_nested_reference; /* the last message to reference a non-flat value */
    uint64_t large_message_bytes;
    size_t entry_count, surviving_entry_count; /* now, and after the last cycle collection */
    int identity_count; /* the small values that the current message has started to share */
    bool is_large_message, was_budget_reset;
    bool has_checked_all; /* the current message compared every entry with its snapshot */
} table = {.list_head = {.next = &table.list_head, .previous = &table.list_head},
           .budget_ns = TEST_BUDGET_NS};

pr_message_number pr_shared_values_begin_message(size_t received_size) {
    table.is_large_message = received_size >= LARGE_MESSAGE_SIZE;
    table.large_message_bytes += table.is_large_message ? received_size : 0;
    table.budget_ns += MESSAGE_BUDGET_NS;
    table.identity_count = 0;
    return ++table.current_message;
}

void pr_shared_values_reset_budget() {
    table.budget_ns = TEST_BUDGET_NS;
    table.surviving_entry_count = 0;
    table.was_budget_reset = true;
}

bool pr_shared_values_take_reset_flag() {
    bool was_budget_reset = table.was_budget_reset;
    table.was_budget_reset = false;
    return was_budget_reset;
}

static int compare_objects(const void *left, const void *right) {
    uintptr_t a = (uintptr_t)((const struct shared_value *)left)->object,
              b = (uintptr_t)((const struct shared_value *)right)->object;
    return (a > b) - (a < b);
}

static int compare_ids(const void *left, const void *right) {
    int64_t a = ((const struct shared_value *)left)->id,
            b = ((const struct shared_value *)right)->id;
    return (a > b) - (a < b);
}

static struct shared_value *find_by_object(PyObject *object) {
    struct shared_value **node =
        tfind(&(struct shared_value){.object = object}, &table.by_object, compare_objects);
    return node ? *node : nullptr;
}

static struct shared_value *find_by_id(int64_t id) {
    struct shared_value **node = tfind(&(struct shared_value){.id = id}, &table.by_id, compare_ids);
    return node ? *node : nullptr;
}

static void unlink_entry(struct shared_value *entry) {
    if (table.sweep_start == entry)
        table.sweep_start = entry->next;
    entry->previous->next = entry->next;
    entry->next->previous = entry->previous;
}

static void append_entry(struct shared_value *entry) {
    entry->last_referenced = table.current_message;
    entry->next = &table.list_head;
    entry->previous = table.list_head.previous;
    entry->previous->next = table.list_head.previous = entry;
}

/* Moves `entry`, which may be null, to the end of the list. Returns `entry`. */
static struct shared_value *mark_referenced(struct shared_value *entry) {
    if (!entry || entry->last_referenced == table.current_message)
        return entry;
    if (!entry->is_flat)
        table.last_nested_reference = table.current_message;
    if (entry->retained_until)
        entry->retained_until = table.large_message_bytes + RETENTION_BYTES;
    unlink_entry(entry);
    append_entry(entry);
    return entry;
}

int64_t pr_shared_values_find_id(PyObject *object) {
    const struct shared_value *entry = mark_referenced(find_by_object(object));
    return entry ? entry->id : 0;
}

PyObject *pr_shared_values_find_object(int64_t id) {
    const struct shared_value *entry = mark_referenced(find_by_id(id));
    return entry ? entry->object : nullptr;
}

static bool is_immutable_scalar(PyObject *item) {
    return PyLong_CheckExact(item) || PyUnicode_CheckExact(item) || PyFloat_CheckExact(item) ||
           PyBytes_CheckExact(item) || PyBool_Check(item) || item == Py_None;
}

static bool is_flat_immutable(PyObject *object) {
    if (!PyTuple_Check(object))
        return is_immutable_scalar(object) || PyUnicode_Check(object) || PyBytes_Check(object);
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(object); i++)
        if (!is_immutable_scalar(PyTuple_GET_ITEM(object, i)))
            return false;
    return true;
}

static bool add_entry(int64_t id, PyObject *object, uint64_t retained_until) {
    struct shared_value *entry = PyMem_Malloc(sizeof *entry);
    if (!entry)
        return PyErr_NoMemory();
    *entry = (struct shared_value){.object = Py_NewRef(object),
                                   .id = id,
                                   .retained_until = retained_until,
                                   .is_flat = is_flat_immutable(object)};
    append_entry(entry);
    table.entry_count++;
    return (tsearch(entry, &table.by_id, compare_ids) &&
            tsearch(entry, &table.by_object, compare_objects)) ||
           PyErr_NoMemory();
}

int64_t pr_shared_values_add_local(PyObject *object) {
    /* The test runner allocates odd IDs, and the sandbox even IDs. */
    int64_t id = 2 * ++table.local_id_count + pr_rpc_is_test_runner();
    return add_entry(id, object, 0) ? id : 0;
}

bool pr_shared_values_add_remote(int64_t id, PyObject *object) {
    bool is_reserved = pr_rpc_is_test_runner() && id % 2 == 1;
    if (id <= 0 || is_reserved || find_by_id(id) || find_by_object(object))
        return pr_rpc_raise_malformed("a shared value ID is invalid or already in use");
    return add_entry(id, object,
                     table.is_large_message ? table.large_message_bytes + RETENTION_BYTES : 0);
}

bool pr_shared_values_has_snapshot(PyObject *container) {
    const struct shared_value *entry = find_by_object(container);
    return entry && entry->snapshot;
}

/* Returns true if the peer may decode `object` as a singleton, which cannot have two IDs. */
static bool may_be_singleton(PyObject *object) {
    if (PyLong_CheckExact(object)) {
        int overflow;
        long number = PyLong_AsLongAndOverflow(object, &overflow);
        return !overflow && number >= MIN_SINGLETON_INT && number <= MAX_SINGLETON_INT;
    }
    if (PyUnicode_CheckExact(object))
        return PyUnicode_GET_LENGTH(object) < 2 || PyUnicode_CHECK_INTERNED(object);
    if (PyTuple_Check(object))
        return PyTuple_GET_SIZE(object) == 0;
    return !PyFloat_CheckExact(object) &&
           !(PyBytes_CheckExact(object) && PyBytes_GET_SIZE(object) > 1);
}

bool pr_shared_values_should_keep_identity(PyObject *object) {
    if (!pr_rpc_get_status()->is_inexact || table.identity_count >= MAX_IDENTITIES_PER_MESSAGE ||
        table.entry_count >= MAX_ENTRY_COUNT_FOR_IDENTITIES || !is_flat_immutable(object) ||
        may_be_singleton(object))
        return false;
    table.identity_count++;
    return true;
}

Py_ssize_t pr_shared_values_count_unchanged_prefix(PyObject *container) {
    const struct shared_value *entry =
        PyList_Check(container) ? find_by_object(container) : nullptr;
    if (!entry || !entry->snapshot)
        return 0;
    Py_ssize_t length = 0;
    Py_ssize_t max_length =
        (Py_ssize_t)pr_min(PyList_GET_SIZE(container), PyList_GET_SIZE(entry->snapshot));
    while (length < max_length &&
           PyList_GET_ITEM(container, length) == PyList_GET_ITEM(entry->snapshot, length))
        length++;
    return length;
}

/* Returns true if a key of `entry` that is deleted and inserted again must count as a change. That
 * affects only a test's iterator, and so only whether the connection is exact. */
static bool tracks_reinsertion(const struct shared_value *entry) {
    return PyDict_Check(entry->object) && !pr_rpc_is_test_runner() &&
           !pr_rpc_get_status()->is_inexact;
}

static void record_end_position(struct shared_value *entry) {
    entry->end_position = 0;
    if (tracks_reinsertion(entry))
        for (Py_ssize_t position = 0; PyDict_Next(entry->object, &position, nullptr, nullptr);)
            entry->end_position = position;
}

static bool has_reinserted_key(const struct shared_value *entry) {
    return tracks_reinsertion(entry) &&
           PyDict_Next(entry->object, &(Py_ssize_t){entry->end_position}, nullptr, nullptr);
}

bool pr_shared_values_update_snapshot(PyObject *container, Py_ssize_t prefix_length,
                                      PyObject *items) {
    struct shared_value *entry = find_by_object(container);
    if (!entry || (prefix_length > 0 && !(entry->snapshot && PyList_Check(container))))
        return pr_rpc_raise_malformed("an updated container has no snapshot");
    Py_ssize_t count = PyList_GET_SIZE(items);
    entry->type = pr_value_type_find_for_container(container);
    entry->last_transferred = table.current_message;
    record_end_position(entry);
    entry->is_flat |= prefix_length == 0;
    for (Py_ssize_t i = 0; entry->is_flat && i < count; i++)
        entry->is_flat = is_immutable_scalar(PyList_GET_ITEM(items, i));
    table.budget_ns -= entry->snapshot ? count * TRANSFERRED_ITEM_COST_NS : 0;
    if (prefix_length > 0)
        return PyList_SetSlice(entry->snapshot, prefix_length, PY_SSIZE_T_MAX, items) == 0;
    Py_XSETREF(entry->snapshot, Py_NewRef(items));
    return true;
}

PyObject *pr_shared_values_create_patch(PyObject *container, Py_ssize_t *deleted_count) {
    const struct shared_value *entry = find_by_object(container);
    return entry && entry->snapshot
               ? pr_container_patch_create(container, entry->snapshot, deleted_count)
               : nullptr;
}

bool pr_shared_values_record_patch(PyObject *container, PyObject *patch) {
    struct shared_value *entry = find_by_object(container);
    if (!entry || !entry->snapshot)
        return pr_rpc_raise_malformed("a patched container has no snapshot");
    entry->last_transferred = table.current_message;
    record_end_position(entry);
    for (Py_ssize_t i = 0; entry->is_flat && i < PyList_GET_SIZE(patch); i++)
        entry->is_flat = is_immutable_scalar(PyList_GET_ITEM(patch, i));
    cleanup_pyobject PyObject *snapshot = Py_NewRef(entry->snapshot);
    return pr_container_patch_update_snapshot(container, snapshot);
}

static int64_t estimate_comparison_ns(const struct shared_value *entry) {
    Py_ssize_t count = PyList_GET_SIZE(entry->snapshot);
    if (PyList_Check(entry->object))
        return count / LIST_ITEMS_PER_NS;
    if (entry->type->contents == PR_CONTENTS_INSTANCE ||
        (PyDict_Check(entry->object) && !PyODict_Check(entry->object)))
        return count * DICT_ITEM_COST_NS;
    PyObject *last_item = count ? PyList_GET_ITEM(entry->snapshot, count - 1) : Py_None;
    return count * OTHER_ITEM_COST_NS + (entry->type->adapter ? ADAPTER_COST_NS : 0) +
           (PyBytes_Check(last_item) ? PyBytes_GET_SIZE(last_item) / BYTES_PER_NS : 0);
}

/* Returns the entry at which change detection starts. Without a budget, many small calls would
 * take quadratic time while much data is shared. */
static struct shared_value *find_first_entry_to_check(pr_message_number since) {
    if (table.budget_ns > 0 || table.last_nested_reference >= since)
        return table.list_head.next;
    struct shared_value *entry = &table.list_head;
    while (entry->previous != &table.list_head && entry->previous->last_referenced >= since)
        entry = entry->previous;
    return entry;
}

bool pr_shared_values_find_changed(pr_message_number since, PyObject *changed) {
    table.sweep_start = &table.list_head;
    struct shared_value *first_entry = find_first_entry_to_check(since);
    table.has_checked_all = first_entry == table.list_head.next;
    if (!table.has_checked_all)
        pr_rpc_mark_inexact();
    for (struct shared_value *entry = first_entry; entry != &table.list_head; entry = entry->next) {
        if (table.sweep_start == &table.list_head &&
            (entry->last_referenced >= since || Py_REFCNT(entry->object) == 1))
            table.sweep_start = entry;
        bool may_differ = entry->snapshot && entry->last_transferred != table.current_message;
        if (entry->last_referenced < since && entry->snapshot)
            table.budget_ns -= ENTRY_COST_NS + (may_differ ? estimate_comparison_ns(entry) : 0);
        if (!may_differ)
            continue;
        cleanup_pyobject PyObject *snapshot = Py_NewRef(entry->snapshot);
        int matches = has_reinserted_key(entry)
                          ? 0
                          : pr_container_matches_snapshot(entry->type, entry->object, snapshot);
        if (matches < 0 || (!matches && PyList_Append(changed, entry->object) != 0))
            return false;
    }
    return true;
}

/* Frees `entry` before it releases the entry's objects, whose finalizers may send requests. */
static void remove_entry(struct shared_value *entry) {
    PyObject *object = entry->object, *snapshot = entry->snapshot;
    tdelete(entry, &table.by_id, compare_ids);
    tdelete(entry, &table.by_object, compare_objects);
    unlink_entry(entry);
    PyMem_Free(entry);
    table.entry_count--;
    Py_XDECREF(snapshot);
    Py_DECREF(object);
}

/* Returns the number of items that both the container of `entry` and its snapshot reference, and
 * that may be shared values. */
static Py_ssize_t count_referenced_items(const struct shared_value *entry) {
    return entry->snapshot && !entry->is_flat && !entry->type->adapter
               ? PyList_GET_SIZE(entry->snapshot)
               : 0;
}

/* Returns the entry for the item of `entry` at `index`, or null. */
static struct shared_value *find_item_entry(const struct shared_value *entry, Py_ssize_t index) {
    PyObject *item = PyList_GET_ITEM(entry->snapshot, index);
    return is_immutable_scalar(item) ? nullptr : find_by_object(item);
}

static void count_internal_references() {
    struct shared_value *const end = &table.list_head;
    for (struct shared_value *entry = end->next; entry != end; entry = entry->next) {
        entry->internal_reference_count = 1;
        entry->is_reachable = false;
    }
    for (const struct shared_value *entry = end->next; entry != end; entry = entry->next)
        for (Py_ssize_t i = 0; i < count_referenced_items(entry); i++) {
            struct shared_value *item = find_item_entry(entry, i);
            if (item)
                item->internal_reference_count += 2;
        }
}

static void mark_reachable_from(struct shared_value *root) {
    root->is_reachable = true;
    root->next_to_visit = nullptr;
    for (struct shared_value *pending = root; pending;) {
        const struct shared_value *entry = pending;
        pending = entry->next_to_visit;
        for (Py_ssize_t i = 0; i < count_referenced_items(entry); i++) {
            struct shared_value *item = find_item_entry(entry, i);
            if (!item || item->is_reachable)
                continue;
            item->is_reachable = true;
            item->next_to_visit = pending;
            pending = item;
        }
    }
}

/* Drops the values that only other dropped values reference, such as the nodes of a doubly linked
 * list. Every snapshot must be current. */
static void drop_reference_cycles(struct pr_buffer *out) {
    struct shared_value *const end = &table.list_head;
    count_internal_references();
    for (struct shared_value *entry = end->next; entry != end; entry = entry->next)
        if (!entry->is_reachable && (Py_REFCNT(entry->object) != entry->internal_reference_count ||
                                     entry->retained_until > table.large_message_bytes))
            mark_reachable_from(entry);
    /* Removing an entry can run a finalizer that changes the table, so the IDs are listed first. */
    cleanup_buffer struct pr_buffer ids = {};
    for (const struct shared_value *entry = end->next; entry != end; entry = entry->next)
        if (!entry->is_reachable)
            pr_put_int(&ids, entry->id);
    if (ids.failed)
        return;
    pr_buffer_append(out, ids.data, ids.size);
    pr_shared_values_decode_dropped(&(struct pr_reader){.remaining = pr_buffer_get_span(&ids)});
    table.surviving_entry_count = table.entry_count;
}

void pr_shared_values_encode_dropped(struct pr_buffer *out, bool checked_changes) {
    /* A container precedes its items in the list, so one pass releases a whole nested structure. */
    while (checked_changes && table.sweep_start != &table.list_head) {
        struct shared_value *entry = table.sweep_start;
        table.sweep_start = entry->next;
        if (Py_REFCNT(entry->object) > 1 || entry->retained_until > table.large_message_bytes)
            continue;
        pr_put_int(out, entry->id);
        remove_entry(entry);
    }
    if (checked_changes && table.has_checked_all &&
        table.entry_count >= MIN_COLLECTED_ENTRY_COUNT &&
        table.entry_count > 2 * table.surviving_entry_count)
        drop_reference_cycles(out);
    pr_put_int(out, 0);
}

void pr_shared_values_decode_dropped(struct pr_reader *in) {
    for (int64_t id; (id = pr_get_int(in)) > 0;) {
        struct shared_value *entry = find_by_id(id);
        if (entry)
            remove_entry(entry);
    }
}
