-- What the scripts share: the facts from Python, and ways to wait for what the user would see.

local M = { facts = vim.json.decode(vim.env.FACTS), messages = {}, opened = {} }

local PATIENCE_MILLISECONDS = 90 * 1000

for _, folder in ipairs(M.facts.plug_ins) do
  vim.opt.runtimepath:append(folder)
end
vim.notify = function(message)
  table.insert(M.messages, message)
end

function M.setup(options)
  local function open(file)
    table.insert(M.opened, file)
  end
  require("backslice").setup(vim.tbl_extend("keep", options or {}, { bin = M.facts.bin, open = open }))
  vim.cmd.edit(vim.fn.fnameescape(M.facts.source))
  M.buffer = vim.api.nvim_get_current_buf()
end

function M.equal(found, expected)
  if not vim.deep_equal(found, expected) then
    error(("expected %s, found %s"):format(vim.inspect(expected), vim.inspect(found)), 2)
  end
end

--- Waits until `look` gives something, and returns that.
function M.await(what, look)
  local found
  local function test()
    found = look()
    return found and true or false
  end
  if not vim.wait(PATIENCE_MILLISECONDS, test, 50) then
    local seen = { messages = M.messages, quickfix = vim.fn.getqflist({ title = 0 }).title }
    error(("waited in vain for %s, and saw %s"):format(what, vim.inspect(seen)), 2)
  end
  return found
end

function M.await_message(text)
  M.await("the message " .. text, function()
    return vim.iter(M.messages):find(function(message)
      return message:find(text, 1, true)
    end)
  end)
  local all = M.messages
  M.messages = {}
  return all
end

function M.await_server()
  return M.await("the language server", function()
    return vim.lsp.get_clients({ name = "backslice", bufnr = M.buffer })[1]
  end)
end

--- Puts the cursor on a word of a marked line.
function M.point_at(mark, word)
  local line = M.facts.marks[mark]
  local text = vim.api.nvim_buf_get_lines(M.buffer, line - 1, line, true)[1]
  vim.api.nvim_set_current_win(vim.fn.bufwinid(M.buffer))
  vim.api.nvim_win_set_cursor(0, { line, assert(text:find(word or "", 1, true)) - 1 })
end

--- The highlight group of each line that has one.
function M.highlights()
  local namespace, groups = vim.api.nvim_create_namespace("backslice.highlights"), {}
  for _, mark in ipairs(vim.api.nvim_buf_get_extmarks(M.buffer, namespace, 0, -1, { details = true })) do
    local row, details = mark[2], mark[4]
    for line = row + 1, details.end_row or row + 1 do
      groups[line] = details.line_hl_group or details.hl_group
    end
  end
  return groups
end

function M.await_quickfix(title)
  return M.await("the quickfix list " .. title, function()
    return vim.fn.getqflist({ title = 0 }).title:find(title, 1, true) and vim.fn.getqflist()
  end)
end

function M.await_page()
  local file = M.await("a page", function()
    return table.remove(M.opened)
  end)
  local data = table.concat(vim.fn.readfile(file)):match('id="page">(.-)</script>')
  return vim.json.decode(data)
end

function M.finish()
  io.stdout:write("finished")
  vim.cmd("qall!")
end

return M
