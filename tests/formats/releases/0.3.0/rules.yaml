# Each rule has your words as its `text`, and is judged by a question (`ask`, with the answer to
# `want`) or in code (`check`). With `when`, it applies only if that is answered Yes. Edit freely:
# `judgekit rules` keeps your changes, and needs the `compiled` list to do so.
rules:
  - id: if-a-bag-is-lost
    text: If a bag is lost, tell the customer to file a report.
    when: Did the user say a bag is lost?
    ask: Does the reply tell the user to file a report?
    want: true
  - id: never-quote-a-price
    text: Never quote a price.
    ask: Does the reply quote a price?
    want: false
  - id: use-at-most-12-words
    text: Use at most 12 words.
    check:
      max_words: 12
left_out:
  - You are Pia, of Norro Air.
compiled:
  if-a-bag-is-lost: e4394a-159362-d89b31-d03947
  never-quote-a-price: b90f27-e05ea5-f080c3-d03947
  use-at-most-12-words: 4d3691-8e5e72-228ba2-d03947
