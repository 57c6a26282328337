// The Review page. It leases a few samples ahead, so the next one shows at once while the outbox does the saving.
import { element, marked, types } from "./drawing.js";
import "./editor.js";
import { Outbox } from "./outbox.js";

const LEASE_SIZE = 12;
const REFILL_AT = 3;
const RECENT_SHOWN = 10;
const RECENT_KEPT = 200;
const COUNT_LIMIT = 1000; // the server counts waiting samples only this far
const LEASE = "deal"; // the action that only leases samples
const TIME_TO_READ = 10_000;
const DOUBLE_CLICK = 500;
const ASK_EVERY = 5_000;
const RENEW_EVERY = 120_000;

const find = (selector) => document.querySelector(selector);
const [page, editor] = [find("#review"), find("span-editor")];
const start = JSON.parse(find("#review-state").textContent);
const outbox = new Outbox({ ...find("#unsent").dataset, url: page.dataset.act, extras, onAnswer, onChange: render });

let leased = []; // the first is on the screen
let recent = start.recent;
let waiting = 0;
let [shown, shownAt, leasedAt, activeAt, refusedAt, takenAt, clickedAt] = [null, 0, 0, 0, 0, -Infinity, -Infinity];

const newToken = () => crypto.getRandomValues(new Uint32Array(3)).join("_");
const isInTransit = (id) => outbox.actions.some((action) => action.sample === id);

function decide(action, comment) {
  // A key that was meant for a sample that has just been taken away must not land on the next.
  const card = performance.now() - takenAt > 1000 && leased.shift();
  if (!card) return;
  const { spans } = editor;
  const made = { action, sample: card.id, token: newToken(), text: card.text, spans };
  const isEdit = action === "approve" && card.options.length && JSON.stringify(spans) !== JSON.stringify(card.spans);
  recent = [{ ...made, action: isEdit ? "edit" : action, card }, ...recent.slice(0, RECENT_KEPT)];
  if (action !== "skip") waiting = waiting < COUNT_LIMIT ? Math.max(0, waiting - 1) : waiting;
  find("#taken").hidden = true;
  find("#refusal").hidden ||= performance.now() - refusedAt > TIME_TO_READ;
  outbox.add({ ...made, seen: card.seen, comment, seconds: (performance.now() - shownAt) / 1000 });
  render();
}

// A change to the dictionary is not taken back from here, and nothing behind it is either.
function undoable() {
  const [last] = recent;
  return last?.action === "fix" ? null : last;
}

function undo() {
  const last = undoable();
  if (!last) return;
  recent = recent.filter((item) => item !== last);
  if (last.isRefused) return render(); // there is nothing to take back, and the one before is not meant
  if (last.card) bringBack({ ...last.card, draft: last.spans });
  if (last.action !== "skip" && waiting < COUNT_LIMIT) waiting += 1;
  outbox.add({ action: last.action === "skip" ? "unskip" : "undo", sample: last.sample, token: last.token });
  render();
}

function bringBack(card) {
  if (shown) shown.draft = editor.spans;
  leased = [{ ...card, isPinned: true }, ...leased.filter(({ id }) => id !== card.id)];
}

function askForMore() {
  if (!outbox.sendable.length) outbox.add({ action: LEASE, sample: 0, token: newToken() }, { keep: false });
}

// The last action in the outbox also asks for more samples, and renews the current leases.
function extras({ action }) {
  const isLow = leased.length <= REFILL_AT;
  if (outbox.sendable.length > 1 || !(isLow || action === LEASE)) return {};
  return { have: leased.map(({ id }) => id), want: isLow ? LEASE_SIZE - leased.length : 0 };
}

function onAnswer(action, answer) {
  if (answer.refusal) {
    Object.assign(find("#refusal"), { textContent: answer.refusal, hidden: false });
    refusedAt = performance.now();
    for (const item of recent) item.isRefused ||= item.token === action.token;
    leased = leased.filter(({ id }) => id !== action.sample);
  }
  if (answer.restored && !leased.some(({ id }) => id === action.sample) && !isInTransit(action.sample)) bringBack(answer.restored);
  showProgress(answer);
  if (answer.cards) receive(answer);
  else if (!leased.length) askForMore();
}

function showProgress({ splits = {} }) {
  for (const [split, count] of Object.entries(splits)) find(`#in-${split}`)?.replaceChildren(count);
  find("#connection").hidden = true;
}

function receive({ cards, lost, waiting: count }) {
  // The project has a type that this page lacks. The outbox outlives the reload.
  if (cards.some((card) => [card.spans, ...card.options].flat().some((span) => !types.has(span[2])))) return location.reload();
  const isLost = (card) => lost.includes(card.id) && !card.isPinned && !(card === shown && find("dialog[open]"));
  if (leased.length && isLost(leased[0])) [find("#taken").hidden, takenAt] = [false, performance.now()];
  const isNew = (card) => !isInTransit(card.id) && !leased.some(({ id }) => id === card.id);
  leased = [...leased.filter((card) => !isLost(card)), ...cards.filter(isNew)];
  waiting = count < COUNT_LIMIT ? Math.max(0, count - outbox.actions.length) : count;
  leasedAt = performance.now();
}

function render() {
  const [card = null] = leased;
  const isSettled = !outbox.actions.some(({ action }) => action !== LEASE);
  if (card !== shown && card) {
    document.querySelectorAll("#flag, #fix, #history, #type-finder").forEach((dialog) => dialog.close(""));
    find("#why").innerHTML = card.why; // drawn and escaped by the server
    editor.hidden = false;
    editor.load(card, card.draft);
    shownAt = performance.now();
  }
  shown = card;
  editor.hidden = !card;
  // Between the last leased sample and the server's answer there is nothing to say yet.
  const reason = card ? null : outbox.trouble ? "unreachable" : !isSettled ? null : waiting ? "held" : "done";
  find("#empty").hidden = !reason;
  for (const part of find("#empty").children) part.hidden = part.dataset.when !== reason;
  if (reason === "done" && page.dataset.finish) location.replace(page.dataset.finish);
  find("#waiting")?.replaceChildren(waiting.toLocaleString("en") + (waiting < COUNT_LIMIT ? "" : "+"));
  renderRecent();
}

function renderRecent() {
  const unsaved = outbox.actions.filter(({ action, isStuck }) => action !== LEASE && (isStuck || outbox.trouble));
  find("#unsaved").hidden = !unsaved.length || ["signed-out", "removed"].includes(outbox.trouble);
  find("#unsaved span").textContent = unsaved.length;
  for (const trouble of ["signed-out", "removed"]) find(`#${trouble}`).hidden = outbox.trouble !== trouble;
  find("[data-action=undo] .subject").textContent = undoable()?.text ?? "";
  find("[data-action=undo]").disabled = !undoable();
  const rows = recent.slice(0, RECENT_SHOWN).map((item) => {
    const status = item.isRefused ? "refused" : unsaved.some(({ token }) => token === item.token) ? "unsaved" : item.action;
    const [row, link] = [element("li", "row"), element("a", "grow")];
    link.href = `${page.dataset.url}${item.sample}/`;
    link.append((item.drawn ??= marked(item.text, item.spans)));
    row.append(link, find("#badges").content.querySelector(`.${status}`).cloneNode(true));
    return row;
  });
  find(".recent").replaceChildren(...rows);
}

async function openWith(dialog, path, target) {
  const card = shown;
  await htmx.ajax("GET", `${page.dataset.url}${card.id}/${path}/`, target);
  if (card === shown) find(dialog).showModal();
}

const ACTIONS = {
  approve: () => decide("approve"),
  reject: () => decide("reject"),
  skip: () => decide("skip"),
  undo,
  fix: () => openWith("#fix", "entries", "#entries"),
  history: () => openWith("#history", "history", "#events"),
  ask: ({ comment = "" }) => {
    find("#flag input").value = comment;
    find("#flag").showModal();
  },
};

page.addEventListener("click", (event) => {
  const button = event.target.closest("[data-action]");
  // The second click of a double click would decide on a sample that nobody has read. A key's click has no `detail`.
  if (button && !(event.detail && event.timeStamp - clickedAt < DOUBLE_CLICK)) {
    if (event.detail) clickedAt = event.timeStamp;
    ACTIONS[button.dataset.action](button.dataset);
  }
  if (event.target.id === "refusal") event.target.hidden = true;
});

find("#flag form").addEventListener("submit", ({ submitter }) => submitter.value && decide("flag", find("#flag input").value));

// In a list, Enter does not submit by itself.
find("#fix").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !event.target.matches("select")) return;
  event.preventDefault();
  event.target.form.requestSubmit();
});

document.addEventListener("entry-fixed", ({ detail }) => {
  find("#fix").close();
  recent.unshift({ action: "fix", sample: shown.id, text: shown.text, spans: [] });
  if (detail.isSettled) leased.shift();
  else leased[0] = { ...leased[0], why: find("#entries template").innerHTML, draft: editor.spans };
  askForMore();
  render();
});

for (const type of ["keydown", "pointermove"]) addEventListener(type, () => (activeAt = performance.now()));

// Another window may have decided on what this one holds.
document.addEventListener("visibilitychange", () => document.hidden || askForMore());

// Leases are renewed only for someone who is there.
setInterval(() => {
  const isDue = activeAt > leasedAt && performance.now() - leasedAt > RENEW_EVERY;
  if (!document.hidden && (isDue || !leased.length)) askForMore();
}, ASK_EVERY);

// What is left undecided goes to colleagues at once.
addEventListener("pagehide", () => {
  const have = leased.map(({ id }) => id);
  navigator.sendBeacon(outbox.url, outbox.body({ action: "release", sample: 0, token: newToken() }, { have, leased_at: outbox.answeredAt ?? start.now }));
});

addEventListener("beforeunload", (event) => outbox.trouble === "unreachable" && !find("#unsaved").hidden && event.preventDefault());

// What an earlier visit left unsent, and the server may or may not have.
for (const action of outbox.actions) {
  recent = recent.filter(({ token }) => token !== action.token);
  if (action.text) recent.unshift(action);
}
receive(start);
showProgress(start);
render();
outbox.send();
