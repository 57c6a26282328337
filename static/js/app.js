// What every page has: keys that press their buttons, dialogs, forms, and word of a lost connection or unsent work.
import "./forms.js";
import { isComposing, keyName } from "./keys.js";
import { notify } from "./notices.js";

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && isComposing(event) && event.target.matches("input")) event.preventDefault();
  const name = keyName(event);
  const button = name && [...document.querySelectorAll("[data-key]")].find((b) => b.dataset.key.split(" ").includes(name));
  if (!button || button.closest("[hidden]")) return;
  event.preventDefault();
  // A key that is held down must not approve samples that nobody has seen.
  if (!event.repeat || button.dataset.move?.includes("-")) button.click();
});

document.addEventListener("click", (event) => {
  if (event.target.matches("input[readonly]")) event.target.select();
  if (event.target.matches("#messages .notice") && getSelection().isCollapsed) event.target.remove();
  // A search changes the address without redrawing the Export menu.
  const download = event.target.closest("a[data-export]");
  if (download) download.search = location.search;
  const button = event.target.closest("button");
  // After a mouse click, Enter should do what the page says and not press that button again.
  if (event.detail && button?.matches("[data-key], [data-option]")) button.blur();
  if (button?.dataset.opens) document.getElementById(button.dataset.opens).showModal();
});

const connection = document.getElementById("connection");
for (const type of ["htmx:sendError", "htmx:responseError"]) {
  document.addEventListener(type, ({ detail }) => {
    if (detail.requestConfig.verb === "get") connection.hidden = false;
    else notify(document.body.dataset.notSaved);
  });
}
document.addEventListener("htmx:afterRequest", ({ detail }) => detail.successful && (connection.hidden = true));

// A live page is not redrawn under someone who is choosing from a list or selecting text.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const inUse = document.activeElement.matches("select") || !getSelection().isCollapsed;
  if (detail.target.id === "live" && detail.requestConfig.verb === "get" && inUse) detail.shouldSwap = false;
});

// Decisions that the Review page left unsent go on from any other page of the project.
const unsent = document.getElementById("unsent");
if (unsent && !document.getElementById("review") && Object.keys(localStorage).some((key) => key.startsWith(unsent.dataset.prefix))) {
  const { Outbox } = await import("./outbox.js");
  const outbox = new Outbox({
    ...unsent.dataset,
    onAnswer: (action, { refusal }) => refusal && notify(refusal),
    onChange: () => (unsent.hidden = !outbox.trouble),
  });
  outbox.send();
}
