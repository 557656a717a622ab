--- `:Loop review`: a tab with the list of hunks, and the diff of the one that is being read.
local M = {}

local commands = require("loopspec.commands")
local server = require("loopspec.server")

---@class loopspec.Hunk
---@field line integer
---@field label string
---@field remark string
---@field tone string
---@field read boolean
---@field arguments loopspec.Arguments

---@class loopspec.File
---@field path string
---@field note string
---@field before string|vim.NIL
---@field after string|vim.NIL
---@field hunks loopspec.Hunk[]

---@class loopspec.Review
---@field uri string
---@field arguments loopspec.Arguments
---@field title string
---@field request string|vim.NIL
---@field answer loopspec.Arguments|vim.NIL
---@field untried string|vim.NIL
---@field files loopspec.File[]

---@class loopspec.Tab
---@field target loopspec.Target
---@field review loopspec.Review
---@field windows { list: integer, before: integer, after: integer }
---@field rows { file: loopspec.File, hunk: loopspec.Hunk }[] One for each line of the list.
---@field shown loopspec.File?
---@field tried string?

local HELP = "r read · t take · x drop · c comment · Tab next · a approve · C commit · q close"
local LIST_HEIGHT = 8
local namespace = vim.api.nvim_create_namespace("loopspec.review")
local highlights = { warning = "DiagnosticWarn", good = "DiagnosticOk" }

local tab ---@type loopspec.Tab?

---@return loopspec.Tab?
local function open_tab()
  return tab and vim.iter(vim.tbl_values(tab.windows)):all(vim.api.nvim_win_is_valid) and tab or nil
end

---@param window integer
---@param lines string[]
---@param title string
---@return integer buffer
local function fill(window, lines, title)
  local buffer = vim.api.nvim_win_get_buf(window)
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, lines)
  vim.bo[buffer].modifiable = false
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  -- A file's name must not be read as a status line's code.
  vim.wo[window][0].winbar = vim.fn.strtrans(title):gsub("%%", "%%%%") .. "%<"
  return buffer
end

---@param state loopspec.Tab
---@param file loopspec.File
local function show_file(state, file)
  for _, side in ipairs({ "before", "after" }) do
    local copy = server.present(file[side]) --[[@as string?]]
    local title = ("%s: %s %s"):format(side, file.path, file.note ~= "" and ("(" .. file.note .. ")") or "")
    local lines = vim.tbl_map(function(line)
      return (line:gsub("\n", "\0"))
    end, copy and vim.fn.readfile(copy) or {})
    local buffer = fill(state.windows[side], lines, title)
    -- Only the colours: a file type would start language servers on the agent's text.
    vim.bo[buffer].syntax = vim.filetype.match({ filename = file.path }) or ""
  end
  local after = vim.api.nvim_win_get_buf(state.windows.after)
  for _, hunk in ipairs(file.hunks) do
    local line = math.min(hunk.line, vim.api.nvim_buf_line_count(after)) - 1
    vim.api.nvim_buf_set_extmark(after, namespace, line, 0, { virt_text = { { hunk.remark, highlights[hunk.tone] } } })
  end
  vim.api.nvim_win_call(state.windows.after, vim.cmd.diffupdate)
  state.shown = file
end

--- Shows the hunk at the list's cursor.
---@param state loopspec.Tab
local function show_row(state)
  local row = state.rows[vim.api.nvim_win_get_cursor(state.windows.list)[1]]
  if not row then
    fill(state.windows.before, {}, "")
    fill(state.windows.after, {}, "The run has changed nothing.")
    return
  end
  if state.shown ~= row.file then
    show_file(state, row.file)
  end
  vim.api.nvim_win_call(state.windows.after, function()
    vim.cmd(("normal! %dGzz"):format(row.hunk.line))
    vim.cmd.syncbind()
  end)
end

---@param state loopspec.Tab
---@param review loopspec.Review
local function draw(state, review)
  local marks = require("loopspec.list").marks
  state.review, state.rows = review, {}
  local lines = {}
  for _, file in ipairs(review.files) do
    for _, hunk in ipairs(file.hunks) do
      table.insert(state.rows, { file = file, hunk = hunk })
      local words = { hunk.read and "[x]" or "[ ]", marks[hunk.tone], file.path, hunk.label }
      local parts = vim.tbl_filter(function(part)
        return part ~= ""
      end, { table.concat(words, " "), file.note, hunk.remark })
      table.insert(lines, vim.fn.strtrans(table.concat(parts, " · ")))
    end
  end
  local request = server.present(review.request)
  local list = fill(state.windows.list, lines, review.title .. (request and (" · " .. request) or ""))
  for index, row in ipairs(state.rows) do
    vim.api.nvim_buf_set_extmark(
      list,
      namespace,
      index - 1,
      4,
      { end_row = index, hl_group = highlights[row.hunk.tone], strict = false }
    )
  end
  show_row(state)
  local untried = server.present(review.untried) --[[@as string?]]
  if untried and untried ~= state.tried then
    state.tried = untried
    server.execute(state.target, "hunks", review.arguments)
  end
end

--- Makes the hunk nearest to the diff's cursor the list's, and gives it with the line that a comment would be about.
---@param state loopspec.Tab
---@return loopspec.Hunk?, integer?
local function current_hunk(state)
  local index = vim.api.nvim_win_get_cursor(state.windows.list)[1]
  if vim.api.nvim_get_current_win() == state.windows.list or not state.rows[index] then
    local row = state.rows[index]
    return row and row.hunk, row and row.hunk.line
  end
  local line = vim.api.nvim_win_get_cursor(state.windows.after)[1]
  for other, row in ipairs(state.rows) do
    local is_first = row.hunk == row.file.hunks[1]
    if row.file == state.shown and (is_first or row.hunk.line <= line) then
      index = other
    end
  end
  vim.api.nvim_win_set_cursor(state.windows.list, { index, 0 })
  return state.rows[index].hunk, line
end

---@param state loopspec.Tab
---@return table<string, function>
local function keys(state)
  ---@param name string
  local function on_hunk(name)
    return function()
      local hunk, line = current_hunk(state)
      if hunk then
        commands.carry_out(
          state.target,
          name,
          vim.tbl_extend("force", hunk.arguments, { read = not hunk.read, line = line })
        )
      end
    end
  end
  ---@param step integer
  local function move(step)
    return function()
      current_hunk(state)
      local index = vim.api.nvim_win_get_cursor(state.windows.list)[1] + step
      vim.api.nvim_win_set_cursor(state.windows.list, { math.max(1, math.min(index, #state.rows)), 0 })
      show_row(state)
    end
  end
  return {
    r = on_hunk("read"),
    t = on_hunk("take"),
    x = on_hunk("drop"),
    c = on_hunk("tell"),
    ["<Tab>"] = move(1),
    ["<S-Tab>"] = move(-1),
    a = function()
      local answer = server.present(state.review.answer) --[[@as loopspec.Arguments?]]
      if not answer then
        return vim.notify("loopspec: nothing in this review waits for your approval")
      end
      server.execute(state.target, "approve", answer)
    end,
    C = function()
      server.execute(state.target, "commit", state.review.arguments)
    end,
    q = vim.cmd.tabclose,
  }
end

---@param target loopspec.Target
---@param review loopspec.Review
---@return loopspec.Tab
local function lay_out(target, review)
  local function scratch()
    local buffer = vim.api.nvim_create_buf(false, true)
    vim.bo[buffer].bufhidden = "wipe"
    server.bind(buffer, target)
    return buffer
  end
  vim.cmd("tab sbuffer " .. scratch())
  local before = vim.api.nvim_get_current_win()
  local after = vim.api.nvim_open_win(scratch(), false, { split = "right" })
  vim.api.nvim_win_call(before, vim.cmd.diffthis)
  vim.api.nvim_win_call(after, vim.cmd.diffthis)
  local list = vim.api.nvim_open_win(scratch(), true, { split = "above", win = -1, height = LIST_HEIGHT })
  vim.cmd.diffoff()
  vim.wo[list][0].cursorline = true
  vim.wo[list][0].statusline = HELP
  vim.api.nvim_buf_set_name(vim.api.nvim_win_get_buf(list), "loopspec://review")
  local state =
    { target = target, review = review, rows = {}, windows = { list = list, before = before, after = after } }
  for key, action in pairs(keys(state)) do
    for _, window in pairs(state.windows) do
      vim.keymap.set("n", key, function()
        action()
      end, { buffer = vim.api.nvim_win_get_buf(window), nowait = true })
    end
  end
  vim.api.nvim_create_autocmd("CursorMoved", {
    buffer = vim.api.nvim_win_get_buf(list),
    callback = function()
      if open_tab() == state then
        show_row(state)
      end
    end,
  })
  return state
end

---@param target loopspec.Target
---@param arguments loopspec.Arguments
---@param use fun(review: loopspec.Review)
local function fetch(target, arguments, use)
  server.request(
    target.client,
    "review",
    { uri = target.uri, item = arguments.item, run = arguments.run },
    function(review)
      if review then
        use(review)
      end
    end
  )
end

---@param target loopspec.Target
---@param arguments loopspec.Arguments
function M.open(target, arguments)
  fetch(target, arguments, function(review)
    local old = open_tab()
    if old then
      vim.cmd.tabclose(vim.api.nvim_tabpage_get_number(vim.api.nvim_win_get_tabpage(old.windows.list)))
    end
    tab = lay_out({ client = target.client, uri = review.uri }, review)
    draw(tab, review)
  end)
end

--- Follows the result, as when a hunk has been dropped.
function M.refresh()
  local state = open_tab()
  if not state then
    return
  end
  fetch(state.target, state.review.arguments, function(review)
    if open_tab() == state and not vim.deep_equal(review, state.review) then
      draw(state, review)
    end
  end)
end

return M
