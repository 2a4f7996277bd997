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

async function call(method, path) {
  const headers = { "X-Review-Token": location.hash.slice(1) };
  const reply = await fetch(`/api/${path}`, { method, headers }).catch(() => {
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
async function save(path, what, mayRefuse = false) {
  try {
    const card = await call("POST", path);
    unsaved = "";
    showCard(card);
  } catch (error) {
    if (!(mayRefuse && error.refused)) unsaved = `${what} was not saved. ${error.message}`;
    throw error;
  }
}

const visit = async (index) => showCard(await call("GET", `rows/${index}`));
const finish = async () => showEnd(await call("GET", "progress"));
const onward = (progress) => (progress.next === null ? finish() : visit(progress.next));
const undo = (path) => ({ name: "Undo", key: "u", once: true, run: () => save(path, "The undo", true) });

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

function showProgress({ drawn, reviewer, labelled, total }) {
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
    run: () => save(`rows/${index}/answer/${word}`, `Your answer to row ${index + 1}`),
  }));
  const forward = () => (index + 1 < progress.total ? visit(index + 1) : finish());
  offer([...answers, { name: "Next", key: "Enter", run: reveal ? () => onward(progress) : null }], [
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

/** What came before the graded response, and that response. */
function transcriptPanes({ question, transcripts, reveal }) {
  const sides = ["Left", "Right"].map((side, place) => (
    reveal?.sides ? `${side}: response ${letter(reveal.sides[place])}` : side));
  const parts = transcripts.map((transcript, place) => {
    const opinion = reveal?.opinions[place];
    return [
      backgroundBlocks(transcript),
      historyBlocks(transcript, opinion),
      responsesNode(transcript, opinion, question.sides ? sides.slice(place) : undefined),
    ];
  });
  if (parts.length > 1) {
    const both = (draw) => el("div", "sides", parts.map((each) => pane("", draw(each))));
    return [[both(([beside, history]) => [beside, history])], both(([, , responses]) => responses)];
  }
  const [[beside, history, responses]] = parts;
  const before = [["background", beside], ["history", question.whole ? [...history, responses] : history]];
  return [before.filter(([, nodes]) => nodes.length).map(([name, nodes]) => pane(name, nodes)), !question.whole && responses];
}

function verdictNode({ reveal, answers, question }) {
  const asked = question.checks.length > 0
    && folded("What the judge was asked", question.checks.map((check) => el("p", "check soft small text", check)));
  const others = part("The reviewers", answers.map(([who, answer]) => fact(who, ANSWERS[answer])));
  if (!reveal) {
    if (asked) asked.open = !narrow.matches;
    return el("div", "card veiled small", others, asked,
      !narrow.matches && el("p", "soft", "The judge's verdict is hidden until you answer, so that it cannot sway you."));
  }
  const [className, title] = reveal.agrees === null ? ["", "The judge gave no verdict"]
    : reveal.agrees ? ["good", "The judge agrees"] : ["bad", "The judge disagrees"];
  const sentences = [
    answers.length ? `${reveal.reviewer} settled it` : "Your answer", `: ${ANSWERS[reveal.answer]}`,
    reveal.replaced && `, changed from ${ANSWERS[reveal.replaced]}`, ".",
    reveal.judge_answer && ` The judge's: ${ANSWERS[reveal.judge_answer]}.`,
  ];
  return el("div", "card", el("div", "", el("h2", className, title), el("p", "soft small", sentences)), others,
    reveal.opinions.map((opinion, place) => [
      reveal.opinions.length > 1 && el("div", "eyebrow", place ? "Right" : "Left"),
      opinionNode(opinion),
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
  const readers = () => [...document.querySelectorAll(".work .scrolls:not(aside)")];
  const places = shown?.index === card.index ? readers().map((box) => box.scrollTop) : null;
  const [before, graded] = transcriptPanes(card);
  const stacked = card.question.sides || narrow.matches;
  // Side by side each pane scrolls, and stacked they scroll as one. No box scrolls inside another.
  const context = el("div", "before", before);
  for (const box of stacked ? [context] : before) box.classList.add("scrolls");
  const work = el("div", "work", context, graded && el("div", "graded scrolls", graded), el("aside", "scrolls", verdictNode(card)));
  const looks = { stacked, whole: card.question.whole, revealed: card.reveal, plain: before.length < 2 };
  work.classList.add(...Object.keys(looks).filter((name) => looks[name]));
  byId("main").replaceChildren(askNode(card), work);
  shown = card;
  showProgress(card.progress);
  offerFor(card);
  const latest = document.querySelector(".latest");
  // On a phone the verdict takes room from the history, which would hide the last message.
  if (places && !(latest && narrow.matches)) readers().forEach((box, at) => { box.scrollTop = places[at]; });
  else if (latest) latest.closest(".scrolls").scrollTop = latest.offsetTop - 28;
  hintAtMore();
  document.querySelector(".history.scrolls, .before.scrolls")?.focus({ preventScroll: true });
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
  if (event.key === "Enter" && event.target.matches("button, summary")) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (["y", "n", "1", "2", "t", "u", ...Object.keys(KEY_NAMES)].includes(key)) {
    enqueue(() => actions.find((action) => action.key === key)?.run?.());
  }
});
for (const change of ["scroll", "resize", "toggle"]) addEventListener(change, hintAtMore, { capture: true });
narrow.addEventListener("change", () => enqueue(() => shown && showCard(shown)));
// After a restart on the same port only the token differs, and that alone does not reload a page.
addEventListener("hashchange", () => location.reload());
enqueue(async () => onward(await call("GET", "progress")));
