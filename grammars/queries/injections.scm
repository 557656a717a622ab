; Bash in commands and Markdown in instructions, without the string's quotes.

((pair (bare_key) @_key (string) @injection.content)
  (#any-of? @_key "run" "command" "setup" "preview" "verify" "notify")
  (#not-match? @injection.content "^(\"\"\"|''')")
  (#offset! @injection.content 0 1 0 -1)
  (#set! injection.include-children)
  (#set! injection.language "bash"))

((pair (bare_key) @_key (string) @injection.content)
  (#any-of? @_key "run" "command" "setup" "preview" "verify" "notify")
  (#match? @injection.content "^(\"\"\"|''')")
  (#offset! @injection.content 0 3 0 -3)
  (#set! injection.include-children)
  (#set! injection.language "bash"))

((pair (bare_key) @_key (string) @injection.content)
  (#any-of? @_key "instructions")
  (#not-match? @injection.content "^(\"\"\"|''')")
  (#offset! @injection.content 0 1 0 -1)
  (#set! injection.include-children)
  (#set! injection.language "markdown"))

((pair (bare_key) @_key (string) @injection.content)
  (#any-of? @_key "instructions")
  (#match? @injection.content "^(\"\"\"|''')")
  (#offset! @injection.content 0 3 0 -3)
  (#set! injection.include-children)
  (#set! injection.language "markdown"))
