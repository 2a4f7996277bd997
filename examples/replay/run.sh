#!/bin/sh
# Tests a prompt's rules under that prompt and under a sabotaged copy, and gates one against the other.
# Usage: run.sh [FOLDER [OPTIONS FOR THE JUDGE...]]
set -eu
here=$(dirname "$0")
out=${1:-replay-run}
[ $# -eq 0 ] || shift
store=$out/store.sqlite

judgekit rules "$here/SOUL.md" --tests 3 --store "$store" --out "$out/rules.yaml" "$@"

for prompt in SOUL sabotaged; do
    judgekit replay "$out/rules.yaml" --assistant local:HuggingFaceTB/SmolLM2-360M-Instruct \
        --system "@$here/$prompt.md" --max-tokens 40 --store "$store" --out "$out/$prompt.chats.jsonl"
    judgekit score "$out/rules.yaml" "$out/$prompt.chats.jsonl" --no-evidence \
        --store "$store" --out "$out/$prompt.results.jsonl" "$@"
done

# Exits with 1 when it catches the sabotage.
judgekit gate "$out/sabotaged.results.jsonl" --baseline "$out/SOUL.results.jsonl"
