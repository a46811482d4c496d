-- The user's options, and where they say that Backslice's programs are.

local M = {}

---@class backslice.Options
local defaults = {
  ---@type string?
  bin = nil,
  filetypes = { "c", "cpp" },
  lenses = true,
  hints = true,
  dim = false,
  ---@type fun(file: string)
  open = function(file)
    local _, problem = vim.ui.open(file)
    if problem then
      M.tell("No browser could be started. Open " .. file .. " in one.", vim.log.levels.WARN)
    end
  end,
}
local types = {
  bin = "string",
  filetypes = "table",
  lenses = "boolean",
  hints = "boolean",
  dim = "boolean",
  open = "function",
}

M.options = defaults

function M.set(options)
  for name, value in pairs(options) do
    if not types[name] then
      error(("Backslice has no option `%s`. See :help backslice-options."):format(name), 0)
    end
    vim.validate(name, value, types[name])
  end
  M.options = vim.tbl_extend("force", defaults, options)
end

function M.tell(message, level)
  vim.notify(message, level or vim.log.levels.INFO, { title = "Backslice" })
end

function M.fail(message)
  M.tell(message, vim.log.levels.ERROR)
end

--- A program's path, or nil and what to do about it.
---@return string? path
---@return string problem
function M.program(name)
  local bin = M.options.bin
  local path = vim.fn.exepath(bin and vim.fs.joinpath(vim.fs.abspath(bin), name) or name)
  local problem = ("%s is not %s. Install Backslice (`pipx install .` in its source folder), "
    .. "or give setup() its folder as `bin`."):format(name, bin and "in " .. bin or "on PATH")
  return path ~= "" and path or nil, problem
end

--- For nvim-dap's buffer with a file as it was recorded, the name of that file.
local function copied_file(buffer)
  return vim.api.nvim_buf_get_name(buffer):match("^dap%-src://%d+/%d+/(.+)")
end

function M.file(buffer)
  return copied_file(buffer) or vim.api.nvim_buf_get_name(buffer)
end

--- Where the buffer's recordings and findings are kept, by the rule of Backslice's own commands.
function M.workspace(buffer)
  return vim.fs.root(copied_file(buffer or 0) or buffer or 0, { { ".backslice", ".git" } }) or vim.fn.getcwd()
end

--- Makes one word of a path, for the console.
function M.quoted(text)
  return "'" .. text:gsub("'", [['"'"']]) .. "'"
end

return M
