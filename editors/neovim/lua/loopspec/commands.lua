--- `:Loop` and its subcommands.
local M = {}

local result = require("loopspec.result")

--- Those that the server carries out.
local remote = vim.split("step run fresh stop diff apply prompt check probe approve reject report assess", " ")

--- Those that draw the latest result.
---@type table<string, fun(status: loopspec.Status)>
local views = { status = result.float, failures = result.quickfix }

---@param typed string
---@return string[]
function M.complete(typed)
  local names = vim.list_extend(vim.list_slice(remote), vim.tbl_keys(views))
  table.insert(names, "init")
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

---@class loopspec.Arguments
---@field item integer?
---@field note string?

--- A number is a queue's item, and any other words are a note for the agent.
---@param words string
---@return loopspec.Arguments
local function parse(words)
  local item, note = words:match("^(%d+)$"), words
  if not item then
    item, note = words:match("^(%d+)%s+(.*)$")
    note = note or words
  end
  return { item = tonumber(item), note = note ~= "" and note ~= item and note or nil }
end

---@param client vim.lsp.Client
---@param buffer integer
---@param name string
---@param arguments loopspec.Arguments
local function execute(client, buffer, name, arguments)
  local both = { vim.uri_from_bufnr(buffer), next(arguments) and arguments or nil }
  client:request("workspace/executeCommand", { command = "loopspec." .. name, arguments = both }, nil, buffer)
end

--- Asks first, since a rejection with no note ends the run.
---@param command lsp.Command
---@param context { client_id: integer, bufnr: integer }
function M.confirm_rejection(command, context)
  local given = command.arguments[2] --[[@as table?]]
  local item = given and type(given.item) == "number" and given.item or nil
  vim.ui.input({ prompt = "What should the agent mend? (Empty ends the run) " }, function(note)
    local client = vim.lsp.get_client_by_id(context.client_id)
    if note and client then
      execute(client, context.bufnr, "reject", { item = item, note = note ~= "" and note or nil })
    end
  end)
end

---@param line string The subcommand and its words; with none, the status is shown.
function M.run(line)
  local name, words = vim.trim(line):match("^(%S*)%s*(.*)$")
  name = name == "" and "status" or name
  local client, buffer = find_spec()
  if name == "init" then
    require("loopspec.starter").create(words)
  elseif not (views[name] or vim.list_contains(remote, name)) then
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
    execute(client, buffer, name, parse(words))
  end
end

return M
