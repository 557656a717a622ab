--- Keeps buffers and files in step around a run and around `apply`.
local M = {}

---@param path string
---@return boolean
function M.is_spec(path)
  local name = vim.fs.basename(path)
  return name == "loop.toml" or vim.endswith(name, ".loop.toml")
end

--- Writes the changed buffers at or below the paths. A run takes a spec as it is typed, so that is left alone.
---@param paths string[]
---@return string[] unsaved
local function save(paths)
  local unsaved = {}
  for _, buffer in ipairs(vim.fn.getbufinfo({ bufmodified = 1 })) do
    local real = vim.uv.fs_realpath(buffer.name) or buffer.name
    local is_meant = vim.iter(paths):any(function(path)
      return real == path or vim.startswith(real, path .. "/")
    end)
    if is_meant and vim.bo[buffer.bufnr].buftype == "" and not M.is_spec(real) then
      pcall(vim.api.nvim_buf_call, buffer.bufnr, function()
        vim.cmd.update({ mods = { silent = true } })
      end)
      if vim.bo[buffer.bufnr].modified then
        table.insert(unsaved, vim.fn.fnamemodify(buffer.name, ":."))
      end
    end
  end
  return unsaved
end

local has_applied = false

--- Whether `apply` has run since this was last asked.
---@return boolean
function M.take_apply_mark()
  local mark = has_applied
  has_applied = false
  return mark
end

local function reload()
  has_applied = true
  for _, buffer in ipairs(vim.fn.getbufinfo({ bufloaded = 1 })) do
    -- Without the buffer's number, only those in a window are looked at.
    pcall(vim.cmd.checktime, buffer.bufnr)
  end
end

---@type table<string, lsp.Handler>
M.handlers = {
  ["loopspec/saveFiles"] = function(_, params)
    return save(params.paths)
  end,
  ["loopspec/filesWritten"] = reload,
}

return M
