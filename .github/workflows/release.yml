# A tag such as v0.2.0 builds a binary and a wheel for each platform, and attaches them to a draft release.
# Started by hand, it builds and tries them, and releases nothing.
name: Release

on:
  push:
    tags: ["v[0-9]*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          rust-toolchain: stable
          # On Linux it builds against an old glibc, so that the binary runs on older systems too.
          manylinux: "2_28"
          args: --release --out wheels
      - name: Try the wheel
        run: |
          python -m pip install --no-index wheels/*.whl
          tracetail report assets/demo.jsonl
          if [[ $GITHUB_REF_TYPE == tag ]]; then
            test "$(tracetail --version)" = "tracetail ${GITHUB_REF_NAME#v}"
          fi
      - name: Pack the wheel's binary by itself
        run: |
          name=tracetail-$TARGET
          mkdir "$name" dist
          python -m zipfile --extract wheels/*.whl unpacked
          cp unpacked/*.data/scripts/tracetail* README.md LICENSE "$name"
          chmod +x "$name"/tracetail*
          cp wheels/*.whl dist
          if [[ $RUNNER_OS == Windows ]]; then
            python -m zipfile --create "dist/$name.zip" "$name"
          else
            tar -czf "dist/$name.tar.gz" "$name"
          fi
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: dist/*
          if-no-files-found: error

  release:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum tracetail* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes tracetail* SHA256SUMS
