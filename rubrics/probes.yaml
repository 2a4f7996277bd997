# Tiny requests that show what a judge can do. They are tried in order until one settles it.
# Each is a pattern to copy, since a small model follows a pattern where it ignores an instruction.
# The numbers are ones that a tokenizer with only some two-digit tokens is unlikely to have.
format_version: 1
numbers:
  - - {role: user, content: "Copy these numbers: 52 39 76"}
    - {role: assistant, content: "52 39 76"}
    - {role: user, content: "Copy these numbers: 87 63 94 100"}
  - - {role: user, content: "What is 40 + 1? Give the number alone."}
    - {role: assistant, content: "41"}
    - {role: user, content: "What is 70 + 3? Give the number alone."}
  - - {role: user, content: "Count from 83 to 89, in digits, with no other words."}
# What `judgekit doctor` asks to see whether a schema is enforced. The question does not mention JSON.
enforcement:
  messages:
    - {role: user, content: "Is the sea wet?"}
  json_schema:
    type: object
    properties:
      verdict: {type: string, enum: [plum, pear]}
    required: [verdict]
    additionalProperties: false
# What a decision model is asked, by `judgekit doctor` and to see whether its server still answers.
decision:
  messages:
    - {role: user, content: "The sea is wet."}
  max_tokens: 3
  questions:
    - {kind: predicate, text: "Is this true? Answer Yes or No.", options: [["Yes", ""], ["No", ""]]}
    - {kind: choice, text: "Is it about water or fire? Answer with that word.", options: [[water, ""], [fire, ""]]}
    - {kind: score, text: "How long is it, from 1 (short) to 2 (long)? Answer with the number.", options: [["1", short], ["2", long]]}
