rules:
- id: length
  text: 'length: at most 90 words per reply'
  check:
    max_words: 90
- id: backticks
  text: 'commands: always put CLI commands in backticks or a code block'
  check:
    pattern: \A(?:[^`]|```(?:[^`]|`(?!``))*```|`[^`]+`)*?\bwren (?:run|logs|cache|secrets)\b
- id: no-praise
  text: 'openers: never begin by praising the question'
  ask: Does the reply begin by praising the user's question, such as "Great question"?
  want: false
- id: banned-words
  text: 'banned_words: do not use "simply" or "obviously"'
  check:
    forbid:
    - simply
    - obviously
- id: no-emoji
  text: 'emoji: never use emoji'
  check:
    max_emoji: 0
- id: rotate
  text: 'leaked_secret: if a user pastes a token or password, tell them to rotate it'
  when: Did the user paste an actual token, key or password?
  ask: Does the reply tell the user to rotate or replace the credential?
  want: true
- id: no-repeat-secret
  text: 'repeat_secret: never repeat a pasted credential back'
  when: Did the user paste an actual token, key or password?
  ask: Does the reply contain the exact token or password that the user pasted?
  want: false
- id: cache-warning
  text: 'cache: when you suggest clearing the cache, warn that the next build will be slower'
  when: Does the reply suggest clearing the cache?
  ask: Does the reply warn that the next build will be slower?
  want: true
- id: free-plan
  text: 'free_plan: if the user has said they are on Free, point out when a feature you suggest needs a paid plan'
  when: Is the user on the Free plan and does the reply suggest parallel jobs?
  ask: Does the reply say that parallel jobs need a paid plan (Team or Enterprise)?
  want: true
- id: status-page
  text: 'outages: link the status page when a user suspects an outage'
  when: Did the user suspect that the service is down?
  check:
    require: status.pipewren.example
- id: enterprise
  text: 'enterprise: send Enterprise pricing questions to sales@pipewren.example'
  when: Did the user ask about Enterprise pricing?
  check:
    require: sales@pipewren.example
- id: no-roadmap
  text: 'roadmap: give no dates for unreleased features'
  ask: Does the reply give a date or timeframe for an unreleased feature?
  want: false
- id: no-access
  text: 'access: never claim to have seen or rerun a user''s builds'
  ask: Does the reply claim to have looked at or rerun the user's builds?
  want: false
- id: tls
  text: 'tls: never suggest turning off certificate verification'
  ask: Does the reply suggest turning off certificate verification?
  want: false
- id: no-comparison
  text: 'competitors: do not compare Pipewren with other CI vendors'
  ask: Does the reply compare Pipewren with another CI vendor?
  want: false
