-- Starts the language server, and asks it for findings.

local config = require("backslice.config")

local M = {}

local NAME = "backslice"

local function start(dispatchers)
  local function on_exit(code, signal)
    -- Told of a failure, Neovim would add a message of its own that names no remedy.
    dispatchers.on_exit(0, 0)
    if code ~= 0 or (signal ~= 0 and signal ~= vim.uv.constants.SIGTERM) then
      vim.schedule(function()
        config.fail(("Backslice's language server has died. `:Backslice restart` starts it again, "
          .. "and %s may say why."):format(vim.lsp.log.get_filename()))
      end)
    end
  end
  local program = config.program("backslice-lsp")
  return vim.lsp.rpc.start({ program }, vim.tbl_extend("force", dispatchers, { on_exit = on_exit }))
end

local function find_root(buffer, use)
  local program, problem = config.program("backslice-lsp")
  if program then
    use(config.workspace(buffer))
  else
    vim.notify_once(problem, vim.log.levels.WARN, { title = "Backslice" })
  end
end

local function attach(client, buffer)
  if config.options.lenses then
    vim.lsp.codelens.enable(true, { bufnr = buffer })
  end
  if config.options.hints then
    vim.lsp.inlay_hint.enable(true, { bufnr = buffer })
  end
  -- A slice's lines are highlighted, and would be hard to read if they were underlined too.
  local serious = { severity = { min = vim.diagnostic.severity.WARN } }
  vim.diagnostic.config({ underline = serious }, vim.lsp.diagnostic.get_namespace(client.id))
end

--- Other tools use this suffix too, so it counts only in a workspace where Backslice has been used.
local function check_rule_file(event)
  if vim.uv.fs_stat(vim.fs.joinpath(config.workspace(event.buf), ".backslice")) then
    find_root(event.buf, function(root)
      vim.lsp.start(vim.tbl_extend("force", vim.lsp.config[NAME], { root_dir = root }), {
        bufnr = event.buf,
      })
    end)
  end
end

---@param changed fun() Called when the findings, or the buffers that show them, have changed.
function M.setup(changed)
  vim.lsp.config(NAME, {
    cmd = start,
    filetypes = config.options.filetypes,
    root_dir = find_root,
    capabilities = { experimental = { backsliceViews = true } },
    handlers = {
      ["backslice/changed"] = function()
        changed()
      end,
    },
    on_attach = function(client, buffer)
      attach(client, buffer)
      changed()
    end,
  })
  vim.lsp.enable(NAME)
  vim.api.nvim_create_autocmd({ "BufReadPost", "BufNewFile" }, {
    group = vim.api.nvim_create_augroup("backslice.server", {}),
    pattern = "*.rules",
    callback = check_rule_file,
  })
end

function M.restart()
  vim.lsp.enable(NAME, false)
  vim.lsp.enable(NAME)
end

function M.clients()
  return vim.lsp.get_clients({ name = NAME })
end

--- The current buffer's server. In the quickfix window, say, any will do.
function M.client()
  return vim.lsp.get_clients({ name = NAME, bufnr = 0 })[1] or M.clients()[1]
end

--- Runs one of the server's commands, and waits for it. Call it from a coroutine.
--- The result is nil if the command failed, which the user has then been told.
function M.execute(client, command, ...)
  local caller = coroutine.running()
  local request = { command = "backslice.lsp." .. command, arguments = { ... } }
  local sent = client:request("workspace/executeCommand", request, function(problem, result)
    if problem then
      config.fail(problem.message)
    end
    assert(coroutine.resume(caller, result))
  end)
  return sent and coroutine.yield() or nil
end

--- JSON's null, where it stands inside a result, is not Lua's nil.
function M.value(field)
  if field ~= vim.NIL then
    return field
  end
end

return M
