-- Registers the adapter with nvim-dap, and talks to its session.

local config = require("backslice.config")
local processes = require("backslice.processes")

local M = {}

local TYPE = "backslice"
local COMPLETION_MILLISECONDS = 500
local AIMED_STOPS = { step = true, breakpoint = true, ["function breakpoint"] = true }

local was_aimed = false

M.NO_DAP = "Debugging needs nvim-dap (mfussenegger/nvim-dap). Install it, and restart Neovim."

function M.dap()
  local found, dap = pcall(require, "dap")
  return found and dap or nil
end

local function adapter(use)
  local program, problem = config.program("backslice-dap")
  if not program then
    return config.fail(problem)
  end
  use({
    type = "executable",
    command = program,
    -- The first start builds the recorder.
    options = { initialize_timeout_sec = 60 },
    enrich_config = function(launch, use_launch)
      use_launch(vim.tbl_extend("keep", launch, { workspace = config.workspace() }))
    end,
  })
end

local function latest_recording()
  return vim.uv.fs_realpath(vim.fs.joinpath(config.workspace(), ".backslice", "latest"))
end

local function launch(name, fields)
  return vim.tbl_extend("error", { type = TYPE, request = "launch", name = name }, fields)
end

local function configurations(buffer)
  if not vim.list_contains(config.options.filetypes, vim.bo[buffer].filetype) then
    return {}
  end
  local function ask_for_program()
    local path = vim.fn.input("Program (built with -g): ", "", "file")
    return path ~= "" and vim.fs.abspath(path) or M.dap().ABORT
  end
  local offered = { launch("Backslice: record a program", { program = ask_for_program }) }
  local latest = latest_recording()
  if latest then
    table.insert(offered, launch("Backslice: open the latest recording", { recording = latest }))
  end
  return offered
end

--- nvim-dap opens the innermost frame that has a source, so a system header must not offer one.
--- A step or a breakpoint that ends in a header was meant to.
local function prefer_own_frame(session, _, answer, request)
  if session.config.type ~= TYPE or not answer or (request.startFrame or 0) > 0 then
    return
  end
  for level, frame in ipairs(answer.stackFrames) do
    if frame.presentationHint ~= "subtle" or (level == 1 and frame.source and was_aimed) then
      return
    end
    frame.source = nil
  end
end

function M.setup()
  local dap = M.dap()
  if dap then
    dap.adapters[TYPE] = adapter
    dap.providers.configs[TYPE] = configurations
    dap.listeners.before.stackTrace[TYPE] = prefer_own_frame
    dap.listeners.before.event_stopped[TYPE] = function(_, stop)
      was_aimed = AIMED_STOPS[stop.reason]
    end
  end
end

local function run(configuration)
  local dap = M.dap()
  if not dap then
    return config.fail(M.NO_DAP)
  end
  M.setup() -- A plug-in manager may have loaded nvim-dap only now.
  dap.run(configuration)
end

---@param argv string[]
function M.record(argv)
  if #argv == 0 then
    return config.fail("Name the program: `:Backslice debug PROGRAM [ARGUMENT]...`")
  end
  local program, args = vim.fs.normalize(argv[1]), vim.list_slice(argv, 2)
  run(launch(vim.fs.basename(program), { program = program, args = args }))
end

---@param folder string?
---@param process string? An id. Without one, the user chooses if there are several.
function M.open(folder, process)
  local recording = folder and vim.fs.abspath(folder) or latest_recording()
  if not recording then
    return config.fail("There is no recording yet. `:Backslice debug PROGRAM` makes one.")
  end
  local function open(id)
    run(launch(vim.fs.basename(recording), { recording = recording, process = id }))
  end
  if not M.dap() then
    config.fail(M.NO_DAP)
  elseif not process then
    processes.pick(recording, open)
  elseif process:match("^%d+$") then
    open(tonumber(process))
  else
    config.fail("A process is named by its number, as `backslice info` lists it.")
  end
end

function M.session()
  local dap = package.loaded.dap
  local session = dap and dap.session()
  return session and session.config.type == TYPE and session or nil
end

--- Whether the selected frame stands at this line, as it was recorded.
function M.is_at(file, line)
  local frame = (M.session() or {}).current_frame
  local path = frame and frame.source and frame.source.path
  return path and frame.line == line and vim.uv.fs_realpath(path) == vim.uv.fs_realpath(file)
end

--- Sends a request and waits for its answer, which is nil after a failure. Call it from a coroutine.
function M.request(command, arguments)
  local session = M.session()
  if not session then
    return config.fail(M.dap() and "No run is being debugged. Begin with `:Backslice debug PROGRAM` "
      .. "or `:Backslice open`." or M.NO_DAP)
  end
  arguments.frameId = session.current_frame and session.current_frame.id
  local problem, answer = session:request(command, arguments)
  if problem then
    return config.fail(tostring(problem))
  end
  return answer
end

--- Runs a line of Backslice's console, and returns what that prints.
function M.console(line)
  local answer = M.request("evaluate", { expression = ":" .. line, context = "repl" })
  return answer and answer.result
end

--- The console's completions of the last word of `line`.
function M.complete(line)
  local session, words = M.session(), nil
  if not session then
    return {}
  end
  local text = ":" .. line
  local arguments = { text = text, column = vim.str_utfindex(text, "utf-16") + 1 }
  arguments.frameId = session.current_frame and session.current_frame.id
  session:request("completions", arguments, function(_, answer)
    local word_start = #text - #line:match("%S*$")
    words = vim.tbl_map(function(target)
      local start = vim.str_byteindex(text, "utf-16", target.start or arguments.column - 1, false)
      return text:sub(word_start + 1, start) .. (target.text or target.label)
    end, answer and answer.targets or {})
  end)
  vim.wait(COMPLETION_MILLISECONDS, function()
    return words ~= nil
  end)
  return words or {}
end

return M
