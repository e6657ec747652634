/* Calls each of `functions` with arbitrary registers, and prints a digest of what comes back. */
#include <stdint.h>
#include <stdio.h>

enum { WORDS = 96, CALLS = 24 };

extern void (*const functions[])(void);
void call_with(void (*function)(void), uint64_t registers[WORDS]);

static uint64_t stir(uint64_t x) {
    x *= 0x9e3779b97f4a7c15;
    return x ^ x >> 29;
}

int main(void) {
    uint64_t seed = 1;
    for (int index = 0; functions[index]; index++) {
        uint64_t registers[WORDS], digest = 0;
        for (int call = 0; call < CALLS; call++) {
            for (int i = 0; i < WORDS; i++) {
                seed = stir(seed);
                registers[i] = seed % 4 ? seed : 0;
            }
            call_with(functions[index], registers);
            for (int i = 0; i < WORDS; i++)
                digest = stir(digest + registers[i]);
        }
        printf("%d %lx\n", index, digest);
    }
    return 0;
}
