
// Switches between pages, and lists rows. The address keeps the page, its filters and its open rows,
// as in #rows?show=worse&open=r7, and the history keeps how far the reader had scrolled.

const PAGE_SIZE = 100;
const BLOCK = 50;
const loaded = new Map();
let drawing = 0;

async function loadRows(page) {
  const text = atob(page.querySelector("script").textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const rows = await new Response(stream).json();
  // One id can be judged for several traits.
  const seen = new Map();
  for (const row of rows) {
    seen.set(row.id, (seen.get(row.id) ?? 0) + 1);
    row.key = seen.get(row.id) > 1 ? `${row.id}~${seen.get(row.id)}` : row.id;
  }
  return rows;
}

function searchable(row) {
  const texts = ({ transcript: { lines, responses, context, inputs } }) => (
    [...lines.flatMap((line) => [line.text, ...line.calls]), ...responses, context, ...Object.values(inputs)]);
  row.words ??= [row.id, row.excerpt, ...Object.entries(row.broken).flat(), ...[row.view, row.baseline_view].filter(Boolean).flatMap(texts)].join("\n").toLowerCase();
  return row.words;
}

function matcher(query) {
  const { id, show, outcome, failing, rule, criterion, text = "" } = Object.fromEntries(query);
  const sought = text.trim().toLowerCase();
  return (row) => (!id || row.id === id) && (!show || row.marks.includes(show))
    && (!outcome || row.outcome === outcome) && (!failing || row.failing.includes(failing))
    && (!rule || Object.hasOwn(row.broken, rule))
    && (!criterion || row.criterion === criterion) && (!sought || searchable(row).includes(sought));
}

/** A tab leads back to its page as it was left. */
const tabOf = (page) => document.querySelector(`nav a[data-page="${page.dataset.page}"]`);

function remember(page, query) {
  history.replaceState(history.state, "", `#${page.dataset.page}?${query}`);
  tabOf(page)?.setAttribute("href", location.hash);
}

function rowNode(page, query, row, open) {
  const node = el("details", "row", summaryNode(row, !page.querySelector("[name=criterion]").hidden, query.get("rule")));
  const fill = () => node.childElementCount > 1 || node.append(detailNode(row));
  if (open) fill();
  node.open = open;
  // A click, and not the toggle that follows it, so that the address is right before any reload.
  node.firstChild.addEventListener("click", () => {
    const others = query.getAll("open").filter((key) => key !== row.key);
    query.delete("open");
    for (const key of node.open ? others : [...others, row.key]) query.append("open", key);
    remember(page, query);
    fill();
  });
  node.addEventListener("toggle", fill);
  return node;
}

/** A block of rows is drawn only when it comes near the screen, so a list of any length is quick. */
const undrawn = new WeakMap();
const nearby = new IntersectionObserver((seen) => {
  for (const { target, isIntersecting } of seen) if (isIntersecting) undrawn.get(target)?.();
}, { rootMargin: "2000px" });

function blockNode(draw, height) {
  const node = el("div", "");
  const fill = () => {
    nearby.unobserve(node);
    undrawn.delete(node);
    node.style.height = "";
    node.append(...draw());
  };
  if (height) {
    node.style.height = `${height}px`;
    undrawn.set(node, fill);
    nearby.observe(node);
  } else fill();
  return node;
}

/** Resolves to the row that was opened last, if any. */
async function showRows(page, query) {
  const mine = ++drawing;
  if (!loaded.has(page)) loaded.set(page, loadRows(page));
  const all = await loaded.get(page);
  if (mine !== drawing) return null;
  const rows = all.filter(matcher(query));
  const [list, more, found, chosen] = [".list", ".more", ".found", ".chosen"].map((name) => page.querySelector(name));
  const [opened, rule] = [query.getAll("open"), query.get("rule")];
  const isOpen = (row) => (rows.length === 1 && !rule) || opened.includes(row.key);
  let shown = 0;
  const showUpTo = (count) => {
    const soon = shown + PAGE_SIZE;
    const height = () => Math.min(...[...list.children].slice(0, 2).map((block) => block.offsetHeight));
    for (let guess; shown < Math.min(count, rows.length); shown += BLOCK) {
      const own = rows.slice(shown, shown + BLOCK);
      const waits = shown >= soon && !own.some(isOpen);
      list.append(blockNode(() => own.map((row) => rowNode(page, query, row, isOpen(row))), waits && (guess ??= height())));
    }
    more.hidden = shown >= rows.length;
    more.firstChild.textContent = `The first ${figure(shown)} of ${figure(rows.length)} are shown.`;
  };
  for (const block of list.children) nearby.unobserve(block);
  list.replaceChildren();
  showUpTo(Math.max(PAGE_SIZE, Number(query.get("shown")) || 0, rows.findLastIndex(isOpen) + 1));
  for (const button of more.querySelectorAll("button")) {
    button.onclick = () => {
      showUpTo(button.value === "all" ? rows.length : shown + PAGE_SIZE);
      query.set("shown", shown);
      remember(page, query);
    };
  }
  chosen.hidden = !(rule && rows.length);
  chosen.textContent = chosen.hidden ? "" : `Replies that break: ${rows[0].broken[rule]}`;
  found.textContent = `${figure(rows.length)} of ${figure(all.length)}, ${found.dataset.order}`;
  if (!rows.length) list.append(el("p", "soft", "No row matches."));
  const last = rows.findIndex((row) => row.key === opened.at(-1));
  return list.children[Math.floor(last / BLOCK)]?.children[last % BLOCK];
}

async function route() {
  const [slug, search] = location.hash.slice(1).split("?");
  const scrolled = history.state?.scrolled;
  const pages = [...document.querySelectorAll(".page")];
  const current = pages.find((page) => page.dataset.page === slug) ?? pages[0];
  for (const page of pages) page.hidden = page !== current;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link === tabOf(current) ? "page" : null;
  }
  if (current.dataset.page === slug) tabOf(current)?.setAttribute("href", location.hash);
  const form = current.querySelector(".filters");
  const query = new URLSearchParams(search);
  for (const field of form?.elements ?? []) {
    const value = query.get(field.name) ?? "";
    if (field.type === "radio") field.checked = field.value === value;
    else field.value = value;
  }
  const open = form && await showRows(current, query);
  if (open && scrolled === undefined) open.scrollIntoView();
  else scrollTo(0, scrolled ?? 0);
}

for (const form of document.querySelectorAll(".filters")) {
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    showRows(form.closest(".page"), query);
    remember(form.closest(".page"), query);
  });
}

// On a phone a wide table's cells stand under each other, each with its column's heading.
for (const table of document.querySelectorAll("table:not(.confusion)")) {
  const headings = [...table.querySelectorAll("th[scope=col]")].map((cell) => cell.textContent);
  if (headings.filter(Boolean).length < 3 || table.querySelector(".metered")) continue;
  table.classList.add("stacks");
  for (const cell of table.querySelectorAll("td + td")) {
    if (headings[cell.cellIndex]) cell.dataset.name = headings[cell.cellIndex];
  }
}

// Browsers refuse a page that writes to its history at every scroll event.
let resting;
const keepPlace = () => history.replaceState({ scrolled: scrollY }, "");
history.scrollRestoration = "manual";
addEventListener("scroll", () => {
  clearTimeout(resting);
  resting = setTimeout(keepPlace, 150);
});
addEventListener("click", keepPlace, { capture: true });
addEventListener("hashchange", route);
route();
