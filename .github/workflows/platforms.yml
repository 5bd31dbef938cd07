name: Platforms

on: [push, pull_request, workflow_dispatch]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  desktop:
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: windows-latest
            install: choco install --yes --no-progress qgis-ltr
            program: /c/Program\ Files/QGIS*/bin/qgis_process*.bat
          - os: macos-latest
            install: brew install --cask qgis
            program: /Applications/QGIS*.app/Contents/MacOS/qgis_process
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: ${{ matrix.install }}
      - run: python test/installed_zip.py ${{ matrix.program }}
      - run: pip install --constraint constraints.txt ".[train,cluster,test]"
      - run: pytest test/core -m "not training"

  qgis-4:
    runs-on: ubuntu-latest
    container: qgis/qgis:4.0-trixie
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: python3 test/installed_zip.py qgis_process
