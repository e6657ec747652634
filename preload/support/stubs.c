/* A hash table from return addresses to stubs, which only grows and needs no lock. Two threads that
 * race may each give one address a stub, and both then work. A stub's return address is set before
 * anyone can find the stub, and never changes. */
#include "preload/support/stubs.h"

#include <stdatomic.h>

#define BUCKETS 8192

uintptr_t ptick_stub_returns[PTICK_STUBS];

/* Chains of stubs, counted from 1. Stubs are taken in order, so that few pages are touched. */
static _Atomic uint32_t buckets[BUCKETS], taken;
static uint32_t chains[PTICK_STUBS];

static uintptr_t address_of(uint32_t stub) {
    return (uintptr_t)ptick_stubs + (uintptr_t)(stub - 1) * PTICK_STUB_SIZE;
}

uintptr_t ptick_stub_for(uintptr_t return_address) {
    _Atomic uint32_t *bucket = &buckets[(return_address ^ return_address >> 13) % BUCKETS];
    for (uint32_t stub = *bucket; stub; stub = chains[stub - 1])
        if (ptick_stub_returns[stub - 1] == return_address)
            return address_of(stub);

    uint32_t stub = taken < PTICK_STUBS && ptick_arch_can_use_stubs() ? ++taken : 0;
    if (!stub || stub > PTICK_STUBS)
        return 0;
    ptick_stub_returns[stub - 1] = return_address;
    chains[stub - 1] = *bucket;
    while (!atomic_compare_exchange_weak(bucket, &chains[stub - 1], stub))
        continue;
    return address_of(stub);
}
