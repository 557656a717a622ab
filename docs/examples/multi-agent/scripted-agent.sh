# shellcheck shell=bash
# Stands in for a model.
printf '# %s\n\n%s\n' "${LOOP_ITEM%.md}" "$(cat "$LOOP_ITEM")" >"$LOOP_ITEM.new"
mv "$LOOP_ITEM.new" "$LOOP_ITEM"
