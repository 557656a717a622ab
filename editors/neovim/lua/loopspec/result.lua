--- Draws the latest run outside the spec's own lines.
local M = {}

---@class loopspec.Failure
---@field name string
---@field message string
---@field file string|vim.NIL
---@field line integer|vim.NIL

---@class loopspec.Status
---@field markdown string
---@field root string
---@field result { name: string, checks: { name: string, verdict: string, pending: boolean, failures: loopspec.Failure[] }[] }

---@param status loopspec.Status
function M.float(status)
  local lines = vim.split(status.markdown, "\n", { trimempty = true })
  vim.lsp.util.open_floating_preview(lines, "markdown", {
    border = "rounded",
    max_width = 100,
    close_events = { "CursorMoved", "InsertEnter", "CmdlineEnter" },
  })
end

---@param status loopspec.Status
function M.quickfix(status)
  local items = {} ---@type vim.quickfix.entry[]
  for _, check in ipairs(status.result.checks) do
    for _, failure in ipairs(check.failures) do
      local file, line = failure.file, failure.line
      table.insert(items, {
        filename = type(file) == "string" and vim.fs.joinpath(status.root, file) or nil,
        lnum = type(line) == "number" and line or nil,
        text = vim.endswith(failure.name, failure.message) and failure.message
          or (failure.name .. ": " .. failure.message),
        type = "E",
      })
    end
    if (check.verdict == "fail" or check.verdict == "error") and not check.pending and #check.failures == 0 then
      table.insert(items, { text = check.name .. " failed; :Loop status shows its output", type = "E" })
    end
  end
  vim.fn.setqflist({}, " ", { title = "loopspec: " .. status.result.name, items = items })
  if #items > 0 then
    vim.cmd.copen()
  else
    vim.notify("loopspec: no check fails")
  end
end

return M
