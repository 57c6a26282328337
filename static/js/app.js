// What every page has: keys that press their buttons, confirmations, and word of a lost connection.
import { keyName } from "./keys.js";

document.addEventListener("keydown", (event) => {
  const name = keyName(event);
  const button = name && [...document.querySelectorAll("[data-key]")].find((b) => b.dataset.key.split(" ").includes(name));
  if (!button) return;
  event.preventDefault();
  // A key that is held down must not approve samples that nobody has seen.
  if (!event.repeat) button.click();
});

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("click", (event) => {
  if (event.target.matches("input[readonly]")) event.target.select();
});

document.addEventListener("htmx:afterRequest", ({ detail }) => {
  document.getElementById("connection").hidden = detail.successful === true;
});

// A live page is not redrawn under someone who is choosing from a list or selecting text.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const inUse = document.activeElement.matches("select") || !getSelection().isCollapsed;
  if (detail.target.id === "live" && inUse) detail.shouldSwap = false;
});
