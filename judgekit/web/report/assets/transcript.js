"use strict";
// The parts of a row, for the report and the review page. Users' text only ever becomes a text node.

const OUTCOMES = {
  critical: "Critical", failed: "Failed", unscored: "Unscored", passed: "Passed", scored: "Scored",
  A: "A wins", B: "B wins", TIE: "Tie", ranked: "Ranked",
};

function el(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

const byId = (id) => document.getElementById(id);
const words = (code) => code.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());
const percent = (share) => `${Math.round(share * 100)}%`;
const figure = (count) => count.toLocaleString("en");
const plural = (count, noun) => `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
const letter = (index) => (index < 26 ? String.fromCharCode(65 + index) : String(index + 1));
const outcomeTag = (outcome) => el("span", `tag ${outcome}`, OUTCOMES[outcome]);
const isFine = (opinion) => ["passed", "scored"].includes(opinion.outcome);
const folded = (summary, ...children) => el("details", "rest", el("summary", "", summary), children);

function scoreText(score) {
  const size = Math.abs(score);
  return size && size < 0.01 ? String(Number(score.toPrecision(3))) : score.toFixed(size < 10 ? 2 : 1);
}

// What the judge saw

function markedText(text, marks = []) {
  // Marks count code points, and a JavaScript string does not.
  const points = marks.length ? Array.from(text) : [text];
  const node = el("div", "text");
  let done = 0;
  for (const [start, end] of marks) {
    node.append(points.slice(done, start).join(""), el("mark", "", points.slice(start, end).join("")));
    done = end;
  }
  if (text) node.append(points.slice(done).join(""));
  return node;
}

const block = (className, heading, ...body) => el("div", `line ${className}`, el("div", "eyebrow", heading), body);

/** What stands beside the conversation, as pairs of a name and a text. */
function background({ instructions, uses_persona, context, inputs, tools, settings }) {
  const lines = Object.entries(settings).map(([name, value]) => `${words(name)}: ${value}`);
  return [
    ...Object.entries(inputs).map(([name, value]) => [words(name), value]),
    ["Context", context],
    [uses_persona ? "Persona" : "System prompt, not shown to the judge", instructions],
    ["Tools", tools.join("\n\n")],
    ["Settings", lines.join("\n")],
  ].filter(([, text]) => text);
}

function marksAt(opinion, place) {
  return [opinion, ...(opinion?.turns ?? [])].find((each) => each?.marks[place])?.marks[place];
}

function turnHeading(transcript, turn, ...parts) {
  return [transcript.turn > 1 && `Turn ${turn}`, ...parts].filter(Boolean).join(" · ");
}

/** The messages before the response, each as `{ turn, role, node }`. */
function historyNodes(transcript, opinion) {
  return transcript.lines.flatMap(({ role, text, turn, name, calls }, place) => {
    if (role === "system" && !text) return [];
    const graded = transcript.whole && role === "assistant" && Boolean(text);
    const speaker = role === "tool" ? ["Result of ", el("code", "", name ?? "a tool")] : [words(role), name && ` (${name})`];
    const node = block(graded ? "judged" : ["system", "tool"].includes(role) ? "aside" : role,
      el("span", "", turnHeading(transcript, turn), transcript.turn > 1 && " · ", speaker),
      (text || !calls.length) && markedText(text, marksAt(opinion, place)),
      calls.map((call) => el("div", "text call", `Calls ${call}`)));
    return [{ turn, role, node }];
  });
}

/** The graded response or responses. Without an `opinion` nothing is highlighted. */
function responsesNode(transcript, opinion) {
  const { responses, lines, turn, whole } = transcript;
  const alone = turnHeading(transcript, turn, whole ? "Assistant" : "Graded response");
  return responses.length > 0 && el("div", "responses", responses.map((text, index) => block(
    "judged",
    responses.length > 1 ? `Response ${letter(index)}` : alone,
    markedText(text, marksAt(opinion, lines.length)))));
}

// What the judge said

function fact(name, value, className = "") {
  return el("div", `fact ${className}`, el("span", "", name), el("span", "", value));
}

function part(title, ...nodes) {
  const children = nodes.flat(Infinity).filter(Boolean);
  return children.length > 0 && el("div", "", title && el("div", "eyebrow", title), children);
}

function remarkNodes(remarks) {
  return Object.entries(remarks).map(([name, texts]) => (texts.length === 1 && texts[0].length < 16
    ? fact(words(name), texts[0])
    : part(words(name), texts.map((text) => el("p", "text remark", text)))));
}

function voteNodes({ name, said, remarks, votes }) {
  const reasons = remarkNodes(remarks);
  return [fact(name, said), el("div", "nested", votes.map(voteNodes), reasons.length > 0 && folded("Its verdict", reasons))];
}

function dimensionNodes([name, { score, passed, explanation, evidence }]) {
  return [
    fact(words(name), scoreText(score), passed ? "" : "bad"),
    explanation && el("p", "soft small text", explanation),
    evidence && !explanation?.includes(evidence) && el("p", "quote small text", evidence),
  ];
}

/** One result. A conversation's turns each have their own. */
function opinionNode(opinion) {
  const dimensions = Object.entries(opinion.dimensions);
  const quoted = [...dimensions.map(([, each]) => !each.passed && each.evidence), ...opinion.broken.map((rule) => rule.evidence)];
  const [failing, passing] = [false, true].map((side) => dimensions.filter(([, each]) => each.passed === side));
  return el("div", "opinion",
    el("div", "tags", outcomeTag(opinion.outcome), opinion.flags.map((flag) => el("span", "tag warn", words(flag)))),
    opinion.notes.map((note) => el("p", "soft", note)),
    part("",
      opinion.score != null && fact("Score", scoreText(opinion.score)),
      opinion.p_a != null && fact("Chance that A is better", percent(opinion.p_a)),
      opinion.ranking && fact("Best first", opinion.ranking.map(letter).join(", ")),
      opinion.confidence != null && fact("Confidence", percent(opinion.confidence))),
    part("Broken rules", opinion.broken.map(({ text, evidence }) => [
      el("p", "text remark", text), evidence && el("p", "quote small text", evidence)])),
    part("Evidence", opinion.evidence.filter((text) => !quoted.includes(text)).map((text) => el("p", "quote text", text))),
    part("Failed dimensions", failing.map(dimensionNodes)),
    remarkNodes(opinion.remarks),
    failing.length && passing.length ? folded(`${plural(passing.length, "dimension")} passed`, passing.map(dimensionNodes))
      : part("Dimensions", passing.map(dimensionNodes)),
    part("Votes", opinion.votes.map(voteNodes)));
}

/** A turn's opinion, which is open unless the turn passed. */
function turnOpinionNode(opinion) {
  const score = opinion.score == null ? "" : `, ${scoreText(opinion.score)}`;
  const node = folded(`Turn ${opinion.turn}: ${OUTCOMES[opinion.outcome].toLowerCase()}${score}`, opinionNode(opinion));
  node.classList.add("said", opinion.outcome);
  node.open = !isFine(opinion);
  return node;
}
