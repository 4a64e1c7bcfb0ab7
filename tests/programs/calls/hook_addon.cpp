// An addon for Node.js whose callback runs a script's function, which collects garbage.
#include <node.h>

__attribute__((noipa)) int add_one(int value)
{
    return value + 1;
}

static __attribute__((noipa)) void call_script(const v8::FunctionCallbackInfo<v8::Value> &info)
{
    v8::Local<v8::Context> context = info.GetIsolate()->GetCurrentContext();
    v8::Local<v8::Value> result =
        info[0].As<v8::Function>()->Call(context, info.This(), 0, nullptr).ToLocalChecked();
    info.GetReturnValue().Set(add_one(result.As<v8::Int32>()->Value()));
}

// Its tail call leaves call_script with a return address in V8.
static void apply(const v8::FunctionCallbackInfo<v8::Value> &info)
{
    call_script(info);
}

NODE_MODULE_INIT()
{
    NODE_SET_METHOD(exports, "apply", apply);
}
