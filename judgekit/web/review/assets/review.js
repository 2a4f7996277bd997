"use strict";

const QUEUES = { flagged: "Flagged rows", random: "Random sample", blind_pair: "Blind pairs", disputed: "Disputed rows" };
const ANSWERS = { yes: "Yes", no: "No", left: "Left", right: "Right", tie: "Tie" };
const CAVEATS = {
  flagged: "These rows were picked for being hard or bad, so this is not the judge's accuracy. For that, review with --random.",
  random: "To set the judge's threshold from these labels, run judgekit calibrate on the results file.",
  blind_pair: "These pairs come from the two ends of the scale, and say nothing of the scores between.",
  disputed: "Reviewers differed on these rows, so this is not the judge's accuracy.",
};
const KEY_NAMES = { Enter: "↵", ArrowLeft: "←", ArrowRight: "→" };
const narrow = matchMedia("(max-width: 860px)");

let actions = [];
let waiting = Promise.resolve();
let unsaved = "";
let shown = null;
let asSource = false;

async function call(method, path, text) {
  const headers = { "X-Review-Token": location.hash.slice(1) };
  const reply = await fetch(`/api/${path}`, { method, headers, body: text }).catch(() => {
    throw new Error("The server has stopped. Run judgekit review again to go on.");
  });
  const body = await reply.json();
  if (!reply.ok) throw Object.assign(new Error(body.error), { refused: reply.status === 400 });
  return body;
}

/** Steps run one at a time, so that quick keys are neither lost nor applied to the wrong row. */
function enqueue(step) {
  waiting = waiting.then(step).then(() => "", (error) => error.message).then((message) => {
    const text = unsaved.includes(message) ? unsaved : `${unsaved} ${message}`.trim();
    Object.assign(byId("error"), { textContent: text, hidden: !text });
    hintAtMore();
  });
}

/** A failure stays on the page until a save works, since the next key comes too fast to read it. */
async function save(path, what, { mayRefuse, text } = {}) {
  try {
    const card = await call("POST", path, text);
    unsaved = "";
    showCard(card);
  } catch (error) {
    if (!(mayRefuse && error.refused)) unsaved = `${what} was not saved. ${error.message}`;
    throw error;
  }
}

/** A reason that is typed before the answer is saved with it. */
async function saveReason() {
  const text = byId("reason").value.trim();
  if (shown?.reveal && text !== shown.reveal.reason) {
    const card = await call("POST", `rows/${shown.index}/reason`, text).catch((error) => {
      throw new Error(`Your reason was not saved. ${error.message}`);
    });
    shown.reveal.reason = card.reveal.reason;
    byId("saved").textContent = "Saved your reason";
  }
}

const visit = (index) => saveReason().then(() => call("GET", `rows/${index}`)).then(showCard);
const finish = () => saveReason().then(() => call("GET", "progress")).then(showEnd);
const onward = (progress) => (progress.next === null ? finish() : visit(progress.next));
const undo = (path) => ({ name: "Undo", key: "u", once: true, run: () => save(path, "The undo", { mayRefuse: true }) });

function offer(answers, moves, saved = "") {
  const button = ({ name, key, run, pressed, once }) => {
    const node = el("button", "", name, el("kbd", "", KEY_NAMES[key] ?? key.toUpperCase()));
    node.onclick = (event) => (once && event.detail > 1) || enqueue(run);
    node.disabled = !run;
    if (pressed !== undefined) node.setAttribute("aria-pressed", pressed);
    return node;
  };
  actions = [...answers, ...moves];
  byId("answers").replaceChildren(...answers.map(button));
  byId("moves").replaceChildren(...moves.map(button));
  byId("saved").textContent = saved;
}

function showProgress({ drawn, reviewer, labelled, total, warning }) {
  Object.assign(byId("warning"), { textContent: warning, hidden: !warning });
  byId("queue").textContent = QUEUES[drawn];
  byId("reviewer").textContent = reviewer;
  byId("count").textContent = `${figure(labelled)} of ${figure(total)} ${drawn === "disputed" ? "settled" : "labelled"}`;
  Object.assign(byId("progress"), { max: total, value: labelled });
}

/** Every button keeps its place after an answer, so that a double click does no more than one. */
function offerFor({ index, question, reveal, progress }) {
  const keys = question.sides ? { left: "1", right: "2", tie: "t" } : { yes: "y", no: "n" };
  const answers = Object.entries(keys).map(([word, key]) => ({
    name: ANSWERS[word], key, pressed: reveal?.answer === word,
    run: () => save(`rows/${index}/answer/${word}`, `Your answer to row ${index + 1}`, { text: byId("reason").value }),
  }));
  const forward = () => (index + 1 < progress.total ? visit(index + 1) : finish());
  offer([...answers, { name: "Next", key: "Enter", run: reveal ? () => onward(progress) : null }], [
    { name: asSource ? "Markdown" : "Source", key: "m", run: () => { asSource = !asSource; showCard(shown); } },
    undo(`rows/${index}/undo`),
    { name: "Back", key: "ArrowLeft", run: () => visit(Math.max(index - 1, 0)) },
    { name: reveal ? "Forward" : "Skip", key: "ArrowRight", run: forward },
  ], reveal ? `Saved “${ANSWERS[reveal.answer]}” as ${reveal.reviewer}` : "");
}

const pane = (name, ...children) => el("div", `pane ${name}`, children);
const backgroundBlocks = (transcript) => background(transcript).map(([name, text]) => block("aside", name, markedText(text)));

/** The history, with its last user message marked as the place to open at. */
function historyBlocks(transcript, opinion) {
  const lines = historyNodes(transcript, opinion);
  const last = lines.findLast(({ role }) => role === "user");
  if (last && last !== lines[0] && !transcript.whole) last.node.classList.add("latest");
  return lines.map(({ node }) => node);
}

/** The server's tree of tags, whose leaves are the user's text. */
function treeNode(tree) {
  if (typeof tree === "string") return tree;
  const node = el(tree.tag, "", tree.children.map(treeNode));
  if (tree.label) node.setAttribute(tree.tag === "li" ? "value" : "data-label", tree.label);
  return tree.tag === "table" ? el("div", "wide", node) : node;
}

function responseNode({ rendered, source, reasoning }, heading) {
  const text = treeNode(asSource ? source : rendered);
  text.className = "text prose";
  return block("judged", heading,
    reasoning && folded("Reasoning, which the judge did not read", el("div", "reasoning soft small", reasoning)), text);
}

/** The panes of what came before the graded response, and that response. */
function transcriptPanes({ question, transcripts, responses, reveal }) {
  const heading = (place) => {
    if (!question.sides) return turnHeading(transcripts[0], transcripts[0].turn, question.whole ? "Assistant" : "Graded response");
    return ["Left", "Right"][place] + (reveal?.sides ? `: response ${letter(reveal.sides[place])}` : "");
  };
  const graded = responses.length > 0 && el("div", "responses", responses.map((each, place) => responseNode(each, heading(place))));
  const parts = {
    background: transcripts.map(backgroundBlocks),
    history: transcripts.map((transcript, place) => historyBlocks(transcript, reveal?.opinions[place])),
  };
  if (question.whole) parts.history[0].push(graded);
  const panes = Object.entries(parts).filter(([, sides]) => sides.flat().length).map(([name, sides]) => {
    const alike = new Set(sides.map((nodes) => nodes.map((node) => node.textContent).join())).size === 1;
    return pane(`${name} scrolls`, alike ? sides[0] : el("div", "sides", sides.map((nodes) => pane("", nodes))));
  });
  return [panes, !question.whole && graded];
}

/** Each criterion's verdict, with a button that overturns it. The broken ones come first. */
function criteriaNode(index, { criteria, corrections }) {
  const isBroken = ({ verdict, weight = 1 }) => verdict === (weight < 0 ? "met" : "unmet");
  const rows = criteria.map((criterion, number) => {
    const said = corrections[criterion.id];
    const broken = isBroken(said === undefined ? criterion : { ...criterion, verdict: said ? "met" : "unmet" });
    const button = el("button", "small", said === undefined ? `No, it is ${broken ? "kept" : "broken"}` : "Take back");
    button.onclick = (event) => event.detail > 1 || enqueue(async () => {
      await saveReason();
      await save(`rows/${index}/correct/${number}`, "Your correction");
      document.querySelector(`[data-rule="${number}"]`).focus({ preventScroll: true });
    });
    button.dataset.rule = number;
    const known = said !== undefined || ["met", "unmet"].includes(criterion.verdict);
    const state = known ? (broken ? "Broken" : "Kept") : words(criterion.verdict);
    const node = el("div", "correctable", el("p", "text small", criterion.weight < 0 && "A fault: ", criterion.text),
      isBroken(criterion) && criterion.evidence && el("p", "quote small text", criterion.evidence),
      el("div", "tags", el("span", `tag ${known ? (broken ? "bad" : "good") : ""}`, state, said !== undefined && ", you say"), button));
    return [isBroken(criterion), node];
  });
  return part("Criteria", rows.sort(([a], [b]) => b - a).map(([, node]) => node));
}

function verdictNode({ index, reveal, answers, question }) {
  const asked = question.checks.length > 0
    && folded("What the judge was asked", question.checks.map((check) => el("p", "check soft small text", check)));
  const others = part("The reviewers", answers.map(([who, answer, reason]) => [
    fact(who, ANSWERS[answer]), reason && el("p", "soft small text", reason)]));
  if (!reveal) {
    if (asked) asked.open = !narrow.matches;
    return el("div", "card veiled small", others, asked,
      !narrow.matches && el("p", "soft", "The judge's verdict is hidden until you answer, so that it cannot sway you."));
  }
  const [className, title] = reveal.agrees === null ? ["", "The judge gave no verdict"]
    : reveal.agrees ? ["good", "The judge agrees"] : ["bad", "The judge disagrees"];
  const sentences = [
    answers.length ? `${reveal.reviewer} settled it` : "Your answer", `: ${ANSWERS[reveal.answer]}`,
    reveal.replaced ? `, changed from ${ANSWERS[reveal.replaced]}. The first answer measures the judge.` : ".",
    reveal.judge_answer && ` The judge's: ${ANSWERS[reveal.judge_answer]}.`,
  ];
  return el("div", "card", el("div", "", el("h2", className, title), el("p", "soft small", sentences)), others,
    criteriaNode(index, reveal),
    reveal.opinions.map((opinion, place) => [
      reveal.opinions.length > 1 && el("div", "eyebrow", place ? "Right" : "Left"),
      opinionNode(reveal.criteria.length ? { ...opinion, criteria: [] } : opinion),
      part("", opinion.turns.map(turnOpinionNode)),
    ]),
    asked);
}

function askNode({ index, question, copies, reveal, progress }) {
  const place = [
    `Row ${figure(index + 1)} of ${figure(progress.total)}`,
    ...(copies > 1 ? [`your answer holds for ${figure(copies)} rows with this text`] : []),
    ...(reveal?.ids ?? []),
  ];
  return el("div", "ask scrolls", el("p", "place soft small", place.join(" · ")), el("h1", "", question.text),
    Object.entries(question.criterion).map(([name, value]) => el("p", "soft small text", `${words(name)}: ${value}`)));
}

function showCard(card) {
  const readers = () => [...document.querySelectorAll(".work .scrolls")];
  const places = shown?.index === card.index ? readers().map((box) => box.scrollTop) : null;
  if (places && !shown.reveal) places[places.length - 1] = 0; // The verdict is new.
  if (!places || (shown.reveal && !card.reveal)) byId("reason").value = card.reveal?.reason ?? "";
  else if (card.reveal) byId("reason").value ||= card.reveal.reason;
  byId("reason").hidden = false;
  const [before, graded] = transcriptPanes(card);
  const stacked = card.question.sides || narrow.matches;
  const work = el("div", "work", el("div", "before", before), graded && el("div", "graded scrolls", graded), el("aside", "scrolls", verdictNode(card)));
  const looks = { stacked, whole: card.question.whole, revealed: card.reveal, plain: before.length < 2 };
  work.classList.add(...Object.keys(looks).filter((name) => looks[name]));
  byId("main").replaceChildren(askNode(card), work);
  shown = card;
  showProgress(card.progress);
  offerFor(card);
  const latest = document.querySelector(".latest");
  // On a phone the verdict takes room from the history, which would hide the last message.
  if (places) readers().forEach((box, at) => { box.scrollTop = places[at]; });
  if (latest && (!places || narrow.matches)) latest.closest(".scrolls").scrollTop = latest.offsetTop - 28;
  hintAtMore();
  // The arrow keys scroll what has the focus, and Tab moves it on.
  const long = [".graded", ".history", ".background"].map((name) => document.querySelector(`${name}[tabindex]`));
  if (document.activeElement !== byId("reason")) long.find(Boolean)?.focus({ preventScroll: true });
}

/** Some systems hide scroll bars, so a box says when it holds more. */
function hintAtMore() {
  for (const box of document.querySelectorAll(".scrolls")) {
    box.classList.toggle("above", box.scrollTop > 2);
    box.classList.toggle("below", box.scrollHeight - box.clientHeight - box.scrollTop > 2);
    if (box.scrollHeight > box.clientHeight) box.tabIndex = 0;
  }
}

function showEnd(summary) {
  const { total, labelled, findings, disputed } = summary;
  const done = summary.drawn === "disputed" ? "Every dispute is settled" : "Every row is labelled";
  shown = null;
  byId("reason").hidden = true;
  byId("main").replaceChildren(el("div", "card end scrolls",
    el("h1", "", labelled === total ? done : `Skipped rows: ${figure(total - labelled)}`),
    findings.map((finding) => el("p", "finding", finding)),
    disputed.length > 0 && folded("Their ids", el("p", "text small", disputed.join(", "))),
    summary.agreement && el("p", "soft", CAVEATS[summary.drawn]),
    el("p", "soft small", `Labels are in ${summary.file}. You can close this page and stop the server.`)));
  showProgress(summary);
  offer(labelled === total ? [] : [{ name: "Go to them", key: "Enter", run: () => onward(summary) }], [
    undo("undo"),
    { name: "Back", key: "ArrowLeft", run: () => visit(total - 1) },
  ]);
}

addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === byId("reason")) {
    if (event.isComposing || event.shiftKey || !["Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    event.target.blur();
    return;
  }
  if (event.key === "Enter" && event.target.matches("button, summary")) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (key === "r") {
    event.preventDefault();
    byId("reason").focus();
  } else if (["y", "n", "1", "2", "t", "u", "m", ...Object.keys(KEY_NAMES)].includes(key)) {
    enqueue(() => actions.find((action) => action.key === key)?.run?.());
  }
});
byId("reason").addEventListener("change", () => enqueue(saveReason));
for (const change of ["scroll", "resize", "toggle"]) addEventListener(change, hintAtMore, { capture: true });
narrow.addEventListener("change", () => enqueue(() => shown && showCard(shown)));
// After a restart on the same port only the token differs, and that alone does not reload a page.
addEventListener("hashchange", () => location.reload());
enqueue(async () => onward(await call("GET", "progress")));
