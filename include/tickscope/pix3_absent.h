/* The calls of pix3.h that steer PIX's GPU captures and its windows. Tickscope has neither, so they
 * do nothing. Include pix3.h, not this. SPDX-License-Identifier: MIT */
#ifndef TICKSCOPE_PIX3_ABSENT_H
#define TICKSCOPE_PIX3_ABSENT_H

typedef enum PIXHUDOptions {
    PIX_HUD_SHOW_ON_ALL_WINDOWS = 1,
    PIX_HUD_SHOW_ON_TARGET_WINDOW_ONLY = 2,
    PIX_HUD_SHOW_ON_NO_WINDOWS = 4
} PIXHUDOptions;

/* A handle that is null, whatever type a program gives to HMODULE. */
#ifdef __cplusplus
typedef decltype(nullptr) pix_detail_no_handle;
#define PIX_DETAIL_NULL nullptr
#else
typedef void *pix_detail_no_handle;
#define PIX_DETAIL_NULL NULL
#endif

#define PIX_DETAIL_UNUSED __attribute__((__unused__))

TICKSCOPE_INLINE pix_detail_no_handle PIXLoadLatestWinPixTimingCapturerLibrary(void)
{
    return PIX_DETAIL_NULL;
}

TICKSCOPE_INLINE pix_detail_no_handle PIXLoadLatestWinPixGpuCapturerLibrary(void)
{
    return PIX_DETAIL_NULL;
}

TICKSCOPE_INLINE pix_detail_no_handle PIXOpenCaptureInUI(PIX_DETAIL_UNUSED const wchar_t *path)
{
    return PIX_DETAIL_NULL;
}

TICKSCOPE_INLINE int32_t PIXIsAttachedForGpuCapture(void)
{
    return 0;
}

TICKSCOPE_INLINE int32_t PIXGpuCaptureNextFrames(PIX_DETAIL_UNUSED const wchar_t *path,
                                                 PIX_DETAIL_UNUSED uint32_t frame_count)
{
    return PIX_DETAIL_E_NOTIMPL;
}

TICKSCOPE_INLINE int32_t PIXSetTargetWindow(PIX_DETAIL_UNUSED const void *window)
{
    return PIX_DETAIL_E_NOTIMPL;
}

TICKSCOPE_INLINE int32_t PIXSetHUDOptions(PIX_DETAIL_UNUSED int options)
{
    return PIX_DETAIL_E_NOTIMPL;
}

TICKSCOPE_INLINE int32_t PIXForceD3D11On12(void)
{
    return PIX_DETAIL_E_NOTIMPL;
}

#endif
