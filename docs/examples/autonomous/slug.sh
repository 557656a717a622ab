# shellcheck shell=bash
# Turns a title into the last part of a URL.
slug() {
  printf '%s\n' "$1" | sed -e 's/ /-/g'
}
