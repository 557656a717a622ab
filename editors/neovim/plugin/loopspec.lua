if vim.g.loaded_loopspec then
  return
end
vim.g.loaded_loopspec = true

if vim.fn.has("nvim-0.11") == 0 then
  vim.notify("loopspec needs Neovim 0.11 or later", vim.log.levels.ERROR)
  return
end

vim.lsp.enable("loopspec")

vim.api.nvim_create_user_command("Loop", function(call)
  require("loopspec.commands").run(call.args)
end, {
  nargs = "*",
  desc = "Run or inspect the loop spec in this buffer",
  complete = function(typed, line)
    return line:match("Loop%s+%S*$") and require("loopspec.commands").complete(typed) or {}
  end,
})
