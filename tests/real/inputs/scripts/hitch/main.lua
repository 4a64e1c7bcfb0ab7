-- A LÖVE game in which one frame is slow, in a function of Lua.
local frame = 0

local function plan_routes()
  local costs = {}
  for i = 1, 400000 do costs[i] = math.cos(i) * i end
  table.sort(costs)
end

function love.update()
  frame = frame + 1
  if frame == 40 then plan_routes() end
  if frame == 60 then love.event.quit() end
end
