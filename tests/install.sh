# shellcheck shell=bash
# Installs what the tests and linters need, once, and puts it on PATH. Sourced from the repository's root.

export LOOPSPEC_TEST_TOOLS=${LOOPSPEC_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/loopspec-tools}
export PATH=$LOOPSPEC_TEST_TOOLS/tools/bin:$LOOPSPEC_TEST_TOOLS/editor/bin:$LOOPSPEC_TEST_TOOLS/extras/bin:$PATH
PATH=$LOOPSPEC_TEST_TOOLS/nextest/bin:$PATH

# once STAMP KEY COMMAND...: runs the command unless it has succeeded with this key before.
once() {
  local stamp=$1 key=$2
  shift 2
  if [ "$(cat "$stamp" 2>/dev/null)" != "$key" ]; then
    "$@"
    printf '%s' "$key" >"$stamp"
  fi
}

install_debian() {
  local missing=() pair package sudo=()
  for pair in bwrap:bubblewrap chromium:chromium tmux:tmux git:git curl:curl make:make cc:build-essential \
    pg_lsclusters:postgresql socat:socat rg:ripgrep javac:default-jdk-headless mvn:maven rspec:ruby-rspec rake:rake bundle:ruby-bundler \
    jq:jq git-lfs:git-lfs php:php-cli composer:composer phpunit:phpunit bats:bats; do
    command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
  done
  for package in junit4 libsurefire-java libmaven-compiler-plugin-java libmaven-resources-plugin-java ruby-minitest; do
    dpkg -s "$package" >/dev/null 2>&1 || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  [ "$(id -u)" = 0 ] || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" apt-get install -y -qq "${missing[@]}" fonts-dejavu-core
}

create_conda() {
  if ! command -v micromamba >/dev/null; then
    echo "The tests take their editors and linters from conda-forge: install micromamba first." >&2
    exit 1
  fi
  rm -rf "$1"
  micromamba create -y -q -c conda-forge -p "$@"
}

install_conda() {
  local prefix=$LOOPSPEC_TEST_TOOLS/$1
  shift
  once "$prefix/.installed" "$*" create_conda "$prefix" "$@"
}

install_npm() {
  once "$1/node_modules/.installed" "$(cksum <"$1/package-lock.json")" npm ci --prefix "$1" --no-audit --no-fund --ignore-scripts
}

link_agents() {
  (cd tests/agents/node_modules/@anthropic-ai/claude-code && node install.cjs)
  (cd tests/agents/node_modules/opencode-ai && node postinstall.mjs)
}

# The tests make their virtual environments from these, with no network.
install_wheels() {
  local dir=$LOOPSPEC_TEST_TOOLS/wheels
  once "$dir/.installed" "$*" python -m pip download -q -d "$dir" "$@"
}

mkdir -p "$LOOPSPEC_TEST_TOOLS"
install_debian
install_conda editor code-server=4.114.0
install_conda tools nvim=0.12.2 go=1.26.3 uv=0.12.21 python=3.12 pip taplo=0.10.0 \
  stylua=2.5.2 selene=0.29.0 lua-language-server=3.17.1 shellcheck=0.11.0 go-shfmt=3.13.1
install_conda extras helix=25.07.1 actionlint=1.7.12 zizmor=1.23.1 bun=1.3.11
install_conda gradle gradle=9.3.1
install_conda nextest cargo-nextest=0.9.132
install_wheels pytest==9.2.0 pytest-cov==7.1.0 setuptools==84.2.1
install_npm editors/vscode
install_npm tests/editors
install_npm tests/toolchains
install_npm tests/agents
# These two packages link their native program into place when they are installed.
once tests/agents/node_modules/.linked yes link_agents
