-- The debugger's lists of moments, in the quickfix list. Call these from a coroutine.

local config = require("backslice.config")
local debugger = require("backslice.debugger")
local quickfix = require("backslice.quickfix")
local server = require("backslice.server")

local M = {}

local function entry(place, text, command)
  local file = server.value(place.file)
  return { filename = file, lnum = file and place.line, text = text, user_data = { command = command } }
end

local function at_moment(place, text, moment)
  return entry(place, text, ("goto %d thread %d"):format(moment.clock, moment.thread))
end

local function call_text(call)
  local given = {}
  for name, value in vim.spairs(call.arguments) do
    table.insert(given, name .. "=" .. value)
  end
  local result = server.value(call.result)
  local brackets = #given > 0 and ("(%s)"):format(table.concat(given, ", ")) or ""
  return call["function"] .. brackets .. (result and " = " .. result or "")
end

--- For each subcommand: the console's command, the key of its list, and the entry for one item.
local LISTINGS = {
  calls = {
    "calls",
    "calls",
    function(call)
      return at_moment(call.caller, call_text(call), call)
    end,
  },
  history = {
    "history",
    "writes",
    function(write)
      return at_moment(write, write.value, write)
    end,
  },
  find = {
    "find",
    "matches",
    function(match)
      return at_moment(match, match.context, match)
    end,
  },
  failures = {
    "info failures",
    "failures",
    function(failure)
      return at_moment(failure, vim.trim(failure.test .. " " .. failure.message), failure)
    end,
  },
  output = {
    "info output",
    "lines",
    function(line)
      return entry({}, ("%d: %s"):format(line.number, line.text), ("printed %d"):format(line.number))
    end,
  },
  compare = {
    "compare",
    "differences",
    function(difference)
      return at_moment(difference, difference.message, difference)
    end,
  },
}

M.names = vim.tbl_keys(LISTINGS)

function M.list(name, argument)
  local command, key, entry_of = unpack(LISTINGS[name])
  local answer = debugger.request("backslice/" .. command, { argument = argument })
  if not answer then
    return
  end
  local data = answer.data
  local items = vim.tbl_map(entry_of, data[key])
  if #items == 0 then
    return config.tell(answer.text)
  end
  if data.more or (data.count or 0) > #items + (data.skipped or 0) then
    table.insert(items, { text = "There are more: add --limit N, or --skip N." })
  end
  quickfix.show(vim.trim(name .. " " .. argument), items)
end

return M
