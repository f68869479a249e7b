vim.filetype.add({ extension = { rules = "rules" } })
vim.lsp.config("ruleengine", { cmd = { "ruleengine", "lsp" }, filetypes = { "rules" }, root_markers = { ".git" } })
vim.lsp.enable("ruleengine")
