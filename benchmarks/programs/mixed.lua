-- Usage: lua mixed.lua ROUNDS [crash]
-- Calls, tables, strings, sorting and garbage collection, in equal rounds.

local function fibonacci(n)
  if n < 2 then return n end
  return fibonacci(n - 1) + fibonacci(n - 2)
end

local function tree(depth)
  if depth == 0 then return {} end
  return { tree(depth - 1), tree(depth - 1) }
end

local function round(seed)
  local words = {}
  for i = 1, 600 do
    seed = (seed * 1103515245 + 12345) % 2147483648
    words[i] = string.format("w%d", seed % 10007)
  end
  table.sort(words)
  local _, sevens = table.concat(words, " "):gsub("7", "seven")
  return sevens + #tree(10) + fibonacci(19)
end

local total = 0
for i = 1, tonumber(arg[1]) do
  total = total + round(i)
end
print(total)

if arg[2] == "crash" then
  local abort = package.loadlib("libc.so.6", "abort")
  for i = 1, 200 do total = total + i % 7 end
  abort()
end
