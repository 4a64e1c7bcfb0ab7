-- Prints the CPU time that it measured in each of its phases.
local spent = {}

local function arithmetic()
  local sum = 0
  for i = 1, 300000 do sum = sum + math.sin(i) * i end
  return sum
end

local function by_size(a, b) return a < b end

local Sorter = {}
function Sorter:run(...)
  local list = {}
  for i = 1, 12000 do list[i] = i * 7919 % 10007 end
  table.sort(list, by_size)
  return select("#", ...)
end

local function fibonacci(n)
  if n < 2 then return n end
  return fibonacci(n - 1) + fibonacci(n - 2)
end

local recursion = function()
  local result = fibonacci(25)
  return result
end

local function in_coroutine()
  while true do
    local parts = {}
    for i = 1, 12000 do parts[#parts + 1] = ("%d"):format(i) .. "x" end
    coroutine.yield(#table.concat(parts))
  end
end

local function wait_for_child()
  os.execute("sleep 0.1")
end

local function measure(name, work)
  local start = os.clock()
  assert(pcall(work, Sorter, 1, 2))
  spent[name] = (spent[name] or 0) + os.clock() - start
end

os.execute("sleep 0.1")
local resume = coroutine.wrap(in_coroutine)
while os.clock() < 0.8 do
  measure("arithmetic", arithmetic)
  measure("Sorter:run", Sorter.run)
  measure("recursion", recursion)
  measure("in_coroutine", resume)
end
wait_for_child()
for name, seconds in pairs(spent) do print(name, seconds) end
