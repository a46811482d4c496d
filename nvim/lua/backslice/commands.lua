-- `:Backslice`. Each subcommand runs in a coroutine, so that Neovim never waits for it.

local config = require("backslice.config")
local debugger = require("backslice.debugger")
local highlights = require("backslice.highlights")
local line_counts = require("backslice.line_counts")
local listings = require("backslice.listings")
local quickfix = require("backslice.quickfix")
local server = require("backslice.server")

local M = {}

local POLLS, POLL_MILLISECONDS = 20, 100
local LOCATING_OPTIONS = { "--at", "--printed", "--output-line", "--expect-stdout", "--failure" }

--- Makes a subcommand of a function that takes the language server first.
local function with_server(work)
  return function(call)
    local client = server.client()
    if client then
      return work(client, call)
    end
    local program, problem = config.program("backslice-lsp")
    config.fail(program and "Backslice's language server is not running. Open a C or C++ file, "
      .. "or try `:Backslice restart`." or problem)
  end
end

local function show(text)
  if text and text ~= "" then
    config.tell(text)
  end
  return text
end

local function pause(milliseconds)
  local caller = coroutine.running()
  vim.defer_fn(function()
    assert(coroutine.resume(caller))
  end, milliseconds)
  coroutine.yield()
end

--- The recorded line and column of the cursor or selection, and the expressions there.
local function subject(client, call)
  local line, first = call.cursor[1], call.cursor[2]
  local last = first
  if call.selection then
    line, first, last = unpack(call.selection)
  end
  local text = vim.api.nvim_buf_get_lines(call.buffer, line - 1, line, true)[1]
  local function column(byte)
    return vim.str_utfindex(text, client.offset_encoding, math.min(byte, #text), false)
  end
  local uri = vim.uri_from_bufnr(call.buffer)
  local found = server.execute(client, "subject", uri, line - 1, column(first), column(last))
  return found and vim.tbl_extend("force", found, { uri = uri, row = line - 1, text = text })
end

local function has_location(call)
  return vim.iter(call.words):any(function(word)
    return vim.list_contains(LOCATING_OPTIONS, word:match("^[^=]*"))
  end)
end

--- Asks `why` or `slice`, and returns the console's answer.
local function ask(verb, client, call)
  if has_location(call) then
    return debugger.console(verb .. " " .. call.text)
  end
  local found = subject(client, call)
  if not found then
    return nil
  end
  local expression = call.text ~= "" and call.text or found.expressions[1] or ""
  if verb == "why" and expression == "" then
    return config.fail("Put the cursor on a variable, or name one: `:Backslice why EXPR`.")
  elseif debugger.is_at(found.file, found.line) then
    return debugger.console(verb .. " " .. expression)
  end
  return server.execute(client, "ask", verb, expression, found.uri, found.row)
end

local function newest(client, kind)
  return vim.iter(server.execute(client, "findings") or {}):find(function(finding)
    return finding.kind == kind
  end)
end

--- The finding and rank of the most severe mark on the cursor's line, of a kind that `fits`.
local function under_cursor(client, call, fits)
  local marks = vim.diagnostic.get(call.buffer, {
    namespace = vim.lsp.diagnostic.get_namespace(client.id),
    lnum = call.cursor[1] - 1,
  })
  table.sort(marks, function(one, other)
    return one.severity < other.severity
  end)
  local findings = server.execute(client, "findings") or {}
  for _, mark in ipairs(marks) do
    local data = mark.user_data.lsp.data or {}
    for _, finding in ipairs(findings) do
      if finding.id == data.finding and fits(finding.kind) then
        return finding, data.rank
      end
    end
  end
end

local subcommands = {
  restart = server.restart,
  dim = highlights.toggle_dim,
  moment = with_server(quickfix.go_to_moment),
  try = with_server(quickfix.try),
}

for _, name in ipairs(listings.names) do
  subcommands[name] = function(call)
    listings.list(name, call.text)
  end
end

subcommands.coverage = with_server(function(client, call)
  if call.text == "off" then
    line_counts.hide()
  elseif call.text == "" or call.text == "call" then
    line_counts.show(client, call.buffer, call.text == "call")
  else
    show(debugger.console("coverage " .. call.text))
  end
end)

function subcommands.debug(call)
  debugger.record(call.words)
end

function subcommands.open(call)
  debugger.open(call.words[1], call.words[2])
end

--- Asks a question, and lists the finding of this kind that it leaves.
local function list_answer(client, kind, question)
  local before = newest(client, kind)
  local answer = question()
  -- The server notices the finding a moment after the debugger has stored it.
  for _ = 1, answer and POLLS or 0 do
    local found = newest(client, kind)
    if found and found.version ~= (before or {}).version and not found.partial then
      return quickfix.list(client, found)
    end
    pause(POLL_MILLISECONDS)
  end
  show(answer)
end

subcommands.why = with_server(function(client, call)
  list_answer(client, "chain", function()
    return ask("why", client, call)
  end)
end)

subcommands.explain = with_server(function(client, call)
  list_answer(client, "explain", function()
    return debugger.console("explain " .. call.text)
  end)
end)

subcommands.slice = with_server(function(client, call)
  local answer = ask("slice", client, call)
  show(answer and answer:match("[^\n]*"))
end)

for _, verb in ipairs({ "switch", "suppress" }) do
  subcommands[verb] = with_server(function(client, call)
    local line = verb .. " " .. call.text
    if not call.text:find("[:@]") then
      local found = subject(client, call)
      if not found then
        return
      end
      local location = ("%s:%d"):format(found.file, found.line)
      if call.cursor[2] >= (found.text:find("%S") or 0) then -- At its start, the whole line is meant.
        location = location .. ":" .. found.column
      end
      line = table.concat({ verb, location, call.text }, " ")
    end
    show(debugger.console(line))
  end)
end

subcommands.chain = with_server(function(client, call)
  local finding, rank = under_cursor(client, call, function(kind)
    return kind ~= "slice"
  end)
  finding = finding or newest(client, "chain") or newest(client, "check")
  if not finding then
    return config.fail("There is no chain yet. `:Backslice why` makes one.")
  end
  quickfix.list(client, finding, rank)
end)

subcommands.findings = with_server(function(client)
  local findings = server.execute(client, "findings") or {}
  if #findings == 0 then
    return config.tell("There are no findings. Try `:Backslice slice`, or `backslice check`.")
  end
  local function title(finding)
    return finding.title .. (finding.earlier and " (earlier run)" or "")
  end
  local choose = coroutine.wrap(function(finding)
    if finding then
      highlights.pick(finding, findings)
      quickfix.list(client, finding)
    end
  end)
  vim.ui.select(findings, { prompt = "Backslice's findings", format_item = title }, choose)
end)

subcommands.analyze = with_server(function(client)
  server.execute(client, "analyze")
end)

subcommands.clear = with_server(function(client)
  server.execute(client, "clearAll")
end)

local function report(finding, workspace)
  local program, problem = config.program("backslice")
  if not program then
    return config.fail(problem)
  end
  local file = vim.fs.joinpath(workspace, ".backslice", "projection.html")
  if not vim.uv.fs_stat(vim.fs.dirname(file)) then
    return config.fail("There is no recording yet. `:Backslice debug PROGRAM` makes one.")
  end
  local command = { program, "report", "-o", file }
  vim.list_extend(command, finding and { "--finding", finding.id } or {})
  config.tell("Replaying, to write the page...")
  vim.system(command, { cwd = workspace }, vim.schedule_wrap(function(done)
    if done.code == 0 then
      config.options.open(file)
    else
      config.fail(vim.trim(done.stderr))
    end
  end))
end

function subcommands.project(call)
  local client, finding, rank = server.client(), nil, nil
  if client and call.text == "" then
    finding, rank = under_cursor(client, call, function()
      return true
    end)
  end
  if call.text == "" and not debugger.session() then
    return report(finding, config.workspace(call.buffer))
  end
  local argument = finding and ("%s %d"):format(config.quoted(finding.id), rank) or call.text
  local answer = debugger.request("backslice/project", { argument = argument })
  local file = answer and server.value(answer.data.file)
  if file then
    config.options.open(file)
  elseif answer then
    config.fail(answer.text)
  end
end

--- A selection within one line, as its number and its bytes from 0, without the last.
local function selection_of(command)
  local from, to = vim.fn.getpos("'<"), vim.fn.getpos("'>")
  if command.range > 0 and from[2] == command.line1 and to[2] == command.line1 then
    return { from[2], from[3] - 1, to[3] }
  end
end

local function run(command)
  local call = {
    words = vim.list_slice(command.fargs, 2),
    text = vim.trim(command.args:match("^%s*%S+(.*)")),
    buffer = vim.api.nvim_get_current_buf(),
    cursor = vim.api.nvim_win_get_cursor(0),
    selection = selection_of(command),
  }
  coroutine.wrap(subcommands[command.fargs[1]] or function()
    show(debugger.console(command.args))
  end)(call)
end

local function complete(word, line, position)
  local typed = line:sub(1, position):match("Backsl%a*%s+(.*)") or ""
  local name = typed:match("^(%S+)%s")
  if name == "debug" or name == "open" then
    return vim.fn.getcompletion(word, name == "open" and "dir" or "file")
  end
  local words = debugger.complete(typed)
  for own in pairs(name and {} or subcommands) do
    if vim.startswith(own, word) and not vim.list_contains(words, own) then
      table.insert(words, own)
    end
  end
  table.sort(words)
  return words
end

function M.setup()
  vim.api.nvim_create_user_command("Backslice", run, {
    desc = "Debug forward and backward, and ask why a value is wrong",
    nargs = "+",
    range = true,
    complete = complete,
  })
end

return M
