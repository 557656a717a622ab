-- Gets the plugin by its URL alone, and runs one iteration of the demo.
local url = os.getenv("PLUGIN")
local commit = vim.trim(vim.fn.system({ "git", "ls-remote", url, "HEAD" })):match("%x+")
vim.pack.add({ { src = url, version = commit } }, { confirm = false, load = true })
vim.cmd.edit("fix-tests.loop.toml")
assert(vim.wait(60000, function()
  return #vim.lsp.get_clients({ name = "loopspec", bufnr = 0 }) == 1
end))
vim.cmd("Loop fresh")
assert(vim.wait(60000, function()
  return vim.iter(vim.diagnostic.get(0)):any(function(found)
    return found.code == "check-failed"
  end)
end))
