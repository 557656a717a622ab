- id: loopspec
  name: loopspec check
  description: Checks loop specs. It runs none of their commands.
  entry: loopspec check
  language: rust
  files: (^|/|\.)loop\.toml$
