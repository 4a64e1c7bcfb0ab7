-- Presents 90 times, and sleeps in the update before the 60th.
local frame = 0

function love.update()
    frame = frame + 1
    if frame == 60 then
        love.timer.sleep(0.7)
    elseif frame == 90 then
        love.event.quit()
    end
end

function love.draw()
    love.graphics.circle("fill", frame, frame, 8)
end
