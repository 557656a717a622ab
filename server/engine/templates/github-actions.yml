{%- macro start(needs_approval) %}
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        job: [{% for job in 1..=jobs %}{= job =}{% if !loop.last %}, {% endif %}{% endfor %}]
    env:
      SHARD: ${{ matrix.job }}/{= jobs =}
    steps:
      {%- if needs_approval %}
      - name: Make sure that a person approved this job
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          approvals=$(gh api "repos/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID/approvals")
          if ! jq -e 'any(.[]; .state == "approved" and .user.type == "User" and any(.environments[]; .name == "loopspec-approval"))' <<< "$approvals"; then
            echo "::error::Nobody approved this job. Give the environment loopspec-approval required reviewers."
            exit 1
          fi
      {%- endif %}
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Install loopspec
        run: {= install =}
      - name: Install the sandbox
        run: |
          sudo apt-get update -q
          sudo apt-get install -qy bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
{%- endmacro -%}
# Written by `loopspec export github-actions`. Each job gets an equal share of the spec's caps on spend.
{%- for line in to_do %}
# TODO: {= line =}
{%- endfor %}
{%- if has_actions || approves_start %}
# Give the environment `loopspec-approval` required reviewers first. Without them GitHub asks nobody, and the job fails.
# On the Free, Pro and Team plans, only a public repository can have them.
{%- endif %}
name: loop {= name =}

on:
  schedule:
    - cron: {= cron =}
  workflow_dispatch:

permissions: {}

concurrency:
  group: loop-{= name =}

env:
  SPEC: {= spec =}

jobs:
  loop:
    name: Run the loop
    environment: loopspec{% if approves_start %}-approval{% endif %}
    timeout-minutes: {= minutes =}
    permissions:
      contents: read
      issues: read # for a queue or a data source that lists them
      {%- if approves_start %}
      actions: read # to see who approved the job
      {%- endif %}
    {=- start(approves_start) =}
      {%- if !packages.is_empty() %}
      - name: Install the agents
        run: npm install -g{= packages =}
      {%- endif %}
      - name: Run
        env:
          GH_TOKEN: ${{ github.token }}
          {%- for secret in secrets %}
          {= secret =}: ${{ secrets.{= secret =} }}
          {%- endfor %}
        run: |
          {%- if approves_start %}
          loopspec run --shard "$SHARD" "$SPEC" || loopspec approve --shard "$SHARD" "$SPEC"
          {%- endif %}
          # Exit 3 means that a person must read or approve the result.
          loopspec run --shard "$SHARD" "$SPEC" || [ $? = 3 ]
      - name: Pack the results
        if: ${{ !cancelled() }}
        run: |
          mkdir "$RUNNER_TEMP/results"
          cat .git/loopspec/*/1/STATUS.md >> "$GITHUB_STEP_SUMMARY"
          loopspec diff "$SPEC" > "$RUNNER_TEMP/results/result.diff"
          loopspec report --output "$RUNNER_TEMP/results/report.html" "$SPEC"
          git bundle create -q "$RUNNER_TEMP/results/branches.bundle" --branches='loop/*' --glob='refs/loopspec/*' --not HEAD
          tar -cf "$RUNNER_TEMP/results/records.tar" -C .git loopspec
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        if: ${{ !cancelled() }}
        with:
          name: results-${{ matrix.job }}
          path: ${{ runner.temp }}/results
{%- if has_actions %}

  act:
    name: Run the gated actions
    needs: loop
    if: ${{ !cancelled() }}
    environment: loopspec-approval
    timeout-minutes: 90
    permissions:
      contents: write # for an action that pushes
      pull-requests: write # for one that opens a pull request
      actions: read # to see who approved the job
    {=- start(true) =}
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with:
          name: results-${{ matrix.job }}
          path: ${{ runner.temp }}/results
      - name: Let git use the token
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh auth setup-git
      - name: Act on what was approved
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          # A second attempt would start from records that do not know what the first one did.
          [ "$GITHUB_RUN_ATTEMPT" = 1 ]
          git config user.name 'github-actions[bot]'
          git config user.email '41898282+github-actions[bot]@users.noreply.github.com'
          git fetch -q "$RUNNER_TEMP/results/branches.bundle" 'refs/*:refs/*'
          tar -xf "$RUNNER_TEMP/results/records.tar" -C .git
          if grep -qF '"kind":"approval"' <(loopspec status --json "$SPEC"); then
            loopspec approve --all --now --shard "$SHARD" "$SPEC"
          fi
{%- endif %}
