--- `:Loop init` and `:Loop fix`.
local M = {}

local server = require("loopspec.server")

---@param arguments loopspec.Arguments
local function start(arguments)
  server.with_client(function(client)
    server.execute({ client = client, uri = vim.uri_from_fname(vim.fn.getcwd()) }, "init", arguments)
  end)
end

--- Writes a spec for the project in the current folder, opens it, and offers to run it.
---@param goal string
function M.create(goal)
  if goal ~= "" then
    return start({ goal = goal })
  end
  vim.ui.input({ prompt = "What must the agent achieve? " }, function(typed)
    if typed then
      start({ goal = typed })
    end
  end)
end

--- The same, with the goal that a test passes: the one that is named, else the one at the cursor or in the quickfix list.
---@param name string
function M.fix_test(name)
  local buffer, line = vim.api.nvim_get_current_buf(), vim.fn.line(".")
  if vim.bo.buftype == "quickfix" then
    local entry = vim.fn.getqflist()[line] or { bufnr = 0, lnum = 0 }
    buffer, line = entry.bufnr, entry.lnum
  end
  local path = buffer > 0 and vim.fn.fnamemodify(vim.api.nvim_buf_get_name(buffer), ":.") or ""
  if name ~= "" then
    start({ test = name })
  elseif path ~= "" then
    start({ path = path, line = line })
  else
    vim.notify("loopspec: put the cursor in the test that fails, or name it", vim.log.levels.ERROR)
  end
end

return M
