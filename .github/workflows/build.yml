name: build

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  verify:
    name: JDK ${{ matrix.java }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        java: ["17", "25"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: ${{ matrix.java }}
          cache: maven
      - run: sudo apt-get update -qq && sudo apt-get install -y -qq libibverbs-dev librdmacm-dev
      - run: ./softverbs rc-pingpong --pair
      - run: mvn --batch-mode --no-transfer-progress clean verify -Pchecks
