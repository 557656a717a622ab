--- Turns on what Neovim leaves off by default, for spec buffers only.
local M = {}

local group = vim.api.nvim_create_augroup("loopspec", {})

--- Shows one line without ever asking to press Enter.
---@param message string
---@param highlight string?
---@param remember boolean
local function echo(message, highlight, remember)
  local room = vim.v.echospace - 1
  local line = message
  while vim.fn.strdisplaywidth(line) > room do
    line = vim.fn.strcharpart(line, 0, math.min(room, vim.fn.strchars(line)) - 2) .. "…"
  end
  vim.cmd.redraw()
  vim.api.nvim_echo({ { line, highlight } }, remember, {})
end

--- Neovim cuts a virtual line at the window's edge.
---@param text string
---@param width integer
---@return string
local function wrapped(text, width)
  local pattern = ([[\v([^\n]{20,%d}) ]]):format(math.max(width, 40))
  local lines = vim.tbl_map(function(line)
    return vim.fn.strdisplaywidth(line) <= width and line
      or vim.trim(vim.fn.substitute(line .. " ", pattern, "\\1\n", "g"))
  end, vim.split(text, "\n"))
  return table.concat(lines, "\n")
end

---@param buffer integer
local function refresh_lenses(buffer)
  if vim.lsp.codelens.enable then
    -- Neovim 0.12 draws lenses again only when the text has changed, and a run changes none.
    vim.lsp.codelens.enable(false, { bufnr = buffer })
    vim.lsp.codelens.enable(true, { bufnr = buffer })
  else
    ---@diagnostic disable-next-line: deprecated
    vim.lsp.codelens.refresh({ bufnr = buffer })
  end
end

---@param client vim.lsp.Client
---@param buffer integer
function M.attach(client, buffer)
  vim.lsp.inlay_hint.enable(true, { bufnr = buffer })
  local below_lines = {
    severity = { min = vim.diagnostic.severity.INFO },
    ---@param diagnostic vim.Diagnostic
    format = function(diagnostic)
      return wrapped(diagnostic.message, vim.fn.winwidth(0) - diagnostic.col - 12)
    end,
  }
  local namespace = vim.lsp.diagnostic.get_namespace(client.id, false)
  vim.diagnostic.config({ virtual_lines = below_lines, virtual_text = false }, namespace)
  refresh_lenses(buffer)
  if not vim.lsp.codelens.enable then
    -- Neovim 0.11 does neither of these by itself: expand a completed snippet, or ask for lenses again.
    vim.lsp.completion.enable(true, client.id, buffer)
    vim.api.nvim_clear_autocmds({ group = group, buffer = buffer })
    vim.api.nvim_create_autocmd({ "TextChanged", "InsertLeave" }, {
      group = group,
      buffer = buffer,
      callback = function()
        refresh_lenses(buffer)
      end,
    })
  end
end

vim.api.nvim_create_autocmd("LspProgress", {
  group = group,
  pattern = { "report", "end" },
  callback = function(event)
    local client = vim.lsp.get_client_by_id(event.data.client_id)
    local progress = event.data.params.value
    if client and client.name == "loopspec" and vim.fn.mode() == "n" then
      echo(progress.kind == "end" and "" or ("loopspec: " .. progress.message), nil, false)
    end
  end,
})

---@type table<string, lsp.Handler>
M.handlers = {
  ["workspace/codeLens/refresh"] = function(_, _, context)
    for buffer in pairs(vim.lsp.get_client_by_id(context.client_id).attached_buffers) do
      refresh_lenses(buffer)
    end
    return vim.NIL
  end,
  ["loopspec/changed"] = function()
    local review = package.loaded["loopspec.review"]
    if review then
      review.refresh()
    end
  end,
  ["window/showMessage"] = function(_, params)
    local is_after_apply = require("loopspec.buffers").take_apply_mark()
    if params.type == vim.lsp.protocol.MessageType.Error then
      vim.notify(params.message, vim.log.levels.ERROR)
    elseif is_after_apply and params.type == vim.lsp.protocol.MessageType.Warning then
      -- What was deleted, or is not verified, must not be cut off at the screen's edge.
      vim.notify(params.message, vim.log.levels.WARN)
    else
      echo(params.message, params.type == vim.lsp.protocol.MessageType.Warning and "WarningMsg" or nil, true)
    end
  end,
  -- A diff or a prompt opens beside the spec, and not in its place.
  ["window/showDocument"] = function(_, params, context)
    local path = vim.uri_to_fname(params.uri)
    if params.external then
      return { success = vim.ui.open(path) ~= nil }
    end
    local target = { client = assert(vim.lsp.get_client_by_id(context.client_id)), uri = params.uri }
    if require("loopspec.buffers").is_spec(path) then
      vim.cmd[vim.bo.modified and "split" or "edit"]({ path, magic = { file = false, bar = false } })
    elseif vim.fs.basename(path) == "live.log" then
      require("loopspec.log").open(target)
    else
      vim.cmd.sview({ path, magic = { file = false, bar = false } })
      vim.bo.bufhidden = "wipe"
      require("loopspec.server").bind(0, target)
    end
    return { success = true }
  end,
}

return M
