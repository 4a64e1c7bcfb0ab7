/* Uses pix3.h as engines that were written for Direct3D do. */
#include <pix3.h>

#if !defined(_PIX3_H_) || !defined(PIX_EVENTS_ARE_TURNED_ON)
#error "other headers look for these"
#endif

#define RED 255, 0, 0

struct ID3D12GraphicsCommandList;

struct Name {
    operator const char *() const
    {
        return "converted %d";
    }
};

int main()
{
    if (PIXLoadLatestWinPixTimingCapturerLibrary() || PIXIsAttachedForGpuCapture())
        PIXGpuCaptureNextFrames(L"frames", 1);
    PIXSetHUDOptions(PIX_HUD_SHOW_ON_NO_WINDOWS);

    /* No such context may be read. */
    auto *list = reinterpret_cast<ID3D12GraphicsCommandList *>(8);
    void *opaque = list;
    const Name name{};
    PIXScopedEventObject<void> scope(::PIX_COLOR(RED), "object");
    PIXBeginEvent(list, ::PIX_COLOR_DEFAULT, L"on a list");
    PIXEndEvent(list);
    PIXBeginRetailEvent(opaque, 0, "retail");
    PIXEndRetailEvent(opaque);
    PIXScopedEvent(opaque, 0, name, 1);
    PIXScopedRetailEvent(0, Name(), 2);
    PIXBeginEvent(0, name, 3);
    PIXEndEvent();
}
