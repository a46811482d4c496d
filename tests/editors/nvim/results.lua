-- With no nvim-dap: an adapter that Python started has the recording of rainfall.c open.

local editor = require("editor")
local marks, equal, await = editor.facts.marks, editor.equal, editor.await

editor.setup()
local client = editor.await_server()

local function diagnostic(mark, code)
  return vim.iter(vim.diagnostic.get(editor.buffer, { lnum = marks[mark] - 1 })):find(function(each)
    return each.code == code
  end)
end

-- What the command line found is there when the file opens.
local hit = await("the detector's hit", function()
  return diagnostic("crash", "null-pointer")
end)
equal({ hit.source, hit.severity }, { "backslice", vim.diagnostic.severity.ERROR })

-- why: the quickfix list, diagnostics, hints and lenses.
editor.point_at("crash", "region")
vim.cmd("Backslice why")
local chain = editor.await_quickfix("station->region")
equal({ chain[1].lnum, chain[2].lnum }, { marks.crash, marks.corruption })
assert(chain[2].text:find("173"), chain[2].text)
equal(vim.api.nvim_get_current_buf(), editor.buffer)
await("the chain's diagnostic", function()
  return diagnostic("corruption", "chain")
end)
await("the value's hint", function()
  return vim.iter(vim.lsp.inlay_hint.get({ bufnr = editor.buffer })):any(function(each)
    local hint = each.inlay_hint
    return hint.position.line + 1 == marks.corruption and vim.inspect(hint.label):find("173")
  end)
end)
local function await_lens(title)
  return await("the lens " .. title, function()
    return vim.iter(vim.lsp.codelens.get({ bufnr = editor.buffer })):find(function(each)
      return each.lens.command.title == title
    end)
  end).lens.command
end
local answer = client:request_sync("workspace/executeCommand", await_lens("Go to origin"), 60000)
assert(answer.result:find("rainfall.c"), vim.inspect(answer))

-- slice, of a Visual selection: highlights, and dimming.
editor.point_at("corruption", "month")
vim.cmd("normal! viw\27")
vim.cmd("'<,'>Backslice slice")
editor.await_message("month")
await("the slice's highlights", function()
  return editor.highlights()[marks.corruption] == "BacksliceCriterion"
end)
local tinted = editor.highlights()
assert(vim.tbl_count(tinted) > 3 and not tinted[marks.crash], vim.inspect(tinted))
vim.cmd("Backslice dim")
await("dimming", function()
  return editor.highlights()[marks.crash] == "BacksliceDim"
end)
equal(editor.highlights()[marks.corruption], "BacksliceCriterion")
equal(#editor.highlights(), vim.api.nvim_buf_line_count(editor.buffer))
vim.cmd("Backslice dim")

local function tint()
  return vim.api.nvim_get_hl(0, { name = "BacksliceNear" }).bg
end
vim.cmd.colorscheme("morning")
local light = tint()
vim.cmd.colorscheme("evening")
assert(tint() < light)

-- Results follow an edit.
vim.api.nvim_buf_set_lines(editor.buffer, 0, 0, true, { "/* é */", "" })
for mark, line in pairs(marks) do
  marks[mark] = line + 2
end
editor.point_at("crash", "month")
vim.cmd("Backslice why")
equal(editor.await_quickfix("month")[1].lnum, marks.crash)

-- findings, chain and project.
vim.ui.select = function(findings, _, choose)
  choose(vim.iter(findings):find(function(finding)
    return finding.kind == "slice"
  end))
end
vim.cmd("Backslice findings")
equal(editor.await_quickfix("Slice")[1].lnum, marks.corruption)
await("the chosen slice", function()
  return editor.highlights()[marks.corruption] == "BacksliceCriterion"
end)

editor.point_at("crash")
vim.cmd("Backslice chain")
local first = editor.await_quickfix("finding")[1]
equal({ first.lnum, first.type }, { marks.crash, "E" })
vim.cmd("Backslice project")
equal(editor.await_page().views[1].label, "null-pointer")

-- Beside clangd, each answers what is its own.
local clangd = vim.lsp.start({ name = "clangd", cmd = { "clangd", "--log=error" } })
await("clangd", function()
  return vim.lsp.get_clients({ id = clangd, bufnr = editor.buffer })[1]
end)
editor.point_at("crash", "region")
local function answerers(method)
  local function position(each)
    return vim.lsp.util.make_position_params(0, each.offset_encoding)
  end
  local ids = {}
  for id, each in pairs(vim.lsp.buf_request_sync(editor.buffer, method, position, 60000)) do
    ids[id] = each.result and true
  end
  return ids
end
equal(answerers("textDocument/definition"), { [clangd] = true })
equal(answerers("textDocument/hover"), { [clangd] = true, [client.id] = true })
assert(diagnostic("crash", "null-pointer"))
vim.lsp.get_client_by_id(clangd):stop()
await("clangd's end", function()
  return not vim.lsp.get_client_by_id(clangd)
end)

-- A server that dies leaves one message, and comes back.
editor.messages = {}
for _, child in ipairs(vim.api.nvim_get_proc_children(vim.fn.getpid())) do
  vim.uv.kill(child, "sigkill")
end
equal(#editor.await_message(":Backslice restart"), 1)
vim.cmd("Backslice restart")
await("the hit again", function()
  return editor.await_server().id ~= client.id and diagnostic("crash", "null-pointer")
end)

vim.cmd("Backslice clear")
await("a clean buffer", function()
  return #vim.diagnostic.get(editor.buffer) == 0 and vim.tbl_isempty(editor.highlights())
end)

vim.cmd.split("mine.rules")
vim.api.nvim_buf_set_lines(0, 0, -1, true, { "this is no rule" })
await("the rule file's error", function()
  return vim.diagnostic.get(0)[1]
end)
vim.cmd("bwipeout!")

-- Python checks that this moved the debugger.
editor.point_at("crash", "region")
vim.cmd("Backslice why")
editor.await_quickfix("station->region")
vim.cmd("cnext | Backslice moment")
editor.await_message("The debugger is at clock")

editor.finish()
