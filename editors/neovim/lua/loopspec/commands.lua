--- `:Loop` and its subcommands.
local M = {}

local result = require("loopspec.result")

--- Those that the server carries out.
local remote = { "step", "run", "fresh", "stop", "diff", "apply", "prompt", "probe" }

--- Those that draw the latest result.
---@type table<string, fun(status: loopspec.Status)>
local views = { status = result.float, failures = result.quickfix }

---@param typed string
---@return string[]
function M.complete(typed)
  local names = vim.list_extend(vim.list_slice(remote), vim.tbl_keys(views))
  table.sort(names)
  return vim.tbl_filter(function(name)
    return vim.startswith(name, typed)
  end, names)
end

--- The spec in this buffer, or else the one that was shown last.
---@return vim.lsp.Client?, integer?
local function find_spec()
  local buffers = vim.fn.getbufinfo({ bufloaded = 1 })
  table.sort(buffers, function(a, b)
    return a.lastused > b.lastused
  end)
  table.insert(buffers, 1, { bufnr = vim.api.nvim_get_current_buf() })
  for _, buffer in ipairs(buffers) do
    local client = vim.lsp.get_clients({ name = "loopspec", bufnr = buffer.bufnr })[1]
    if client then
      return client, buffer.bufnr
    end
  end
end

---@param name string The subcommand; with none, the status is shown.
function M.run(name)
  name = name == "" and "status" or vim.trim(name)
  local client, buffer = find_spec()
  if not (views[name] or vim.list_contains(remote, name)) then
    vim.notify("loopspec: the subcommands are " .. table.concat(M.complete(""), ", "), vim.log.levels.ERROR)
  elseif not (client and buffer) then
    vim.notify("loopspec: open a loop.toml or NAME.loop.toml first, or see :checkhealth loopspec", vim.log.levels.ERROR)
  elseif views[name] then
    ---@diagnostic disable-next-line: param-type-mismatch
    client:request("loopspec/status", { uri = vim.uri_from_bufnr(buffer) }, function(_, status)
      if status then
        views[name](status)
      else
        vim.notify("loopspec: this loop has not run yet; :Loop step runs one iteration")
      end
    end, buffer)
  else
    local command = { title = name, command = "loopspec." .. name, arguments = { vim.uri_from_bufnr(buffer) } }
    client:exec_cmd(command, { bufnr = buffer })
  end
end

return M
