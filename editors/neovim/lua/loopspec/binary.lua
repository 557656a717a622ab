local M = {}

M.advice = "the `loopspec` program was not found: put it on PATH, or set vim.g.loopspec_binary"

--- The program to run: the one that is set, else the one on PATH, else one built in the plugin's own folder.
---@return string?
function M.find()
  local repository = vim.fn.fnamemodify(debug.getinfo(1, "S").source:sub(2), ":p:h:h:h:h:h")
  local chosen = vim.g.loopspec_binary ---@type string?
  local candidates = chosen and { vim.fs.normalize(chosen) }
    or { "loopspec", vim.fs.joinpath(repository, "target", "release", "loopspec") }
  for _, candidate in ipairs(candidates) do
    if vim.fn.executable(candidate) == 1 then
      return vim.fn.exepath(candidate)
    end
  end
end

return M
