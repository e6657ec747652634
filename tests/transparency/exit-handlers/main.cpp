#include <stdio.h>
#include <stdlib.h>

#include "lib.h"

static u64 repeat(int times, u64 x) {
    while (times--)
        x = stir(x);
    return x;
}

static u64 x = 1;

static struct Closer {
    ~Closer() {
        printf("object %lx\n", x = repeat(901, x));
    }
} closer;

static void at_exit() {
    printf("atexit %lx\n", x = repeat(53, x));
}

__attribute__((destructor)) static void last() {
    printf("destructor %lx\n", x = repeat(7, x));
}

int main() {
    atexit(at_exit);
    x = repeat(7000, x);
    return 0;
}
