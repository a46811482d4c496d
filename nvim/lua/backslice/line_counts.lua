-- Shows beside each line how often it ran. Call `show` from a coroutine.

local config = require("backslice.config")
local debugger = require("backslice.debugger")
local server = require("backslice.server")

local M = {}

local namespace = vim.api.nvim_create_namespace("backslice.line_counts")

function M.hide()
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  end
end

---@param of_call boolean Only the selected frame's call, and not the whole run.
function M.show(client, buffer, of_call)
  local answer = debugger.request("backslice/coverage", { file = config.file(buffer), frame = of_call })
  local lines = answer and server.execute(client, "lines", vim.uri_from_bufnr(buffer))
  if not lines then
    return
  end
  local counts, width = {}, 1
  for _, each in ipairs(answer.data.lines) do
    counts[each.line], width = each.count, math.max(width, #("%d"):format(each.count))
  end
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  for row = 1, math.min(#lines, vim.api.nvim_buf_line_count(buffer)) do
    local count = counts[lines[row]]
    local text = count and ("%" .. width .. "d× "):format(count) or (" "):rep(width + 2)
    local column = { { text, count == 0 and "DiagnosticError" or "DiagnosticOk" } }
    local mark = { virt_text = column, virt_text_pos = "inline", right_gravity = false }
    vim.api.nvim_buf_set_extmark(buffer, namespace, row - 1, 0, mark)
  end
  -- They would pass for those of the next run.
  local listeners = debugger.dap().listeners.after
  for _, name in ipairs({ "event_terminated", "event_process", "disconnect" }) do
    listeners[name]["backslice.line_counts"] = M.hide
  end
end

return M
