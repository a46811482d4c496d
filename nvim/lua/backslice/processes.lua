-- A recording of a script, or of `make check`, holds several processes.

local config = require("backslice.config")

local M = {}

local function title(process)
  local ending = process.became and ", before it became process " .. process.became
    or process.stopped and ", stopped by the recorder"
    or process.signal and ", killed by " .. process.signal
    or process.exit and ", exited with status " .. process.exit
  local command = vim.fn.strtrans(table.concat(process.argv, " "))
  return ("%d%s: %s"):format(process.id, ending or "", command)
end

--- The one that failed comes first, and what each ran before an `exec` last.
local function choices(info)
  local all = {}
  for _, process in ipairs(info.processes) do
    table.insert(all, process.id == info.default_process and 1 or #all + 1, process)
  end
  for _, process in ipairs(info.processes) do
    for _, program in ipairs(process.earlier) do
      table.insert(all, { id = program.id, argv = program.argv, became = process.id })
    end
  end
  return all
end

--- Calls `use` with the id of the recording's only process, or of the one that the user chooses.
function M.pick(recording, use)
  local program, problem = config.program("backslice")
  if not program then
    return config.fail(problem)
  end
  vim.system({ program, "info", "--json", recording }, {}, vim.schedule_wrap(function(done)
    if done.code ~= 0 then
      return config.fail(vim.trim(done.stderr))
    end
    local all = choices(vim.json.decode(done.stdout, { luanil = { object = true } }))
    if #all == 1 then
      return use(all[1].id)
    end
    vim.ui.select(all, { prompt = "The process to debug", format_item = title }, function(process)
      if process then
        use(process.id)
      end
    end)
  end))
end

return M
