--- `:Loop` and its subcommands.
local M = {}

local result = require("loopspec.result")
local server = require("loopspec.server")

--- Those that the server carries out.
local remote = vim.split(
  "step run fresh stop diff apply prompt check probe approve reject report assess log tell rewind update commit hunks",
  " "
)

--- Those that draw what the server knows.
---@type table<string, fun(target: loopspec.Target, arguments: loopspec.Arguments)>
local views = {
  status = result.float,
  failures = result.quickfix,
  review = function(target, arguments)
    require("loopspec.review").open(target, arguments)
  end,
}

--- Those that need no loop. Each takes the words after it.
---@type table<string, fun(words: string)>
local others = {
  init = require("loopspec.starter").create,
  fix = require("loopspec.starter").fix_test,
  list = function()
    require("loopspec.list").show()
  end,
}

---@param typed string
---@return string[]
function M.complete(typed)
  local names = vim.iter({ remote, vim.tbl_keys(views), vim.tbl_keys(others) }):flatten():totable()
  table.sort(names)
  return vim.tbl_filter(function(name)
    return vim.startswith(name, typed)
  end, names)
end

--- A number is a queue's item, and any other words are a note for the agent.
---@param name string
---@param words string
---@return loopspec.Arguments
local function parse(name, words)
  if name == "tell" then
    return { note = words ~= "" and words or nil }
  end
  local number, rest = words:match("^(%d+)%f[%s%z]%s*(.*)$")
  if name == "rewind" then
    return { iteration = tonumber(number), item = tonumber(rest) }
  end
  local note = rest or words
  return { item = tonumber(number), note = note ~= "" and note or nil }
end

--- Asks for the words of a note first, where none are given.
---@param target loopspec.Target
---@param name string
---@param arguments loopspec.Arguments
function M.carry_out(target, name, arguments)
  local prompts = { reject = "What should the agent mend? (Empty ends the run) ", tell = "Tell the agent: " }
  if server.present(arguments.line) then
    prompts.tell = ("About line %d of %s. Tell the agent: "):format(
      arguments.line,
      vim.fn.strtrans(arguments.path or "")
    )
  end
  if views[name] then
    views[name](target, arguments)
  elseif prompts[name] and not server.present(arguments.note) then
    vim.ui.input({ prompt = prompts[name] }, function(note)
      if note then
        server.execute(target, name, vim.tbl_extend("force", arguments, { note = note ~= "" and note or vim.NIL }))
      end
    end)
  else
    server.execute(target, name, arguments)
  end
end

--- For a lens or a code action that the server cannot carry out alone.
---@param command lsp.Command
---@param context { client_id: integer }
function M.from_server(command, context)
  local client = vim.lsp.get_client_by_id(context.client_id)
  local uri, arguments = unpack(command.arguments)
  if client then
    M.carry_out(
      { client = client, uri = tostring(uri) },
      command.command:match("%.(.*)"),
      arguments --[[@as table?]] or {}
    )
  end
end

---@param line string The subcommand and its words; with none, the status is shown.
function M.run(line)
  local name, words = vim.trim(line):match("^(%S*)%s*(.*)$")
  name = name == "" and "status" or name
  if others[name] then
    others[name](words)
  elseif not (views[name] or vim.list_contains(remote, name)) then
    vim.notify("loopspec: the subcommands are " .. table.concat(M.complete(""), ", "), vim.log.levels.ERROR)
  else
    server.with_loop(function(target)
      if name == "stop" and words == "after" then
        server.execute(target, "stopAfter", {})
      elseif name == "reject" then
        server.execute(target, name, parse(name, words))
      else
        M.carry_out(target, name, parse(name, words))
      end
    end)
  end
end

return M
