-- `:checkhealth backslice`

local config = require("backslice.config")

local M = {}

local DOCTOR_MILLISECONDS = 180 * 1000 -- Its first run builds the recorder.

local function check_editor()
  vim.health.start("Neovim")
  if vim.fn.has("nvim-0.12") == 0 then
    return vim.health.error("Backslice needs Neovim 0.12 or later.", "Upgrade Neovim.")
  end
  if vim.fn.exists(":Backslice") == 2 then
    vim.health.ok("setup() has been called")
  else
    vim.health.error("setup() has not been called.", 'Add require("backslice").setup() to init.lua.')
  end
  local debugger = require("backslice.debugger")
  if debugger.dap() then
    vim.health.ok("nvim-dap is installed")
  else
    vim.health.warn("nvim-dap is missing, so results are shown but cannot be made.", debugger.NO_DAP)
  end
end

local function check_programs()
  vim.health.start("Programs")
  for _, name in ipairs({ "backslice", "backslice-dap", "backslice-lsp" }) do
    local path, problem = config.program(name)
    if path then
      vim.health.ok(path)
    else
      vim.health.error(problem)
    end
  end
end

local function check_machine(program)
  vim.health.start("This machine (backslice doctor)")
  local done = vim.system({ program, "doctor", "--json" }):wait(DOCTOR_MILLISECONDS)
  local is_json, verdict = pcall(vim.json.decode, done.stdout or "")
  if not is_json then
    return vim.health.error("It gave no answer. " .. (done.stderr or ""), "Run it in a terminal.")
  end
  local reporters = { ok = vim.health.ok, failed = vim.health.error }
  for _, check in ipairs(verdict.checks) do
    (reporters[check.status] or vim.health.warn)(check.name .. ": " .. check.detail)
  end
end

function M.check()
  check_editor()
  check_programs()
  local program = config.program("backslice")
  if program then
    check_machine(program)
  end
end

return M
