--- `:Loop init`.
local M = {}

--- Writes a spec for the project in the current folder, and opens it.
---@param goal string
function M.create(goal)
  local binary = require("loopspec.binary")
  local program = binary.find()
  if not program then
    return vim.notify("loopspec: " .. binary.advice, vim.log.levels.ERROR)
  end
  local done = vim.system({ program, "init", goal ~= "" and ("--goal=" .. goal) or nil }, { text = true }):wait()
  if done.code ~= 0 then
    return vim.notify("loopspec: " .. vim.trim(done.stderr), vim.log.levels.ERROR)
  end
  vim.cmd.edit({ vim.trim(done.stdout), magic = { file = false, bar = false } })
end

return M
