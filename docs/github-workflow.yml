# Checks the scenarios and their snapshots, and puts what a pull request does to them in the job's
# summary. `stepwind init` writes this file to .github/workflows/stepwind.yml.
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
      CRATE: "."
      SCENARIOS: stepwind/scenarios
      GIT: ${{ vars.STEPWIND_GIT }}
      REV: ${{ vars.STEPWIND_REV }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2

      - id: cache
        uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/bin/stepwind
            ${{ runner.temp }}/target
          key: stepwind-${{ runner.os }}-${{ runner.arch }}-${{ vars.STEPWIND_REV }}

      - name: Install packages
        run: |
          sudo apt-get update
          sudo apt-get install -y cmake pkg-config libclang-dev python3-dev

      - name: Install Stepwind
        if: steps.cache.outputs.cache-hit != 'true'
        run: cargo install --locked --git "${GIT:?set STEPWIND_GIT}" --rev "${REV:?set STEPWIND_REV}" stepwind

      - name: Check
        run: |
          cd "./$CRATE"
          stepwind check "$SCENARIOS" --strict --html "$RUNNER_TEMP/stepwind.html"

      - name: Compare with the base branch
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        run: |
          # The checkout is a merge, whose first parent is the base.
          git worktree add --detach "$RUNNER_TEMP/base" HEAD^
          # The pull request that brings the scenarios has nothing to compare with.
          [ -d "$RUNNER_TEMP/base/$CRATE/$SCENARIOS" ] || exit 0
          report() { (cd "$1/$CRATE" && stepwind check "$SCENARIOS" --format json) || true; }
          report "$RUNNER_TEMP/base" >"$RUNNER_TEMP/old.json"
          report . >"$RUNNER_TEMP/new.json"
          stepwind diff "$RUNNER_TEMP/old.json" "$RUNNER_TEMP/new.json" --fail-if-worse >>"$GITHUB_STEP_SUMMARY"

      - name: Test the snapshots
        if: ${{ !cancelled() }}
        run: |
          cd "./$CRATE"
          # Cargo.toml may name a checkout on someone's machine.
          cargo add --dev stepwind-snapshots --git "$GIT" --rev "$REV"
          cargo test --test stepwind --target-dir "$RUNNER_TEMP/target"

      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: stepwind
          path: ${{ runner.temp }}/stepwind.html
