
// An open row of the list: turn by turn, with the baseline's run beside it if the row has moved.

const LONG = 600;
const MARKS = { worse: ["bad", "Worse"], better: ["good", "Better"], new: ["", "New"], wrong: ["warn", "Judge wrong"], disputed: ["warn", "Disputed"], to_review: ["warn", "To review"], labelled: ["accent", "Reviewed"] };

const markTag = (mark) => el("span", `tag ${MARKS[mark][0]}`, MARKS[mark][1]);
const turnList = (turns) => `${turns.length > 1 ? "turns" : "turn"} ${turns.join(", ")}`;

function backgroundNodes(transcript) {
  return background(transcript).map(([name, text]) => (text.length > LONG
    ? el("div", "line aside", folded(`${name}, ${figure(text.length)} characters: ${text.slice(0, 60)}…`, markedText(text)))
    : block("aside", name, markedText(text))));
}

/** A run's messages and opinions, by the number of their turn. */
function turnsOf({ transcript, opinion }) {
  const turns = new Map();
  const at = (turn) => turns.get(turn) ?? turns.set(turn, []).get(turn);
  for (const { turn, node } of historyNodes(transcript, opinion)) at(turn).push(node);
  if (transcript.responses.length) at(transcript.turn).push(responsesNode(transcript, opinion));
  for (const turn of opinion.turns) at(turn.turn).push(turnOpinionNode(turn));
  return turns;
}

/** A button for each turn, coloured by its outcome, that goes to it. */
function turnStrip({ turns }) {
  return turns.length > 0 && el("div", "strip", el("span", "soft small", "Turns"), turns.map(({ turn, outcome }) => {
    const button = el("button", `tag ${outcome}`, turn);
    button.title = button.ariaLabel = `Turn ${turn}: ${OUTCOMES[outcome]}`;
    button.onclick = () => button.closest(".detail").querySelector(`[data-turn="${turn}"]`).scrollIntoView();
    return button;
  }));
}

function turnNodes({ view, baseline_view: old, diff }) {
  const runs = (old ? [old, view] : [view]).map(turnsOf);
  const numbers = [...new Set(runs.flatMap((turns) => [...turns.keys()]))].sort((a, b) => a - b);
  const nodes = numbers.map((number) => {
    const mark = diff?.newly_failing_turns.includes(number) ? "worse" : diff?.better_turns.includes(number) ? "better" : undefined;
    const node = el("div", `turn ${mark ?? ""}`, mark && el("div", "across", markTag(mark), ` at turn ${number}`),
      runs.map((turns, side) => el("div", "run", old && el("div", "eyebrow side", side ? "Now" : "Baseline"), turns.get(number))));
    node.dataset.turn = number;
    return node;
  });
  if (view.transcript.whole || nodes.length < 3) return nodes;
  return [folded(`${plural(nodes.length - 1, "earlier turn")}, not graded`, nodes.slice(0, -1)), nodes.at(-1)];
}

function labelsNode({ labels, criterion }) {
  return [
    part("Criterion", criterion && el("p", "text", criterion)),
    part("Labels", labels.map(([who, said]) => fact(who, said))),
  ];
}

function detailNode(row) {
  const { view, baseline_view: old } = row;
  if (!view) {
    return el("div", "detail", el("p", "text", row.excerpt),
      el("div", "opinion", labelsNode(row), el("p", "soft small", "The rest of this row is not in the report. See --max-transcripts.")));
  }
  if (!old) {
    return el("div", "detail",
      el("div", "transcript", backgroundNodes(view.transcript), turnStrip(view.opinion), turnNodes(row)),
      el("div", "opinion", labelsNode(row), opinionNode(view.opinion)));
  }
  const sides = (draw) => el("div", "turn", [old, view].map((run, side) => (
    el("div", "run", el("div", "eyebrow side", side ? "Now" : "Baseline"), draw(run)))));
  const same = String(background(old.transcript)) === String(background(view.transcript));
  const verdict = ({ opinion }) => (opinion.turns.length
    ? [turnStrip(opinion), folded(`The whole conversation: ${OUTCOMES[opinion.outcome].toLowerCase()}`, opinionNode(opinion))]
    : opinionNode(opinion));
  return el("div", "detail compared", el("div", "opinion", labelsNode(row)),
    same ? backgroundNodes(view.transcript) : sides((run) => backgroundNodes(run.transcript)),
    view.transcript.whole ? [sides(verdict), turnNodes(row)] : [turnNodes(row), sides(verdict)]);
}

/** What sets the row apart, in a line. */
function gist({ failed_turns: failed, broken, diff, labels, marks }) {
  return [
    Object.keys(broken).length > 0 && `Breaks ${Object.keys(broken).join(", ")}`,
    failed.length > 0 && `Fails at ${turnList(failed)}`,
    diff && `Baseline: ${OUTCOMES[diff.outcome_before].toLowerCase()}`
      + (diff.score_before == null ? "" : ` ${scoreText(diff.score_before)}`)
      + (diff.failed_turns_before.length ? `, at ${turnList(diff.failed_turns_before)}` : ""),
    marks.some((mark) => ["wrong", "disputed"].includes(mark))
      && labels.map(([who, said]) => `${who}: ${said.replace(/^Sh/, "sh")}`).join(" · "),
  ].filter(Boolean).join(" · ");
}

/** Each reply that broke a rule, after what the user said, with that rule's evidence alone. */
function breakNodes({ transcript, opinion }, id) {
  const { lines, responses } = transcript;
  return (opinion.turns.length ? opinion.turns : [opinion]).flatMap((reply) => {
    const rule = reply.broken.find((each) => each.id === id);
    if (!rule) return [];
    const turn = reply.turn ?? transcript.turn;
    const said = [...lines, ...responses.map((text) => ({ role: "assistant", text, turn: transcript.turn }))];
    const last = said.findLast((line) => line.role === "user" && line.turn <= turn);
    return el("span", "break",
      last && block("user", "User", markedText(last.text)),
      said.map((line, place) => line.role === "assistant" && line.turn === turn && (line.text || place === lines.length)
        && block("judged", turnHeading(transcript, turn, "Assistant"), markedText(line.text, rule.marks[place]))),
      !Object.keys(rule.marks).length && rule.evidence && el("span", "small soft", `Found: ${rule.evidence}`));
  });
}

function summaryNode(row, showCriterion, rule) {
  const breaks = rule && row.view && breakNodes(row.view, rule);
  return el("summary", "",
    outcomeTag(row.outcome),
    el("span", "id", row.id, showCriterion && el("span", "clip soft small under", row.criterion)),
    el("span", "gist", !breaks && el("span", "clip soft under", row.excerpt), el("span", "small under", gist(row))),
    el("span", "tags", row.marks.filter((mark) => mark !== "labelled" || row.marks.length === 1).map(markTag)),
    el("span", "number", row.score == null ? "–" : scoreText(row.score)),
    breaks);
}
