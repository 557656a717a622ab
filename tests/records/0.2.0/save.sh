#!/usr/bin/env bash
# Leaves runs in several states with the given program, and saves each beside this script.
set -euo pipefail
program=$(realpath "$1")
saved=$(dirname "$(realpath "$0")")
HOME=$(mktemp -d)
trap 'rm -rf "$HOME"' EXIT

# save NAME STEPS SETTINGS AGENT CHECK
save() {
  git init -q -b main "$HOME/$1"
  cd "$HOME/$1"
  echo 0 >value
  printf 'a\nb\nc\n' >list
  git add -A
  git -c user.name=t -c user.email=t@t commit -qm Start
  echo 'my private notes' >diary
  printf "%s\nbackstop.max_iterations = 4\ngoal.objective = 'Make it pass.'\nagent.command = '%s'\n" "$3" "$4" >fix.loop.toml
  printf "evaluation.checks = [{ name = 'tests', run = '%s' }]\n" "$5" >>fix.loop.toml
  for _ in $(seq "$2"); do "$program" step || true; done
  mkdir "$saved/$1"
  git fast-export --all >"$saved/$1/refs.fast-export"
  cp fix.loop.toml "$saved/$1/spec.toml"
  (cd .git && find loopspec \( -name events.jsonl -o -name item \) -exec cp --parents {} "$saved/$1" \;)
}

ungated="gate.none = 'It stays on a branch.'"
counter=("echo \$LOOP_ITERATION > value" 'cat value; grep -qx 3 value')
items=("echo \$LOOP_ITERATION >> \$LOOP_ITEM" "cat \$LOOP_ITEM; grep -qx 2 \$LOOP_ITEM")
save finished 3 "$ungated" "${counter[@]}"
save open 1 "$ungated" "${counter[@]}"
save gate 3 "gate.actions = [{ name = 'ship', run = 'cp value ~/shipped' }]" "${counter[@]}"
save queue 3 "$ungated"$'\n'"queue = { file = 'list', max_items = 9 }" "${items[@]}"
save stack 3 "$ungated"$'\n'"queue = { file = 'list', max_items = 9, stack = true }" "${items[@]}"
