name: Test the starter benchmark

on:
  push:
  pull_request:
  schedule:
    # Weekly, since a new release of a requirement can break a solver that nobody touched.
    - cron: "17 5 * * 1"

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install uv .
      - run: seatrial bench init starter
      - run: seatrial bench test starter --html report.html
      - run: seatrial bench run starter --html curves.html
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: pages
          path: "*.html"
