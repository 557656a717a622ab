--- `:Loop list`: every loop, run, item and iteration, each with its own commands.
local M = {}

local server = require("loopspec.server")

---@class loopspec.Node
---@field label string
---@field description string
---@field state string
---@field uri string
---@field arguments loopspec.Arguments
---@field commands string[]
---@field children loopspec.Node[]

M.marks = { running = "●", waiting = "?", good = "✓", warning = "!", bad = "✗", pending = "○", kept = "·" }

---@param nodes loopspec.Node[]
---@param indent string
---@param rows { text: string, node: loopspec.Node }[]
local function flatten(nodes, indent, rows)
  for _, node in ipairs(nodes) do
    local text = ("%s%s %s  %s"):format(indent, M.marks[node.state] or "↶", node.label, node.description)
    table.insert(rows, { text = (text:gsub("%s+$", "")), node = node })
    flatten(node.children, indent .. "  ", rows)
  end
  return rows
end

---@param client vim.lsp.Client
---@param node loopspec.Node
local function offer_commands(client, node)
  local names = vim.tbl_map(function(command)
    return command:match("%.(.*)")
  end, node.commands)
  vim.ui.select(names, { prompt = node.label }, function(name)
    if name then
      require("loopspec.commands").carry_out({ client = client, uri = node.uri }, name, node.arguments)
    end
  end)
end

function M.show()
  server.with_client(function(client, root)
    server.request(client, "loops", { folders = { root } }, function(nodes)
      if #nodes == 0 then
        return vim.notify("loopspec: this project has no spec; :Loop init writes one")
      end
      local function text_of(row)
        return row.text
      end
      vim.ui.select(flatten(nodes, "", {}), { prompt = "Loops", format_item = text_of }, function(row)
        if row then
          vim.cmd.redraw()
          offer_commands(client, row.node)
        end
      end)
    end)
  end)
end

return M
