"""Parses C, and writes it out again."""

from pycparser import c_generator, c_parser

FUNCTION = """
typedef struct node# { int key; struct node# *next; char name[16]; } Node#;
static int walk#(const Node# *first, unsigned limit, int (*visit)(const char *, int)) {
    int total = 0, seen[8] = {1, 2, 3};
    for (const Node# *at = first; at != 0 && limit-- > 0; at = at->next) {
        switch (at->key % 3) { case 0: total += visit(at->name, # * 2 + seen[total & 7]); break; default: total ^= 1; }
        if (total > 1000) return -1; else total = total < 0 ? -total : (int) sizeof(Node#);
    }
    return total;
}
"""
source = "".join(FUNCTION.replace("#", str(number)) for number in range(500))
print(c_generator.CGenerator().visit(c_parser.CParser().parse(source)))
