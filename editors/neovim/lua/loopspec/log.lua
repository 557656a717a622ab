--- A run's live log, in a window that scrolls along while its cursor is on the last line.
local M = {}

local server = require("loopspec.server")

local BACKLOG_BYTES = 256 * 1024
local MAX_LINES = 10000
local POLL_MS = 300

---@param buffer integer
---@param lines string[]
local function append(buffer, lines)
  local count = vim.api.nvim_buf_line_count(buffer)
  local following = vim.tbl_filter(function(window)
    return vim.api.nvim_win_get_cursor(window)[1] == count
  end, vim.fn.win_findbuf(buffer))
  local is_empty = count == 1 and vim.fn.getbufoneline(buffer, 1) == ""
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_set_lines(buffer, is_empty and 0 or count, -1, false, lines)
  vim.api.nvim_buf_set_lines(buffer, 0, math.max(0, count + #lines - MAX_LINES), false, {})
  vim.bo[buffer].modifiable = false
  for _, window in ipairs(following) do
    vim.api.nvim_win_set_cursor(window, { vim.api.nvim_buf_line_count(buffer), 0 })
  end
end

--- Adds the whole lines from `offset` on, and gives where the next will start.
---@param buffer integer
---@param path string
---@param offset integer
---@return integer
local function read_on(buffer, path, offset)
  local file = io.open(path, "rb")
  if not file then
    return offset
  end
  local size = file:seek("end")
  -- A log that has grown too large starts again.
  local start = math.max(size < offset and 0 or offset, size - BACKLOG_BYTES)
  file:seek("set", start)
  local lines = vim.split(file:read(size - start) or "", "\n")
  file:close()
  local unfinished = table.remove(lines)
  if start > offset then
    table.remove(lines, 1)
  end
  if #lines > 0 then
    append(buffer, lines)
  end
  return size - #unfinished
end

---@param target loopspec.Target
function M.open(target)
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.bo[buffer].bufhidden = "wipe"
  server.bind(buffer, target)
  local window = vim.api.nvim_open_win(buffer, true, { split = "below" })
  vim.wo[window][0].wrap = false
  vim.wo[window][0].winbar = "Live log · t tell the agent · q close"
  vim.keymap.set("n", "t", "<Cmd>Loop tell<CR>", { buffer = buffer, nowait = true })
  vim.keymap.set("n", "q", "<Cmd>close<CR>", { buffer = buffer, nowait = true })
  local offset = 0
  local function follow()
    if vim.api.nvim_buf_is_loaded(buffer) then
      offset = read_on(buffer, vim.uri_to_fname(target.uri), offset)
      vim.defer_fn(follow, POLL_MS)
    end
  end
  follow()
end

return M
