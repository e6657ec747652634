/* Every way that NVTX v3 has to name a range or a mark. Prints the levels that it is told. */
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>

static void *finish(void *range) {
    nvtxRangeEnd(*(nvtxRangeId_t *)range);
    return NULL;
}

int main(void) {
    printf("%d ", nvtxRangePushA("outer"));
    printf("%d ", nvtxRangePushW(L"wide \u00e9\u20ac"));
    nvtxMarkA("mark");

    nvtxDomainHandle_t domain = nvtxDomainCreateA("physics");
    nvtxEventAttributes_t attributes = {.version = NVTX_VERSION,
                                        .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                        .messageType = NVTX_MESSAGE_TYPE_REGISTERED};
    attributes.message.registered = nvtxDomainRegisterStringA(domain, "collide");
    printf("%d ", nvtxDomainRangePushEx(domain, &attributes));
    printf("%d ", nvtxRangePop()); /* each domain has a stack of its own */
    nvtxDomainMarkEx(domain, &attributes);
    nvtxDomainRangeEnd(domain, nvtxDomainRangeStartEx(domain, &attributes));
    printf("%d ", nvtxDomainRangePop(domain));
    printf("%d ", nvtxRangePop());
    printf("%d\n", nvtxRangePop());

    nvtxRangeId_t range = nvtxRangeStartA("handed over");
    pthread_t thread;
    pthread_create(&thread, NULL, finish, &range);
    return pthread_join(thread, NULL);
}
