/* Four functions that call each other at random. It prints how often each ran below each. */
#include <stdio.h>
#include <stdlib.h>

enum { FUNCTIONS = 4, DEEPEST = 10, ROUNDS = 50 };

static long below[FUNCTIONS][FUNCTIONS];
static int active[FUNCTIONS];

static void descend(int depth);

static void visit(int function, int depth) {
    for (int outer = 0; outer < FUNCTIONS; outer++)
        below[outer][function] += active[outer] > 0;
    active[function]++;
    descend(depth + 1);
    active[function]--;
}

#define FUNCTION(number)                                                                           \
    __attribute__((noipa)) void f##number(int depth) {                                             \
        visit(number, depth);                                                                      \
    }

FUNCTION(0)
FUNCTION(1)
FUNCTION(2)
FUNCTION(3)

static void descend(int depth) {
    static void (*const functions[])(int) = {f0, f1, f2, f3};
    for (long calls = depth < DEEPEST ? random() % 3 + (depth < 2) : 0; calls > 0; calls--)
        functions[random() % FUNCTIONS](depth);
}

int main(void) {
    for (int round = 0; round < ROUNDS; round++)
        descend(0);
    for (int outer = 0; outer < FUNCTIONS; outer++) {
        for (int inner = 0; inner < FUNCTIONS; inner++)
            printf("%ld%c", below[outer][inner], inner + 1 < FUNCTIONS ? ' ' : '\n');
    }
    return 0;
}
