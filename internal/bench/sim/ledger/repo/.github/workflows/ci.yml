name: ci
on: [push]
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - run: sh test.sh
