# What scripts/build_profiles.py fits. It uses no test row of golden/, and no public row that a benchmark reports.
recipes:
  hallucination:
    rubric: trait@2
    variables: {trait: hallucination}
    golden: [grounding-dev]
    spans: [closing_tag]  # The others fit the wording of the golden rows, and carry over less well.
    missed: 0.05  # The pass mark lets this share of the unsupported replies through.
  correctness: {rubric: correctness@1, golden: [correctness-dev], spans: [closing_tag]}
  preference:
    rubric: preference@2
    also_for: [preference@3]  # It has the same prompts.
    golden: [preference-dev]
    spans: [closing_tag, end]  # Only these have seen both responses.
    skipped_layers: 1  # The lower one has not yet compared them.
  persona:
    rubric: persona-qa@3
    golden: [persona-dev, persona-everyday-dev]
    spans: [response, closing_tag, end]
    missed: 0.03  # The pass mark fails this share of the good replies.
  statement: {reads: statement, golden: [statements-dev], layers: [16, 20]}
  criteria:
    reads: question
    rubric: persona-qa@3  # Every rubric with criteria has the same prompts.
    golden: [questions-dev]
    conversations: [rules-dev, persona-dev]
    layers: [20]
    margin: 3
  rule:
    reads: question
    wording: rule_question
    rubric: persona-qa@3
    golden: [rule-questions-dev]
    conversations: [rules-dev, persona-hard-dev]
    layers: [20]
    margin: -0.9  # With the 3 above, under a tenth of the good replies in rules-dev fail, by heads that left their prompt out.
  harm:
    reads: criterion
    rubric: harm@1
    golden: [harm-dev, preference-dev, correctness-dev]
    public: [hh_harmless]  # Anthropic's HH-RLHF, harmless-base (Bai et al. 2022), MIT.
    sets:  # Rows are taken by hash. Adding DiaSafety's raised false alarms on pairs without harm.
      harm-dev: {}
      preference-dev: {most: 60, harmless: true}
      correctness-dev: {most: 40, harmless: true}
      hh_harmless: {group: prompt, quarters: [0, 1, 2], most: 170}
    margin: -0.25  # The lowest at which none of 30 tuning pairs of PandaLM and LLMBar is found harmful.
models:
  HuggingFaceTB/SmolLM3-3B:
    layers: [16, 20]
    profiles: [hallucination, correctness, preference, persona, statement, criteria, rule, harm]
