/* Calls by which the program tells us something in passing, and one by which we tell it. */
#include <pthread.h>
#include <stdarg.h>
#include <sys/prctl.h>

#include "preload/process/image.h"
#include "preload/record/threads.h"
#include "preload/support/dynamic.h"

PTICK_EXPORT int pthread_setname_np(pthread_t thread, const char *name) {
    int error = PTICK_NEXT(pthread_setname_np)(thread, name);
    if (!error)
        ptick_thread_renamed((uintptr_t)thread, name);
    return error;
}

PTICK_EXPORT int prctl(int option, ...) {
    unsigned long words[4];
    va_list rest;
    va_start(rest, option);
    for (int i = 0; i < 4; i++)
        words[i] = va_arg(rest, unsigned long);
    va_end(rest);
    /* Every way to install a seccomp filter without privileges starts with the second. */
    if (option == PR_SET_SECCOMP || option == PR_SET_NO_NEW_PRIVS)
        ptick_image_enter_sandbox();
    int result = PTICK_NEXT(prctl)(option, words[0], words[1], words[2], words[3]);
    if (option == PR_SET_NAME && !result)
        ptick_thread_reread_name();
    return result;
}

/* GCC's AddressSanitizer refuses to start unless it is the first library, for fear of one that
 * replaces the allocator. We do not. */
PTICK_EXPORT const char *__asan_default_options(void);
const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}
