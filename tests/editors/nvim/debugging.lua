-- With nvim-dap: the first session of docs/neovim.md, and then a switched condition.

local editor = require("editor")
local marks, equal, await = editor.facts.marks, editor.equal, editor.await
local dap = require("dap")
vim.cmd.runtime("plugin/dap.lua")

editor.setup()
editor.await_server()

local stops = 0
dap.listeners.after.event_stopped.test = function()
  stops = stops + 1
end

--- Does something that moves the debugger, and returns the frame that it then shows.
local function moved_by(action)
  local before, old = stops, (dap.session() or {}).current_frame
  if type(action) == "string" then
    vim.cmd(action)
  else
    action()
  end
  return await("a stop", function()
    local frame = stops > before and dap.session() and dap.session().current_frame
    return frame and frame ~= old and frame.scopes and frame
  end)
end

local function terminate()
  dap.terminate()
  await("the end of the session", function()
    return not dap.session()
  end)
end

equal(moved_by("Backslice debug ./rainfall").line, marks.crash)
equal(vim.fn.line("."), marks.crash)

editor.point_at("crash", "region")
vim.cmd("Backslice why")
editor.await_quickfix("station->region")
equal(moved_by("cnext | Backslice moment").line, marks.corruption)
local caller = moved_by("Backslice reverse-finish")
equal(caller.name, "load")
vim.cmd("Backslice print month")
editor.await_message("12")

-- The debugger stands on this line, so the question is of now, and not of the line's last run.
vim.cmd("Backslice why month")
assert(editor.await_quickfix("month")[1].text:find("12"))
vim.cmd("Backslice slice month")
await("the slice's highlights", function()
  return editor.highlights()[caller.line] == "BacksliceCriterion" and #vim.diagnostic.get(0) > 3
end)
vim.cmd("Backslice project")
assert(#editor.await_page().views[1].paths[1].boxes > 0)
vim.cmd("Backslice project stack")
equal(editor.await_page().views[1].label, "stack")

assert(vim.list_contains(vim.fn.getcompletion("Backslice reverse-", "cmdline"), "reverse-step"))
equal(vim.fn.getcompletion("Backslice print 1+milli", "cmdline"), { "1+millimetres" })
vim.cmd("Backslice frobnicate")
editor.await_message("There is no command `frobnicate`")

equal(moved_by(dap.step_back).line, caller.line) -- From the call to the start of its line.
equal(moved_by(dap.step_back).line, caller.line - 1)
vim.cmd("normal! 0")
moved_by("Backslice switch once")
editor.await_message("exited with status 0")

terminate()

-- nvim-dap's own menu offers the recording that was just made.
editor.point_at("crash")
vim.ui.select = function(offered, _, choose)
  equal(#offered, 2)
  choose(offered[2])
end
equal(moved_by(dap.continue).line, marks.crash)

editor.point_at("corruption")
moved_by("Backslice suppress 5")
editor.await_message("exited with status 0")
terminate()

-- After an edit, the recording's copy is shown. It has the marks, and takes breakpoints.
local recorded = vim.fn.readfile(editor.facts.source)
vim.fn.writefile({ "/* A new first line. */", unpack(recorded) }, editor.facts.source)
equal(moved_by("Backslice open").line, marks.crash)
assert(vim.startswith(vim.api.nvim_buf_get_name(0), "dap-src://"))
await("marks in the copy", function()
  return #vim.diagnostic.get(0, { lnum = caller.line - 1 }) > 0
end)
vim.api.nvim_win_set_cursor(0, { marks.corruption, 0 })
dap.toggle_breakpoint()
equal(moved_by(dap.reverse_continue).line, marks.corruption)
dap.clear_breakpoints()
terminate()
vim.fn.writefile(recorded, editor.facts.source)

-- The suspects, and lists of moments.
vim.cmd("edit " .. vim.fn.fnameescape(editor.facts.checkout.source))
local checkout = editor.facts.checkout.marks
equal(moved_by("Backslice debug " .. vim.fn.fnameescape(editor.facts.checkout.path)).line, checkout.crash)

--- Runs a subcommand that fills the quickfix list, and selects the first entry that has `text`.
local function choose(subcommand, title, text)
  vim.cmd("Backslice " .. subcommand)
  local items = editor.await_quickfix(title)
  local index = vim.iter(ipairs(items)):find(function(_, item)
    return item.text:find(text, 1, true)
  end)
  vim.fn.setqflist({}, "a", { idx = assert(index, vim.inspect(items)) })
  return items[index]
end

equal(choose("explain", "SIGSEGV", "Suspect 1, confirmed").lnum, checkout.bound)
equal(moved_by("Backslice moment").line, checkout.bound)
local tried = vim.iter(ipairs(vim.fn.getqflist())):find(function(_, item)
  return item.user_data.trial
end)
vim.fn.setqflist({}, "a", { idx = tried })
moved_by("Backslice try")
editor.await_message("exited with status 0")
moved_by("Backslice branch undo")

choose("output", "output", "700 cents")
equal(moved_by("Backslice moment").line, checkout.call + 1)
equal(choose("history total", "history total", "700").lnum, checkout.call)
equal(choose("failures", "failures", "SIGSEGV").lnum, checkout.crash)
equal(choose("calls find", "calls find", "honey").lnum, checkout.stored)
equal(moved_by("Backslice moment").line, checkout.origin)

local function await_count(line, count)
  local namespace = vim.api.nvim_create_namespace("backslice.line_counts")
  await("a line's count", function()
    local at = { line - 1, 0 }
    local mark = vim.api.nvim_buf_get_extmarks(0, namespace, at, at, { details = true })[1]
    return (mark and tonumber(mark[4].virt_text[1][1]:match("%d+"))) == count
  end)
end
vim.api.nvim_buf_set_lines(0, 0, 0, true, { "/* Not saved. */" })
vim.cmd("Backslice coverage")
await_count(checkout.origin + 1, 2)
vim.cmd("Backslice coverage call")
await_count(checkout.origin + 1, 1)
terminate()
await_count(checkout.origin + 1, nil)
vim.cmd("edit!")

-- A crash inside a system header opens the user's own line.
equal(moved_by("Backslice debug " .. editor.facts.shelf).line, editor.facts.own_line)
equal(vim.fn.expand("%:t"), "shelf.cpp")
terminate()

-- Of a recording with several processes, the one that failed is offered first.
vim.ui.select = function(offered, options, choose)
  assert(#offered > 1 and options.format_item(offered[1]):find("SIGSEGV: ./rainfall", 1, true))
  choose(offered[1])
end
equal(moved_by("Backslice open " .. editor.facts.tree).line, marks.crash)
dap.terminate()

editor.finish()
