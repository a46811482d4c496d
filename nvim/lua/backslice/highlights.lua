-- Tints the lines of one slice or chain, more strongly nearer its criterion, and may dim the rest.

local config = require("backslice.config")
local server = require("backslice.server")

local M = {}

local namespace = vim.api.nvim_create_namespace("backslice.highlights")
local LEVELS = {
  { group = "BacksliceCriterion", nearness = 1, strength = 0.36 },
  { group = "BacksliceNear", nearness = 0.66, strength = 0.24 },
  { group = "BacksliceMiddle", nearness = 0.33, strength = 0.16 },
  { group = "BacksliceFar", nearness = 0, strength = 0.09 },
}
local TINT = 0xe0a500
local HIGHLIGHTED = { slice = true, chain = true, explain = true }

--- The finding that the user picked. It holds until there is a newer one.
local picked = {}
local refreshes = 0

local function blend(colour, background, strength)
  local blended = 0
  for _, place in ipairs({ 0x10000, 0x100, 1 }) do
    local top, bottom = math.floor(colour / place) % 256, math.floor(background / place) % 256
    blended = blended + place * math.floor(bottom + (top - bottom) * strength)
  end
  return blended
end

--- What was last defined here, to tell it from what the user or a colour scheme has defined.
local own_colours = {}

local function define_groups()
  local is_dark = vim.o.background == "dark"
  local normal = vim.api.nvim_get_hl(0, { name = "Normal", link = false })
  local background = normal.bg or (is_dark and 0x181818 or 0xffffff)
  for _, level in ipairs(LEVELS) do
    local present = vim.api.nvim_get_hl(0, { name = level.group })
    if vim.tbl_isempty(present) or (present.bg and present.bg == own_colours[level.group]) then
      own_colours[level.group] = blend(TINT, background, level.strength)
      local strong, weak = is_dark and 58 or 222, is_dark and 236 or 230
      local ctermbg = level.nearness == 1 and strong or weak
      vim.api.nvim_set_hl(0, level.group, { bg = own_colours[level.group], ctermbg = ctermbg })
    end
  end
  vim.api.nvim_set_hl(0, "BacksliceDim", { link = "NonText", default = true })
end

local function draw(buffer, lines)
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  local count, undimmed = vim.api.nvim_buf_line_count(buffer), 0
  local function dim_until(row)
    if config.options.dim and undimmed < row then
      local range = { end_row = row, hl_group = "BacksliceDim", priority = 300 }
      vim.api.nvim_buf_set_extmark(buffer, namespace, undimmed, 0, range)
    end
    undimmed = row + 1
  end
  for _, each in ipairs(lines) do
    if each.line < count then
      local level = vim.iter(LEVELS):find(function(level)
        return each.nearness >= level.nearness
      end)
      -- Below the priority of a debugger's current line.
      local tint = { line_hl_group = level.group, priority = 5 }
      vim.api.nvim_buf_set_extmark(buffer, namespace, each.line, 0, tint)
      dim_until(each.line)
    end
  end
  if #lines > 0 then
    dim_until(count)
  end
end

local function shown_of(findings)
  local function find(test)
    return vim.iter(findings):find(test)
  end
  local still_picked = find(function(finding)
    return finding.id == picked.id and findings[1].version == picked.newest
  end)
  return still_picked or find(function(finding)
    return HIGHLIGHTED[finding.kind] and not finding.earlier
  end)
end

local function refresh_client(client, turn)
  local finding = shown_of(server.execute(client, "findings") or {})
  for _, buffer in ipairs(vim.tbl_keys(client.attached_buffers)) do
    if turn == refreshes and vim.api.nvim_buf_is_loaded(buffer) then
      local uri = vim.uri_from_bufnr(buffer)
      local lines = finding and server.execute(client, "highlights", finding.id, uri) or {}
      if turn == refreshes and vim.api.nvim_buf_is_loaded(buffer) then
        draw(buffer, lines)
      end
    end
  end
end

function M.refresh()
  refreshes = refreshes + 1
  for _, client in ipairs(server.clients()) do
    coroutine.wrap(refresh_client)(client, refreshes)
  end
end

---@param findings table[] All that there are, newest first.
function M.pick(finding, findings)
  picked = { id = finding.id, newest = findings[1].version }
  M.refresh()
end

function M.toggle_dim()
  config.options.dim = not config.options.dim
  M.refresh()
end

function M.setup()
  local group = vim.api.nvim_create_augroup("backslice.highlights", {})
  vim.api.nvim_create_autocmd("ColorScheme", { group = group, callback = define_groups })
  vim.api.nvim_create_autocmd("OptionSet", {
    group = group,
    pattern = "background",
    callback = define_groups,
  })
  vim.api.nvim_create_autocmd("LspDetach", {
    group = group,
    callback = function(event)
      local client = vim.lsp.get_client_by_id(event.data.client_id)
      if client and client.name == "backslice" then
        draw(event.buf, {})
      end
    end,
  })
  define_groups()
end

return M
