; The top-level tables of a loop spec. Use after the usual TOML highlights.
([
  (table (bare_key) @keyword)
  (table (dotted_key . (bare_key) @keyword))
  (table_array_element (dotted_key . (bare_key) @keyword))
]
  (#any-of? @keyword "agent" "workspace" "goal" "stop" "backstop" "state" "evaluation" "guardrail" "channels" "gate" "budget" "failure" "queue"))
