-- Findings in the quickfix list. These functions wait for the server: call them from a coroutine.

local config = require("backslice.config")
local server = require("backslice.server")

local M = {}

local PAGE, MAX_MARKS = 200, 1000

local function entry(place, text, clock)
  local uri = server.value(place.uri)
  local is_there = uri and not place.missing
  if not is_there then
    text = ("%s [no source: %s]"):format(text, place.name)
  elseif place.stale then
    text = text .. " (stale)"
  end
  return {
    filename = is_there and vim.uri_to_fname(uri) or nil,
    lnum = is_there and place.line + 1 or nil,
    text = text,
    user_data = { clock = server.value(clock) },
  }
end

local function add_mark(items, mark, kind)
  if kind ~= "chain" then
    local text = kind == "slice" and mark.place.text ~= "" and mark.place.text or mark.message
    table.insert(items, entry(mark.place, text, mark.clock))
    items[#items].type = mark.severity == "error" and "E" or nil
  end
  for _, chain in ipairs(mark.chains) do
    local prefix = chain.title == "" and "" or chain.title .. ": "
    for _, hop in ipairs(chain.hops) do
      table.insert(items, entry(hop.place, prefix .. hop.text, hop.clock))
    end
  end
  -- Such as where the block was freed, or the other access of a race.
  for _, stack in ipairs(mark.stacks) do
    if stack.frames[1] and stack.clock ~= mark.clock then
      table.insert(items, entry(stack.frames[1], stack.title, stack.clock))
    end
  end
end

local function marks_of(client, finding)
  local marks = {}
  for start = 0, math.min(finding.marks, MAX_MARKS) - 1, PAGE do
    vim.list_extend(marks, server.execute(client, "marks", finding.id, start, PAGE) or {})
  end
  return marks
end

--- Lists a finding's lines, nearest first, and each chain from its use to its origin.
--- With `rank`, only that mark's.
function M.list(client, finding, rank)
  local marks = rank and server.execute(client, "marks", finding.id, rank, 1)
    or marks_of(client, finding)
  local items = {}
  for _, mark in ipairs(marks) do
    add_mark(items, mark, finding.kind)
  end
  if not rank and finding.marks > #marks then
    table.insert(items, { text = ("%d more are not listed."):format(finding.marks - #marks) })
  end
  local context = { backslice = finding.id }
  vim.fn.setqflist({}, " ", { title = finding.title, items = items, context = context })
  local window = vim.api.nvim_get_current_win()
  vim.cmd("botright copen " .. math.max(1, math.min(#items, 10)))
  vim.api.nvim_set_current_win(window)
end

--- Moves the debugger to the moment of the current entry.
function M.go_to_moment(client)
  local list = vim.fn.getqflist({ context = 0, idx = 0, items = 0 })
  local finding = type(list.context) == "table" and list.context.backslice
  local in_list = vim.fn.win_gettype() == "quickfix"
  local item = finding and list.items[in_list and vim.fn.line(".") or list.idx]
  local clock = item and item.user_data and item.user_data.clock
  if not clock then
    return config.fail("This quickfix entry has no moment. `:Backslice chain` lists some that do.")
  end
  if server.execute(client, "run", finding, ("goto %d"):format(clock)) then
    config.tell(("The debugger is at clock %d."):format(clock))
  end
end

return M
