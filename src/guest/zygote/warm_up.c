#include "guest/zygote/warm_up.h"

#include "guest/python/python.h"

#include "guest/policy/rules.h"
#include "guest/python/streams.h"

constexpr size_t SIZE_CLASS_STEP = 16;
constexpr size_t MAX_PYMALLOC_SIZE = 512;
constexpr size_t MAX_SMALL_MALLOC_SIZE = 1'024;
constexpr int MAX_BLOCKS_PER_SIZE = 20'000;

/* The program uses common syntax and methods. It reads an empty stdin and prints nothing. */
static const char SAMPLE_PROGRAM[] =
    "import itertools, math, sys\n"
    "from sys import stdin\n"
    "class Point:\n"
    "    '''Text.'''\n"
    "    def __init__(self, x: int, *rest, y=0.5, **more) -> None:\n"
    "        self.x: int = x\n"
    "def work(items, table={}):\n"
    "    global total\n"
    "    total = 0\n"
    "    for index, item in enumerate(sorted(items, key=lambda x: -x)):\n"
    "        if not item or item % 2 == 0 and index < 3 <= 4 > 1 >= 0 != 1:\n"
    "            total += item * 2 - index // 1 / 1 + 2 ** 2 & 1 if 0 else 1\n"
    "        elif item in table or item is None or item not in {1, 2}:\n"
    "            continue\n"
    "        else:\n"
    "            table[item] = table.get(item, (1, 2)[0:1])\n"
    "    while True:\n"
    "        break\n"
    "    assert items\n"
    "    return [x for x in items if x], {x: x for x in items}, sum(x for x in items)\n"
    "try:\n"
    "    input()\n"
    "except EOFError as error:\n"
    "    pass\n"
    "numbers = list(map(int, ' 1 2 3'.strip().rstrip().lower().split()))\n"
    "numbers.append(Point(*numbers).x), numbers.sort(), numbers.pop(), numbers.count(1)\n"
    "work(numbers), {}.items(), set().add(1), sys.stdin.readline(), stdin.read()\n"
    "print(' '.join(f'{x:d}' for x in range(0)), end='')\n";

bool pr_warm_up_interpreter() {
    cleanup_pyobject PyObject *source = PyBytes_FromString(SAMPLE_PROGRAM), *globals = PyDict_New();
    if (!source || !globals || PyDict_SetItem(globals, PY_NAME("__name__"), PY_NAME("sample")) != 0)
        return false;
    /* This call only fills the static check's caches, so a policy violation is ignored. */
    Py_XDECREF(pr_rules_compile_source(source, PY_NAME("sample"), globals));
    PyErr_Clear();
    cleanup_pyobject PyObject *code = Py_CompileString(SAMPLE_PROGRAM, "sample", Py_file_input);
    cleanup_pyobject PyObject *result = code ? PyEval_EvalCode(code, globals, globals) : nullptr;
    if (!result)
        return false;
    pr_streams_flush();
    PyDict_Clear(globals);
    /* A collection also empties the free lists, whose objects are scattered over the heap. */
    PyGC_Enable();
    PyGC_Collect();
    PyGC_Disable();
    return true;
}

/* pymalloc keeps blocks of one size in aligned pools. This fills every partly used pool for
 * `block_size`, and stops at the first blocks of an empty pool, which it frees. A child's first
 * allocations of that size then share a page with the pool's header. */
static void fill_pymalloc_pools(size_t block_size) {
    constexpr uintptr_t POOL_SIZE = 16 * 1'024;
    constexpr uintptr_t MAX_POOL_HEADER_SIZE = 64;
    char *adjacent_blocks[4];
    size_t count = 0;
    for (int i = 0; count < PR_COUNT(adjacent_blocks) && i < MAX_BLOCKS_PER_SIZE; i++) {
        char *block = PyObject_Malloc(block_size);
        if (count > 0 && block != adjacent_blocks[count - 1] + block_size)
            count = 0;
        if (count > 0 || (uintptr_t)block % POOL_SIZE < MAX_POOL_HEADER_SIZE)
            adjacent_blocks[count++] = block;
    }
    while (count > 0)
        PyObject_Free(adjacent_blocks[--count]);
}

/* Allocates each size until a block comes from the top of the heap. malloc splits larger free
 * chunks for small requests, so the smallest size consumes whatever remains. */
static void fill_malloc_gaps() {
    constexpr size_t LARGER_THAN_ANY_GAP = 100 * 1'024;
    uintptr_t heap_top = (uintptr_t)PyMem_RawMalloc(LARGER_THAN_ANY_GAP);
    for (size_t size = MAX_SMALL_MALLOC_SIZE + SIZE_CLASS_STEP / 2; size >= SIZE_CLASS_STEP;
         size -= SIZE_CLASS_STEP)
        for (int i = 0; i < MAX_BLOCKS_PER_SIZE && (uintptr_t)PyMem_RawMalloc(size) < heap_top; i++)
            continue;
}

void pr_fill_heap_gaps() {
    for (size_t size = SIZE_CLASS_STEP; size <= MAX_PYMALLOC_SIZE; size += SIZE_CLASS_STEP)
        fill_pymalloc_pools(size);
    fill_malloc_gaps();
}
