// The candidates' keys. A decision shows at once, and is taken back if the server does not store it.
import { element } from "./drawing.js";
import { post } from "./forms.js";
import { keyName } from "./keys.js";
import { offerTypes } from "./type-finder.js";

const find = (selector) => document.querySelector(selector);
const table = find("#candidates");
const rows = [...table.tBodies[0].rows];
const open = () => rows.filter((row) => !row.dataset.decided);
const wholePage = find("[data-action=select-page]");
let current = rows[0];
let sending = Promise.resolve();
let unanswered = 0;

function select(row, isPage = false) {
  current = row ?? current;
  wholePage.ariaPressed = isPage;
  for (const one of rows) one.classList.toggle("selected", !one.dataset.decided && (isPage || one === current));
  current.scrollIntoView({ block: "nearest" });
}

// Undo names the rows that it takes back. After a refusal there are none, or it would take back an earlier decision.
function offerUndo(chosen) {
  for (const field of find("#undo").querySelectorAll("[name=ids]")) field.remove();
  const fields = chosen.map(({ dataset }) => Object.assign(element("input"), { type: "hidden", name: "ids", value: dataset.id }));
  find("#undo").append(...fields);
  find("#undo .subject").textContent = (chosen[0]?.querySelector(".text").textContent ?? "") + (chosen[1] ? ` +${chosen.length - 1}` : "");
  find("#undo button").disabled = !chosen.length;
}

function recount(action, moved) {
  for (const [state, change] of [["pending", -moved], [`${action}ed`, moved]]) {
    const count = find(`#count-${state}`);
    count.textContent = (Number(count.textContent.replace(/\D/g, "")) + change).toLocaleString("en");
  }
}

function decide(action, chosen, type) {
  if (!chosen.length) return;
  const body = new URLSearchParams({ action, type: type?.type ?? "" });
  const chips = chosen.map((row) => row.querySelector(".chip"));
  for (const row of chosen) {
    row.dataset.decided = action;
    body.append("ids", row.dataset.id);
    if (type) row.querySelector("[data-chip]").replaceChildren(element("span", `chip ${type.colour}`, type.name));
  }
  select(open().find((row) => row.rowIndex >= current.rowIndex) ?? open()[0]);
  recount(action, chosen.length);
  offerUndo(chosen);
  unanswered += 1;
  sending = sending.then(async () => {
    const { refusal } = await post(table.dataset.decide, body);
    unanswered -= 1;
    if (refusal) {
      Object.assign(find("#refusal"), { textContent: refusal, hidden: false });
      chosen.forEach((row, at) => {
        delete row.dataset.decided;
        row.querySelector("[data-chip]").replaceChildren(chips[at]);
      });
      recount(action, -chosen.length);
      select(chosen[0]);
      if (!unanswered) offerUndo([]);
    } else if (!unanswered && !open().length) location.reload();
  });
}

document.addEventListener("click", ({ target }) => {
  const [button, row] = [target.closest("[data-action], [data-type]"), target.closest("[data-id]")];
  const selected = rows.filter((one) => one.classList.contains("selected"));
  if (target.matches("[rel=next]")) {
    // Decided rows have left the list, so the next page begins sooner.
    const address = new URL(target.href);
    address.searchParams.set("skip", address.searchParams.get("skip") - rows.length + open().length);
    target.href = address;
  }
  if (row && !row.dataset.decided) select(row);
  if (button === wholePage) select(null, wholePage.ariaPressed !== "true");
  else if (button?.dataset.type) decide("accept", selected, button.dataset);
  else if (button) decide(button.dataset.action, row ? [row] : "page" in button.dataset ? open() : selected);
});

document.addEventListener("keydown", (event) => {
  const step = { ArrowUp: -1, ArrowDown: 1 }[keyName(event)];
  if (!step) return;
  event.preventDefault();
  select(open()[open().indexOf(current) + step]);
});

// The decision must have arrived before it is undone.
find("#undo").addEventListener("submit", (event) => {
  if (!unanswered) return;
  event.preventDefault();
  sending.then(() => find("#undo button").click());
});

addEventListener("beforeunload", (event) => unanswered && event.preventDefault());
offerTypes(find("#type-finder"));
select(current);
