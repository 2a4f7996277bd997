# Copy to .github/workflows/judgekit.yml, and commit the file that this writes:
#   judgekit rules SOUL.md --tests 10 --out rules.yaml
# Its tests are played under the pull request's prompt and under the base branch's. The job fails
# if a rule got worse.
name: judgekit

on:
  pull_request:
    paths: [SOUL.md, rules.yaml]

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2 # the merge commit, whose first parent is the base branch
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      # Set the repository variable JUDGEKIT_GIT_URL to judgekit's git URL, ending in @TAG or @COMMIT.
      - run: pip install "git+$JUDGEKIT_GIT_URL"
        env:
          JUDGEKIT_GIT_URL: ${{ vars.JUDGEKIT_GIT_URL }}

      # Replies that the judge has already given are not paid for again.
      - uses: actions/cache/restore@v4
        with:
          path: judge-store
          key: judge-store-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: judge-store-

      - name: Replay
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          mkdir run
          git show HEAD^:SOUL.md > run/old.md
          cp SOUL.md run/new.md
          for prompt in old new; do
            judgekit replay rules.yaml --assistant openai:gpt-6-luna --system "@run/$prompt.md" \
              --out "run/$prompt.chats.jsonl"
          done

      - name: Score
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          for prompt in old new; do
            judgekit score rules.yaml "run/$prompt.chats.jsonl" --judge openai:gpt-6-luna \
              --store judge-store/store.db --out "run/$prompt.jsonl"
          done

      # A step of its own, since actions/cache saves only when the whole job succeeds.
      - uses: actions/cache/save@v4
        if: ${{ always() && hashFiles('judge-store/store.db') != '' }}
        with:
          path: judge-store
          key: judge-store-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Gate
        run: |
          judgekit report run/new.jsonl --baseline run/old.jsonl --out run/report.html
          judgekit gate run/new.jsonl --baseline run/old.jsonl \
            --junit run/junit.xml --markdown run/summary.md

      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('run/summary.md') != '' }}
        run: cat run/summary.md >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with:
          name: judgekit
          path: run/
          overwrite: true
