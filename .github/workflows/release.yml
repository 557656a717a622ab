name: release

on:
  push:
    tags: ["v*"]

permissions: {}

concurrency:
  group: release-${{ github.ref }}

jobs:
  build:
    name: Build for ${{ matrix.platform }}
    runs-on: ${{ matrix.runner }}
    strategy:
      matrix:
        include:
          - { platform: linux-x64, runner: ubuntu-22.04 }
          - { platform: linux-arm64, runner: ubuntu-22.04-arm }
          - { platform: darwin-x64, runner: macos-15-intel }
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: win32-x64, runner: windows-2025 }
    defaults:
      run:
        shell: bash
    env:
      PLATFORM: ${{ matrix.platform }}
      # What an exported workflow installs loopspec with.
      LOOPSPEC_INSTALL: cargo install --locked --git ${{ github.server_url }}/${{ github.repository }} --rev ${{ github.sha }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Build
        run: |
          rustup update --no-self-update stable
          npm ci --prefix editors/vscode --ignore-scripts
          npm run --prefix editors/vscode package
      - name: Try it
        run: |
          [ "$(editors/vscode/bin/loopspec --version)" = "loopspec ${GITHUB_REF_NAME#v}" ]
          cd docs/examples/autonomous
          ../../../editors/vscode/bin/loopspec check
      - name: Pack
        run: |
          mkdir files
          cp editors/vscode/loopspec.vsix "files/loopspec-$PLATFORM.vsix"
          cp LICENSE editors/vscode/bin
          tar -czf "files/loopspec-$PLATFORM.tar.gz" -C editors/vscode/bin .
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        with:
          name: ${{ matrix.platform }}
          path: files

  draft:
    name: Draft the release
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write # for the release
    steps:
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with:
          merge-multiple: true
      - name: Upload
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum loopspec-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes loopspec-* SHA256SUMS
