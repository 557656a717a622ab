local M = {}

function M.check()
  vim.health.start("loopspec")
  local binary = require("loopspec.binary")
  local program = binary.find()
  if not program then
    return vim.health.error(binary.advice)
  end
  vim.health.ok(vim.trim(vim.system({ program, "--version" }):wait().stdout or "") .. " at " .. program)
  ---@type { subject: string, ok: boolean, message: string }[]
  local diagnoses = vim.json.decode(vim.system({ program, "doctor", "--json" }):wait().stdout or "[]")
  for _, diagnosis in ipairs(diagnoses) do
    local report = diagnosis.ok and vim.health.ok or vim.health.warn
    report(diagnosis.subject .. ": " .. diagnosis.message)
  end
end

return M
