// Errors and exceptions that cross between LuaJIT and C++, in the interpreter and in coroutines.
#include <cstdio>
#include <lua.hpp>
#include <stdexcept>

#define KEPT extern "C" __attribute__((noipa))

static int destroyed;

struct Guard {
    ~Guard()
    {
        destroyed++;
    }
};

KEPT int raises(lua_State *state)
{
    Guard guard;
    return luaL_error(state, "raised");
}

KEPT int throws(lua_State *)
{
    Guard guard;
    throw std::runtime_error("thrown");
}

KEPT int calls_back(lua_State *state)
{
    Guard guard;
    lua_call(state, 0, 0);
    return 0;
}

KEPT int yields(lua_State *state)
{
    return lua_yield(state, 0);
}

static const char script[] = R"(
    local failures = 0
    local function try(...) if not pcall(...) then failures = failures + 1 end end
    for round = 1, 100 do
        try(raises)
        try(throws)
        try(calls_back, raises)
        try(calls_back, function() error("in Lua") end)
        local resume = coroutine.wrap(function() try(raises) yields() raises() end)
        resume()
        try(resume)
    end
    print(failures, select(2, pcall(raises)), select(2, pcall(throws)))
)";

KEPT int run_script()
{
    lua_State *state = luaL_newstate();
    luaL_openlibs(state);
    lua_register(state, "raises", raises);
    lua_register(state, "throws", throws);
    lua_register(state, "calls_back", calls_back);
    lua_register(state, "yields", yields);
    int status = luaL_dostring(state, script);
    printf("%d destroyed\n", destroyed);
    return status;
}

int main()
{
    return run_script();
}
