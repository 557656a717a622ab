--- Draws the latest run outside the spec's own lines.
local M = {}

local server = require("loopspec.server")

---@class loopspec.Check
---@field name string
---@field tone string
---@field failures { name: string, message: string, file: string|vim.NIL, line: integer|vim.NIL }[]

---@param target loopspec.Target
function M.float(target)
  ---@param status { markdown: string }?
  server.request(target.client, "status", { uri = target.uri }, function(status)
    if not status then
      return vim.notify("loopspec: this loop has not run yet; :Loop step runs one iteration")
    end
    vim.lsp.util.open_floating_preview(vim.split(status.markdown, "\n", { trimempty = true }), "markdown", {
      border = "rounded",
      max_width = 100,
      close_events = { "CursorMoved", "InsertEnter", "CmdlineEnter" },
    })
  end)
end

---@param checks loopspec.Check[]
---@return vim.quickfix.entry[]
local function entries(checks)
  local items = {} ---@type vim.quickfix.entry[]
  for _, check in ipairs(checks) do
    for _, failure in ipairs(check.failures) do
      local file = server.present(failure.file) --[[@as string?]]
      table.insert(items, {
        filename = file,
        -- A copy among the records has a long path.
        module = file and file:match("/%.git/.-/failures/(.*)"),
        lnum = file and server.present(failure.line),
        text = vim.endswith(failure.name, failure.message) and failure.message
          or (failure.name .. ": " .. failure.message),
        type = "E",
      })
    end
    if check.tone == "bad" and #check.failures == 0 then
      table.insert(items, { text = check.name .. " failed; :Loop status shows its output", type = "E" })
    end
  end
  return items
end

---@param target loopspec.Target
function M.quickfix(target)
  server.request(target.client, "failures", { uri = target.uri }, function(checks)
    local items = entries(checks or {})
    vim.fn.setqflist({}, " ", { title = "loopspec", items = items })
    if #items > 0 then
      vim.cmd.copen()
    else
      vim.notify("loopspec: no check fails")
    end
  end)
end

return M
