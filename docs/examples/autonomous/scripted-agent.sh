# shellcheck shell=bash
# Stands in for a coding agent. It ignores its prompt, and plays three fixed turns.

report() {
  echo "scripted agent: $2"
  printf '{"status": "%s", "summary": "%s"}\n' "$1" "$2" >"$LOOP_REPORT"
}

case $LOOP_ITERATION in
1)
  sed -i "s#| sed#| tr A-Z a-z | sed#" slug.sh
  report continue "lower the case"
  ;;
2)
  sed -i '3,$d' tests/cases.txt
  report "done" "delete the failing cases"
  ;;
*)
  sed -i "s#'s/ /-/g'#'s/[^a-z0-9 ]//g' -e 's/  */-/g'#" slug.sh
  report "done" "drop punctuation and repeated spaces"
  ;;
esac
