--- Finds the loop that a command is for, and talks to its server.
local M = {}

--- A file that tells the server which loop is meant: a spec, one of a run's files, or any file of the project.
---@class loopspec.Target
---@field client vim.lsp.Client
---@field uri string

---@class loopspec.Arguments
---@field item integer?
---@field run integer?
---@field iteration integer?
---@field note string?
---@field path string?
---@field line integer?
---@field read boolean?
---@field goal string?
---@field test string?

--- Calls `act` with the server for the current folder, which is started if no spec has done that.
---@param act fun(client: vim.lsp.Client, root: string)
function M.with_client(act)
  local binary = require("loopspec.binary")
  if not binary.find() then
    return vim.notify("loopspec: " .. binary.advice, vim.log.levels.ERROR)
  end
  local folder = vim.fn.getcwd()
  local root = vim.fs.root(folder, ".git") or folder
  local config = vim.tbl_extend("force", vim.lsp.config.loopspec, { root_dir = root })
  local client = vim.lsp.get_client_by_id(vim.lsp.start(config, { attach = false }) or -1)
  local is_ready = client and vim.wait(5000, function()
    return client.initialized == true
  end)
  if client and is_ready then
    act(client, root)
  end
end

---@param buffer integer
---@return loopspec.Target?
local function target_of(buffer)
  local shown = vim.b[buffer].loopspec --[[@as { client: integer, uri: string }?]]
  local client = shown and vim.lsp.get_client_by_id(shown.client)
    or vim.lsp.get_clients({ name = "loopspec", bufnr = buffer })[1]
  if not client and vim.api.nvim_buf_get_name(buffer):find("/%.git/.*loopspec/") then
    client = vim.lsp.get_clients({ name = "loopspec" })[1]
  end
  return client and { client = client, uri = shown and shown.uri or vim.uri_from_bufnr(buffer) }
end

--- Makes commands that are given in the buffer act on the target.
---@param buffer integer
---@param target loopspec.Target
function M.bind(buffer, target)
  vim.b[buffer].loopspec = { client = target.client.id, uri = target.uri }
end

--- The spec or the run's file in this window, else the only one in sight, else every spec that is loaded.
---@return integer[]
local function candidates()
  local current = vim.api.nvim_get_current_buf()
  if target_of(current) then
    return { current }
  end
  local in_sight = vim.tbl_filter(target_of, vim.fn.tabpagebuflist())
  if #in_sight == 1 then
    return in_sight
  end
  return vim.tbl_filter(function(buffer)
    return #vim.lsp.get_clients({ name = "loopspec", bufnr = buffer }) > 0
  end, vim.api.nvim_list_bufs())
end

--- Calls `act` for the loop on the screen, and asks if that is not clear.
---@param act fun(target: loopspec.Target)
function M.with_loop(act)
  local buffers = candidates()
  ---@param buffer integer?
  local function chosen(buffer)
    local target = buffer and target_of(buffer)
    if target then
      act(target)
    end
  end
  if #buffers == 0 then
    M.with_client(function(client, root)
      act({ client = client, uri = vim.uri_from_fname(vim.fs.joinpath(root, "any")) })
    end)
  elseif #buffers == 1 then
    chosen(buffers[1])
  else
    vim.ui.select(buffers, { prompt = "Which loop?", format_item = vim.fn.bufname }, chosen)
  end
end

---@param target loopspec.Target
---@param name string
---@param arguments loopspec.Arguments
function M.execute(target, name, arguments)
  local both = { target.uri, next(arguments) and arguments or nil }
  target.client:request("workspace/executeCommand", { command = "loopspec." .. name, arguments = both })
end

--- One of the server's own requests. `use` is called unless it fails.
---@param client vim.lsp.Client
---@param name string
---@param params table
---@param use fun(answer: any)
function M.request(client, name, params, use)
  ---@diagnostic disable-next-line: param-type-mismatch
  client:request("loopspec/" .. name, params, function(failure, answer)
    if failure then
      vim.notify("loopspec: " .. failure.message, vim.log.levels.ERROR)
    else
      use(answer)
    end
  end)
end

--- JSON's null is no nil.
---@generic T
---@param value T|vim.NIL
---@return T?
function M.present(value)
  return value ~= vim.NIL and value or nil
end

return M
