-- Draws three frames, reads the number of further frames from the pipe "input", and plays them.
-- Each frame raises errors in Lua, in a C function and in C++, and resumes a coroutine.
local frame, last_frame, caught, sum = 0, math.huge, 0, 0

local spawner = coroutine.wrap(function()
    for wave = 1, math.huge do
        caught = caught + (pcall(error, "wave " .. wave) and 0 or 1)
        coroutine.yield(wave)
    end
end)

function love.update()
    frame = frame + 1
    if frame == 4 then
        last_frame = frame + assert(io.open("input")):read("*n") - 1
    end
    caught = caught + (pcall(love.graphics.circle, "no such mode") and 0 or 1)
    caught = caught + (pcall(love.image.newImageData, -1, -1) and 0 or 1)
    local wave = spawner()
    for i = 1, 20000 do
        sum = (sum + i * wave) % 1000003
    end
    if frame == last_frame then
        print(frame, caught, sum)
        love.event.quit(3)
    end
end

function love.draw()
    for i = 1, 20 do
        love.graphics.circle("fill", (i * 37 + frame) % 320, (i * 91) % 240, 8)
    end
end
