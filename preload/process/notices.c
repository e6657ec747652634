/* A call by which the program tells us something in passing, and one by which we tell it. */
#include <pthread.h>

#include "preload/record/threads.h"
#include "preload/support/dynamic.h"

PTICK_EXPORT int pthread_setname_np(pthread_t thread, const char *name) {
    int error = PTICK_NEXT(pthread_setname_np)(thread, name);
    if (!error)
        ptick_thread_renamed((uintptr_t)thread, name);
    return error;
}

/* GCC's AddressSanitizer refuses to start unless it is the first library, for fear of one that
 * replaces the allocator. We do not. */
PTICK_EXPORT const char *__asan_default_options(void);
const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}
