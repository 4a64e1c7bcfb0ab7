/* A Windows program that reads its own file, and then presents 40 frames through Direct3D 11. */
#define COBJMACROS
#include <initguid.h>

#include <d3d11.h>
#include <stdio.h>

__attribute__((noinline)) static DWORD load_level(const char *path)
{
    static char bytes[12345];
    DWORD size = 0;
    HANDLE file = CreateFileA(path, GENERIC_READ, FILE_SHARE_READ, NULL, OPEN_EXISTING, 0, NULL);
    ReadFile(file, bytes, sizeof bytes, &size, NULL);
    CloseHandle(file);
    return size;
}

int main(int count, char **arguments)
{
    printf("%lu %s %s\n", load_level(arguments[0]), getenv("DXVK_DEBUG"), getenv("VKD3D_CONFIG"));
    HWND window = CreateWindowA("static", "", WS_VISIBLE, 0, 0, 64, 64, NULL, NULL, NULL, NULL);
    DXGI_SWAP_CHAIN_DESC wanted = {.BufferDesc.Format = DXGI_FORMAT_R8G8B8A8_UNORM,
                                   .SampleDesc.Count = 1,
                                   .BufferUsage = DXGI_USAGE_RENDER_TARGET_OUTPUT,
                                   .BufferCount = 1,
                                   .OutputWindow = window,
                                   .Windowed = TRUE};
    IDXGISwapChain *chain;
    ID3D11Device *device;
    ID3D11DeviceContext *context;
    if (D3D11CreateDeviceAndSwapChain(NULL, D3D_DRIVER_TYPE_HARDWARE, NULL, 0, NULL, 0,
                                      D3D11_SDK_VERSION, &wanted, &chain, &device, NULL, &context))
        return 1;
    ID3D11Resource *buffer;
    ID3D11RenderTargetView *target;
    IDXGISwapChain_GetBuffer(chain, 0, &IID_ID3D11Resource, (void **)&buffer);
    ID3D11Device_CreateRenderTargetView(device, buffer, NULL, &target);
    Sleep(300); /* a new Vulkan device is noticed a little later */
    for (int frame = 0; frame < 40; frame++) {
        ID3D11DeviceContext_ClearRenderTargetView(context, target,
                                                  ((float[]){frame / 40.f, 0, 0, 1}));
        IDXGISwapChain_Present(chain, 0, 0);
        Sleep(5);
    }
    return 0;
}
