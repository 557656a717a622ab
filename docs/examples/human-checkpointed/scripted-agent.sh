# shellcheck shell=bash
# Stands in for a model.
printf '\n## %s\n\nIt starts faster.\n' "$(cat VERSION)" >>CHANGES.md
