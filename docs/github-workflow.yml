# Copy this to .github/workflows/stepwind.yml. It checks the scenarios in `scenarios/`, and puts the
# faults that a pull request adds or removes in the job's summary.
#
# Set two repository variables: STEPWIND_GIT, the URL that you cloned Stepwind from, and
# STEPWIND_REV, the commit to use.
name: Stepwind

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  check:
    runs-on: ubuntu-latest
    env:
      SCENARIOS: scenarios
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2

      - id: cache
        uses: actions/cache@v4
        with:
          path: ~/.cargo/bin/stepwind
          key: stepwind-${{ runner.os }}-${{ runner.arch }}-${{ vars.STEPWIND_REV }}

      - name: Install Stepwind
        if: steps.cache.outputs.cache-hit != 'true'
        env:
          GIT: ${{ vars.STEPWIND_GIT }}
          REV: ${{ vars.STEPWIND_REV }}
        run: |
          sudo apt-get update
          sudo apt-get install -y cmake pkg-config libclang-dev python3-dev
          cargo install --locked --git "$GIT" --rev "$REV" stepwind

      - name: Check
        run: stepwind check "$SCENARIOS" --html "$RUNNER_TEMP/stepwind.html"

      - name: Compare with the base branch
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        run: |
          # The checkout is a merge, whose first parent is the base.
          git worktree add --detach "$RUNNER_TEMP/base" HEAD^
          stepwind check "$RUNNER_TEMP/base/$SCENARIOS" --format json >"$RUNNER_TEMP/old.json" || true
          stepwind check "$SCENARIOS" --format json >"$RUNNER_TEMP/new.json" || true
          stepwind diff "$RUNNER_TEMP/old.json" "$RUNNER_TEMP/new.json" >>"$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: stepwind
          path: ${{ runner.temp }}/stepwind.html
