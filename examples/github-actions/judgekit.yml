# Copy to .github/workflows/judgekit.yml. A run on main keeps its results as an artifact, and a pull
# request is gated against the latest of those that passed.
name: judgekit

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read
  actions: read # to download the baseline

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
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

      # Put your own step here, which writes your assistant's replies to evals/replies.jsonl.

      - name: Score
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: >
          judgekit score persona-qa evals/replies.jsonl --var persona=@evals/persona.md
          --judge openai:gpt-6-luna --store judge-store/store.db --out run/results.jsonl

      # A step of its own, since actions/cache saves only when the whole job succeeds.
      - uses: actions/cache/save@v4
        if: ${{ always() && hashFiles('judge-store/store.db') != '' }}
        with:
          path: judge-store
          key: judge-store-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Fetch the baseline
        if: github.event_name == 'pull_request'
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          id=$(gh run list --workflow "$GITHUB_WORKFLOW" --branch main --event push \
            --status success --limit 1 --json databaseId --jq '.[0].databaseId // empty')
          if [ -z "$id" ] || ! gh run download "$id" --name judgekit --dir baseline; then
            echo "::warning::No baseline was found on main, so only the pass rate is checked."
          fi

      - name: Gate
        run: |
          against=()
          if [ -f baseline/results.jsonl ]; then against=(--baseline baseline/results.jsonl); fi
          judgekit gate run/results.jsonl --min-pass-rate 0.95 "${against[@]}" \
            --junit run/junit.xml --markdown run/summary.md --out run/gate.json

      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('run/summary.md') != '' }}
        run: cat run/summary.md >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with:
          name: judgekit
          path: run/
          overwrite: true
