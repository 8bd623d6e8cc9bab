name: EvalHub

on: pull_request

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: .base
          persist-credentials: false

      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      - name: Install EvalHub
        env:
          # A repository variable: a git+https URL of EvalHub, or a path to it in this checkout.
          EVALHUB_SOURCE: ${{ vars.EVALHUB_SOURCE }}
        run: pip install "${EVALHUB_SOURCE:?Set the repository variable EVALHUB_SOURCE}"

      # The base branch's agent meets this branch's cases and rules, so the two runs compare.
      - name: Score the base branch
        working-directory: .base
        env:
          EVALHUB_HOME: ${{ runner.temp }}/base
        run: |
          evalhub run --config ../evalhub.toml --agent agent:answer --name base
          evalhub report base --config ../evalhub.toml --json > "$RUNNER_TEMP/baseline.json"

      - name: Score and gate the pull request
        env:
          EVALHUB_HOME: ${{ runner.temp }}/change
        run: |
          evalhub run --agent agent:answer --name change
          evalhub gate change --baseline "$RUNNER_TEMP/baseline.json" --thresholds thresholds.yaml --junit junit.xml

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: evalhub-junit
          path: junit.xml
