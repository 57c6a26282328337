// What every page has: keys that press their buttons, dialogs, confirmations, and word of a lost connection.
import { isComposing, keyName } from "./keys.js";

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && isComposing(event) && event.target.matches("input")) event.preventDefault();
  const name = keyName(event);
  const button = name && [...document.querySelectorAll("[data-key]")].find((b) => b.dataset.key.split(" ").includes(name));
  if (!button || button.closest("[hidden]")) return;
  event.preventDefault();
  // A key that is held down must not approve samples that nobody has seen.
  if (!event.repeat || button.dataset.move?.includes("-")) button.click();
});

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("click", (event) => {
  if (event.target.matches("input[readonly]")) event.target.select();
  const button = event.target.closest("button");
  // After a mouse click, Enter should do what the page says and not press that button again.
  if (event.detail && button?.matches("[data-key], [data-option]")) button.blur();
  if (button?.dataset.opens) document.getElementById(button.dataset.opens).showModal();
});

document.addEventListener("htmx:afterRequest", ({ detail }) => {
  document.getElementById("connection").hidden = detail.successful === true;
});

// A live page is not redrawn under someone who is choosing from a list or selecting text.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const inUse = document.activeElement.matches("select") || !getSelection().isCollapsed;
  if (detail.target.id === "live" && detail.requestConfig.verb === "get" && inUse) detail.shouldSwap = false;
});
