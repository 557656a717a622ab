# shellcheck shell=bash
# A scripted agent. It waits for as long as its prompt says "slowly".
if grep -q slowly; then
  echo "thinking"
  sleep 600
fi
if [ "$LOOP_ITERATION" = 1 ]; then
  sed -i 's/\.collect()/.map(str::trim).collect()/' src/lib.rs
  echo "# Mine." >>fix-tests.loop.toml
else
  sed -i 's/\.split(/.split_terminator(/' src/lib.rs
fi
