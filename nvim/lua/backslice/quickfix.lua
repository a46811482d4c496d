-- Findings in the quickfix list. These functions wait for the server: call them from a coroutine.

local config = require("backslice.config")
local debugger = require("backslice.debugger")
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
    local action = vim.iter(mark.actions):find(function(action)
      return not vim.startswith(action.command, "goto ")
    end)
    items[#items].user_data.trial = kind == "explain" and action and action.command or nil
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
  M.show(finding.title, items, finding.id)
end

---@param finding string? The id of the finding that the items are from, if they are from one.
function M.show(title, items, finding)
  local context = { backslice = finding or false }
  vim.fn.setqflist({}, " ", { title = title, items = items, context = context })
  local window = vim.api.nvim_get_current_win()
  vim.cmd("botright copen " .. math.max(1, math.min(#items, 10)))
  vim.api.nvim_set_current_win(window)
end

--- What is kept with the current entry, and the finding that it is from.
local function current()
  local list = vim.fn.getqflist({ context = 0, idx = 0, items = 0 })
  local is_ours = type(list.context) == "table" and list.context.backslice ~= nil
  local in_list = vim.fn.win_gettype() == "quickfix"
  local item = is_ours and list.items[in_list and vim.fn.line(".") or list.idx]
  return item and item.user_data or {}, is_ours and list.context.backslice
end

--- Moves the debugger to the moment of the current entry.
function M.go_to_moment(client)
  local kept, finding = current()
  if kept.command then
    return debugger.console(kept.command)
  elseif not kept.clock then
    return config.fail("This quickfix entry has no moment. `:Backslice chain` lists some that do.")
  end
  if server.execute(client, "run", finding, ("goto %d"):format(kept.clock)) then
    config.tell(("The debugger is at clock %d."):format(kept.clock))
  end
end

--- Makes the alteration by which the current entry, a suspect, was tested.
function M.try(client)
  local kept, finding = current()
  if not kept.trial then
    return config.fail("This quickfix entry has no alteration. A confirmed suspect has one.")
  end
  local answer = server.execute(client, "run", finding, kept.trial)
  if answer then
    config.tell(answer)
  end
end

return M
