name: Test the benchmark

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
      - name: Install seatrial
        env:
          # Set this repository variable to the git URL of seatrial, as git+https://...
          SOURCE: ${{ vars.SEATRIAL_SOURCE }}
        run: pip install uv "${SOURCE:?Set the repository variable SEATRIAL_SOURCE}"
      - run: seatrial bench test . --env-name ci --html report.html
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: report
          path: report.html
