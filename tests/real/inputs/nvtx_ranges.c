/* Reports ranges through NVIDIA's own header, and prints the depths that it gets back. */
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static void *finish(void *range)
{
    nvtxNameOsThreadA(gettid(), "Finisher");
    nvtxMarkW(L"caf\u00e9 \u20ac\U0001F600");
    nvtxRangeEnd(*(nvtxRangeId_t *)range);
    return NULL;
}

int main(void)
{
    nvtxDomainHandle_t audio = nvtxDomainCreateA("audio");
    nvtxEventAttributes_t mix = {.version = NVTX_VERSION,
                                 .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                 .colorType = NVTX_COLOR_ARGB,
                                 .color = 0xFF123456,
                                 .payloadType = NVTX_PAYLOAD_TYPE_INT32,
                                 .payload.iValue = -5,
                                 .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                 .message.registered = nvtxDomainRegisterStringA(audio, "mix")};
    printf("%d ", nvtxRangePushA("outer"));
    printf("%d ", nvtxRangePushW(L"inner"));
    printf("%d ", nvtxDomainRangePushEx(audio, &mix));
    printf("%d ", nvtxRangePop());
    printf("%d ", nvtxRangePop());
    printf("%d ", nvtxRangePop());
    printf("%d\n", nvtxDomainRangePop(audio));

    nvtxRangeId_t download = nvtxRangeStartA("download");
    pthread_t thread;
    pthread_create(&thread, NULL, finish, &download);
    return pthread_join(thread, NULL);
}
