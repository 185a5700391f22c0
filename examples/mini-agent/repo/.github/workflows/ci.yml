on: push
jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - run: sh build.sh
