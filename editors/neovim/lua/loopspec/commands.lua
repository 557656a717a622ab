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

--- The server of a spec, of a file that it has shown, or of one among a run's records.
---@param buffer integer
---@return vim.lsp.Client?
local function client_of(buffer)
  local shown_by = vim.b[buffer].loopspec_client --[[@as integer?]]
  if shown_by then
    return vim.lsp.get_client_by_id(shown_by)
  elseif vim.api.nvim_buf_get_name(buffer):find("/%.git/.*loopspec/") then
    return vim.lsp.get_clients({ name = "loopspec" })[1]
  end
  return vim.lsp.get_clients({ name = "loopspec", bufnr = buffer })[1]
end

--- The spec or the run's file in this window, else the only one in sight, else every spec that is loaded.
---@return integer[]
local function candidates()
  local current = vim.api.nvim_get_current_buf()
  if client_of(current) then
    return { current }
  end
  local in_sight = vim.tbl_filter(client_of, vim.fn.tabpagebuflist())
  if #in_sight == 1 then
    return in_sight
  end
  return vim.tbl_filter(function(buffer)
    return #vim.lsp.get_clients({ name = "loopspec", bufnr = buffer }) > 0
  end, vim.api.nvim_list_bufs())
end

--- Calls `act` for the loop on the screen, and asks if that is not clear.
---@param act fun(client: vim.lsp.Client, buffer: integer)
local function with_loop(act)
  local buffers = candidates()
  ---@param buffer integer?
  local function chosen(buffer)
    local client = buffer and client_of(buffer)
    if client and buffer then
      act(client, buffer)
    end
  end
  if #buffers == 0 then
    vim.notify("loopspec: open a loop.toml or NAME.loop.toml first, or see :checkhealth loopspec", vim.log.levels.ERROR)
  elseif #buffers == 1 then
    chosen(buffers[1])
  else
    vim.ui.select(buffers, { prompt = "Which loop?", format_item = vim.fn.bufname }, chosen)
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
  if name == "init" then
    require("loopspec.starter").create(words)
  elseif not (views[name] or vim.list_contains(remote, name)) then
    vim.notify("loopspec: the subcommands are " .. table.concat(M.complete(""), ", "), vim.log.levels.ERROR)
  elseif views[name] then
    with_loop(function(client, buffer)
      ---@diagnostic disable-next-line: param-type-mismatch
      client:request("loopspec/status", { uri = vim.uri_from_bufnr(buffer) }, function(_, status)
        if status then
          views[name](status)
        else
          vim.notify("loopspec: this loop has not run yet; :Loop step runs one iteration")
        end
      end, buffer)
    end)
  else
    with_loop(function(client, buffer)
      execute(client, buffer, name, parse(words))
    end)
  end
end

return M
