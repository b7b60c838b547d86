/* Initialises, runs code and finalises as often as its argument says, and reports the memory in use four times. */
#include <Python.h>
#include <malloc.h>

static const char program[] =
    "import collections, json, re, threading\n"
    "class Node:\n"
    "    def __init__(self, parent): self.parent, self.children = parent, []\n"
    "root = Node(None)\n"
    "root.children += [Node(root) for _ in range(2000)]\n"
    "words = collections.Counter(re.findall(r'\\w+', json.dumps({str(n): [n] * 3 for n in range(500)})))\n"
    "thread = threading.Thread(target=sum, args=(range(1000),))\n"
    "thread.start()\n"
    "assert words['7'] == 4 and sum(n * n for n in range(5000)) == 41654167500\n";

static long resident_kib(void) {
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || fscanf(file, "%*d %ld", &pages) != 1) abort();
    fclose(file);
    return pages * 4;
}

int main(int argc, char **argv) {
    int rounds = argc > 1 ? atoi(argv[1]) : 1000;
    for (int round = 1; round <= rounds; round++) {
        Py_Initialize();
        if (PyRun_SimpleString(program) < 0 || Py_FinalizeEx() < 0 || Py_IsInitialized()) return 1;
        if (round * 4 % rounds == 0) {
            struct mallinfo2 usage = mallinfo2();
            size_t allocated = (usage.uordblks + usage.hblkhd) / 1024;
            printf("round %d: %zu KiB from malloc, %ld KiB resident\n", round, allocated, resident_kib());
        }
    }
    return 0;
}
