-- Health, help, and what the user is told when something is missing.

local editor = require("editor")
local equal = editor.equal

local function health()
  vim.cmd("checkhealth backslice")
  local text = editor.await("the health report", function()
    local lines = table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, true), "\n")
    return lines:find("Programs") and lines
  end)
  vim.cmd("bwipeout")
  return text
end

local accepted, problem = pcall(require("backslice").setup, { lense = true })
assert(not accepted and problem:find("no option `lense`"), problem)

editor.setup({ bin = "/no/such/folder" })
vim.cmd.edit("another.c")
equal(#editor.await_message("backslice-lsp is not in /no/such/folder"), 1)
vim.cmd("Backslice why")
editor.await_message("Install Backslice")
assert(health():find("ERROR backslice%-dap is not in"))

editor.setup()
editor.await_server()
local report = health()
assert(report:find("OK gdb") and report:find("WARNING nvim%-dap") and not report:find("ERROR"), report)

for command, remedy in pairs({
  ["debug ./rainfall"] = "Install it",
  ["reverse-step"] = "Install it",
  debug = "Name the program",
  open = "There is no recording yet",
  project = "There is no recording yet",
  chain = "There is no chain yet",
  findings = "There are no findings",
  moment = "has no moment",
}) do
  editor.messages = {}
  vim.cmd("Backslice " .. command)
  equal(#editor.await_message(remedy), 1)
end
equal(vim.fn.getcompletion("Backslice s", "cmdline"), { "slice", "suppress", "switch" })

-- What a process ran before an `exec` can be chosen too.
vim.system({ editor.facts.bin .. "/backslice", "record", "-o", "exec.rec", "env", "true" }):wait()
local titles, chosen
vim.ui.select = function(offered, options, choose)
  titles = vim.tbl_map(options.format_item, offered)
  choose(offered[2])
end
require("backslice.processes").pick("exec.rec", function(id)
  chosen = id
end)
equal(editor.await("the choice", function()
  return chosen
end), 1)
equal(titles, { "2, exited with status 0: true", "1, before it became process 2: env true" })

-- Every subcommand has its help, and every link there leads somewhere.
local help = vim.api.nvim_get_runtime_file("doc/backslice.txt", false)[1]
vim.fn.mkdir("help/doc", "p")
vim.uv.fs_copyfile(help, "help/doc/backslice.txt")
vim.opt.runtimepath:append("help")
vim.cmd("helptags help/doc")
for _, name in ipairs(vim.fn.getcompletion("Backslice ", "cmdline")) do
  vim.cmd.help(":Backslice-" .. name)
end
for link in table.concat(vim.fn.readfile(help), "\n"):gmatch("[%s(]|(%S+)|") do
  vim.cmd.help(link)
end

editor.finish()
