# shellcheck shell=bash
# shellcheck source=/dev/null
source ./slug.sh

line=0 status=0
while IFS='|' read -r title expected; do
  line=$((line + 1))
  actual=$(slug "$title")
  if [ "$actual" != "$expected" ]; then
    echo "tests/cases.txt:$line: \"$title\" should give \"$expected\""
    status=1
  fi
done <tests/cases.txt
exit "$status"
