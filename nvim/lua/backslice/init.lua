-- Backslice for Neovim. See :help backslice.

local M = {}

---@param options? backslice.Options
function M.setup(options)
  if vim.fn.has("nvim-0.12") == 0 then
    vim.notify("Backslice needs Neovim 0.12 or later: upgrade Neovim.", vim.log.levels.ERROR)
    return
  end
  require("backslice.config").set(options or {})
  local highlights = require("backslice.highlights")
  highlights.setup()
  require("backslice.server").setup(highlights.refresh)
  require("backslice.debugger").setup()
  require("backslice.commands").setup()
end

return M
