local binary = require("loopspec.binary")

---@param command lsp.Command
---@param context { client_id: integer }
local function from_server(command, context)
  require("loopspec.commands").from_server(command, context)
end

---@type vim.lsp.Config
return {
  cmd = function(dispatchers)
    return vim.lsp.rpc.start({ binary.find() or "loopspec", "lsp" }, dispatchers)
  end,
  filetypes = { "toml" },
  capabilities = {
    workspace = { codeLens = { refreshSupport = true } },
    experimental = { loopspecSaveFiles = true, loopspecChanged = true },
  },
  before_init = function(params)
    -- Pushed diagnostics have one namespace in every version of Neovim, which is what the display is set on.
    params.capabilities.textDocument.diagnostic = nil
  end,
  root_dir = function(buffer, start)
    local path = vim.api.nvim_buf_get_name(buffer)
    if not require("loopspec.buffers").is_spec(path) then
      return
    elseif not binary.find() then
      vim.notify_once("loopspec: " .. binary.advice, vim.log.levels.WARN)
      return
    end
    start(vim.fs.root(buffer, ".git") or vim.fs.dirname(path))
  end,
  on_attach = function(client, buffer)
    require("loopspec.display").attach(client, buffer)
  end,
  handlers = vim.tbl_extend("error", require("loopspec.display").handlers, require("loopspec.buffers").handlers),
  commands = { ["loopspec.reject"] = from_server, ["loopspec.status"] = from_server, ["loopspec.review"] = from_server },
}
