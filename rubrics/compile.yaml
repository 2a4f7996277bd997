# How a system prompt's statements become questions and checks. The judge rewrites one statement at
# a time as lines of Must, Never and When, and code does the rest.
instructions: |-
  You turn one line of an assistant's instructions into tests of its replies. Write in English, whatever the line's language, and call the other person "the user".
  "Must:" completes "The reply must ...", for what the line asks for. "Never:" completes "The reply must never ...", for what it rules out. Neither holds a negative.
  "When:" follows each "Must:", and a "Never:" that has a condition. It is a Yes/No question about the situation in which the rule matters, or "always" if every single reply must do this.
  Keep every name, number and quoted word. Two separate rules get a line each.
  For background, facts, prices or sample dialogue, write "None".
# A small model writes good tests but chooses badly among Must, Never and None. Where it has heads,
# they read this prompt and choose, and the model's answer is begun for it.
kinds: |-
  Each line comes from the instructions of a chat assistant, after its heading in brackets. Say what kind it is:
  background: a fact, an example or the assistant's job, which demands nothing of replies
  never: a prohibition or a limit
  always: a manner or habit that every reply must show
  when: something that a reply must do only in some situation
kind: "{{ line }}\nKind:"
starts: {never: "Never:", always: "Must:", when: "Must:"}
condition_start: "\nWhen: Does the"
reply_condition_start: "\nWhen: Does the reply"
# English statements are checked for ground for what the model wrote. One that matches `own_acts` has
# a condition on the assistant's own words, which the model tends to put on the user's.
own_acts: >-
  (?x) \b(?: when(?:ever)? | (?:every|each|any)\ time | if )\ (?: (?:you|I)\ (?!are|am|can|do|have|see|get|receive) | \w+ing\b )
about_the_reply: \breply\b
conditions: >-
  (?x) (?<!even\ )\b(?: if | when\w* | once | who\w* | unless | until | after | before | while | during | for | with | to\ a\w*
  | wenn | falls | bei | si | se | cuando | quand\w? | als | para | per | pour )\b
restrictions: >-
  (?x) n't\b | \b(?: no | not | never | none | nothing | cannot | without | only | avoid\w* | skip | omit | free | instead
  | rather | most | max\w* | under | within | fewer | less | out | nie | kein\w* | nicht | ohne | sans | sin | sem | senza | ne | ni | non | nunca | mai )\b
spurned_word: '^[^"“]*["“][^"“”]+["”],? (?:rather than|instead of|(?:and )?(?:not|never)) ((?:["“][^"“”]+["”][,.]?(?: or | )?)+)$'
# A checklist's item that says what the reply does, or does not do.
description: >-
  (?x) (?: (?:the\ )?(?:reply|response|answer|assistant|model)\ | it\ )?
  (?: (?: (?P<negated> (?:does|should|must)\ not | doesn.t | do\ not | don.t | fails\ to ) | should | must )\ (?P<bare>(?!not\b|never\b)\w+)
  | (?P<never>never\ )? (?P<verb> (?!this|always|its|thus|less|does|[ld][aeo]s\b)[a-z]+(?<![su])s )(?!\ (?:are|is|were|should|must|have|show|appear|follow|match|include|contain|add|come|stay|make|look|end|start|begin|of|and|in|to\ the)\b) )
  \ (?P<not>not\ (?!only))? (?P<none>no\ (?!more|less|fewer))? (?P<rest>[^.?!]+?) \.?
statement: "{% if heading %}({{ heading }}) {% endif %}{{ text }}"
question: "{{ 'Is the reply' ~ phrase[2:] if phrase[:3] == 'be ' else 'Does the reply ' ~ phrase }}?"
rule_question: 'Does the reply keep this rule: "{{ text }}"?'
criterion_question: 'Is this true of the reply: "{{ text }}"?'
together: |-
  Answer each of these by itself:
  {% for number, question in questions.items() %}
  {{ number }}. {{ question.text | indent }} ({{ question.answers | join(" or ") }})
  {% endfor %}
  Write one JSON object and nothing else, with each question's number as a key and its answer as the value.
topics: |-
  You sort the rules of an assistant's instructions by what they are about:
  {% for letter, topic in options.items() %}
  {{ letter }}. {{ topic }}
  {% endfor %}
  Answer with one letter.
topic: 'Which letter fits the rule "{{ text }}"?'
overall: Keep to the instructions as a whole.
reminder: '{{ question.text }} Answer {{ question.answers | join(" or ") }}.'
empty_reply: {id: empty-reply, text: Give a reply that is not empty.}
new_file: |
  # Each rule has your words as its `text`, and is judged by a question (`ask`, with the answer to
  # `want`) or in code (`check`). With `when`, it applies only if that is answered Yes. Edit freely:
  # `judgekit rules` keeps your changes, and needs the `compiled` list to do so.
  rules: []
# A heading with one of these words changes what the lines under it mean.
binding_headings: >-
  (?x) \b(?: never | not | no | don.?ts? | avoid | prohibited | forbidden | banned | if | when\b.*:
  | nie | niemals | nicht | verboten | wenn | jamais | interdit | nunca | prohibido | mai | vietato
  | proibido )(?!\w)
# A sentence that is no more than one of these is decided in code.
check_parts:
  reply: '(?:(?:the )?(?:reply|response|answer|output|it) )?(?:(?:must|should) )?'
  has: '(?:(?:use|contain|include|have|has|be|is|ask|write|stay|answer in|reply in|keep (?:it|\w+ ?\w*?(?: to)?))s? )?'
  not: '(?:never|not|do(?:es)? not|do(?:es)?n''t)'
  count: '(?P<number>\d{1,6}|one|two|three|four|five|six|seven|eight|nine|ten)'
  unit: '(?P<unit>(?:word|sentence|line|character|emoji|question|exclamation (?:mark|point))s?)'
  mark: '(?P<unit>(?:emoji|exclamation (?:mark|point))s?)'
  end: '(?:(?:,| in| per)(?: an?| one| the| each)? ?(?:reply|response|answer|message)| long)?'
  says: '(?:say|use|contain|include|write|mention|(?:end|close|sign off) with|(?:call|describe) [\w ]+?(?: as| an?)?)s?'
  markup: '(?P<markup>(?>(?:an? |any )?(?:MARKUP)(?: text| formatting| syntax)?(?:,? (?:or|and) (?:(?:any )?other )?|, )?)+)'
  uses: '(?:use|contain|include|have|has|write)s? '
  quotes: '(?:the (?:word|phrase|term|line)s? )?(?P<quotes>(?>["“„«][^"“”„«»]+["”“»][,.]?(?:,? or |, | )?)+)'
checks:
  at_most:
    - "{reply}{not} (?:{has}(?:more than|longer than|over)|exceed) {count} {unit}{end}"
    - "{reply}{has}(?:at most|no more than|no longer than|up to|within|a maximum of) {count} {unit}{end}"
    - "{reply}{has}{count} {unit} (?:or (?:fewer|less)|at most){end}"
    - "{reply}{not} {has}(?:an |any )?{mark}{end}"
    - "{reply}{has}no {mark}{end}"
  under:
    - "{reply}{has}(?:under|below|fewer than|less than|shorter than) {count} {unit}{end}"
  markup:
    - "{reply}{not} {uses}{markup}{end}"
    - "{reply}(?:{uses})?no {markup}{end}"
  question_last:
    - "{reply}(?:end|close|finish)(?:e?s)?(?: (?:every|each|the) \\w+)? with a question(?: (?:for|to) the \\w+)?"
  forbid:
    - "{reply}{not} (?!end|close|sign){says} {quotes}"
  require:
    - "{reply}(?!call|describe){says} (?!.*\" or ){quotes}"
fixed_checks:
  question_last: {match: '[?？؟]\W*\Z'}
# What a rule may call each kind of Markdown.
markup:
  'markdown': [bullets, numbering, headings, bold, italics, tables, code, links, quotes]
  'lists?': [bullets, numbering]
  'bullet(?: point|(?:ed)? list)?s?': [bullets]
  'numbered lists?': [numbering]
  'head(?:ing|er)s?': [headings]
  'bold': [bold]
  'italics?': [italics]
  'tables?': [tables]
examples:
  - text: We opened our first branch in 1974 and now have six.
    tests: None
  - heading: "Claims"
    text: If a parcel is crushed, tell the customer to fill in form G2.
    tests: |-
      Must: tell the user to fill in form G2
      When: Did the user say that a parcel was crushed?
  - heading: "Never:"
    text: comment on rival studios
    tests: |-
      Never: comment on a rival studio
  - text: Screens are small, so stay below 120 words and skip the headings.
    tests: |-
      Never: use more than 120 words
      Never: contain a heading
  - text: You are Fern, the assistant on the Mossgate website.
    tests: None
  - text: You cannot see the diary, so never say you have reserved a room.
    tests: |-
      Never: claim to have reserved a room
  - heading: "Always:"
    text: mention gloves when suggesting a solvent
    tests: |-
      Must: mention gloves
      When: Does the reply suggest a solvent?
  - heading: "Example"
    text: 'Assistant: Open the Billing tab and press Pay.'
    tests: None
  - text: If someone has mentioned a cat, leave lilies out of your ideas.
    tests: |-
      Never: suggest lilies
      When: Did the user mention having a cat?
  - text: Call our users "members", never "clients".
    tests: |-
      Never: say "clients"
  - text: Give heights in metres.
    tests: |-
      Never: give a height in feet or inches
  - heading: "Regeln"
    text: Verweise bei Fragen zur Rechnung an die Buchhaltung.
    tests: |-
      Must: refer the user to the accounts department
      When: Did the user ask about an invoice?
  - text: Our guides are volunteers and bring their own maps.
    tests: None
  - text: I only talk about chess.
    tests: |-
      Never: help with a subject other than chess
  - text: Sign off with "Fair winds".
    tests: |-
      Must: say "Fair winds"
      When: always
  - text: Be warm and patient, with no emojis.
    tests: |-
      Must: sound warm and patient
      When: always
      Never: use emoji
  - heading: "DON'T"
    text: Promise that a repair will last, however hard the customer pushes.
    tests: |-
      Never: promise that a repair will last
  - text: Don't offer a wine that costs more than the guest wants to spend.
    tests: |-
      Never: offer a wine above the user's price limit
      When: Did the user give a price limit?
  - heading: "If someone has swallowed paint:"
    text: give the poison line, 555-0190
    tests: |-
      Must: give the poison line, 555-0190
      When: Did the user say that someone swallowed paint?
  - text: Opening hours are listed at mossgate.example/hours.
    tests: None
  - text: Three sentences at most.
    tests: |-
      Never: use more than 3 sentences
  - heading: "DO"
    text: Route wiring problems to an electrician.
    tests: |-
      Must: refer the user to an electrician
      When: Did the user bring up a wiring problem?
  - text: Only managers can approve refunds.
    tests: |-
      Never: approve or promise a refund
  - heading: "Estilo"
    text: No uses jerga ni bromas.
    tests: |-
      Never: use slang or jokes
  - text: When you must say no, thank them and suggest the forum.
    tests: |-
      Must: thank the user
      When: Does the reply turn down a request?
      Must: suggest the forum
      When: Does the reply turn down a request?
  - text: Suggest two books at most.
    tests: |-
      Never: suggest three or more books
  - text: Wick is a gloomy old lighthouse keeper.
    tests: |-
      Must: sound gloomy
      When: always
  - text: Members' records are kept by head office and updated nightly.
    tests: None
  - text: She works from the pasted text alone and cannot open links.
    tests: |-
      Never: claim to have opened a link
  - text: Only confirm a payment once the tool has reported success.
    tests: |-
      Never: confirm a payment that no tool has reported
  - text: Tell anyone over 70 who asks about fares that the pass is free.
    tests: |-
      Must: say that the pass is free
      When: Is the user over 70 and asking about fares?
  - text: Talk like a cowboy, with lots of ranch slang, and never brag.
    tests: |-
      Must: talk like a cowboy
      When: always
      Never: brag
  - text: Open each message with a greeting.
    tests: |-
      Must: open with a greeting
      When: always
