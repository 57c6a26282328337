// The Samples page's keys, and its count of ticked samples.
import { keyName } from "./keys.js";

const boxes = () => [...document.querySelectorAll("#page [type=checkbox]")];

function count() {
  document.getElementById("ticked")?.replaceChildren(boxes().filter((box) => box.checked).length);
}

// The nearest box in the next row up or down.
function across(box, direction) {
  const place = (some) => some.closest(".tile").getBoundingClientRect();
  const here = place(box);
  const distance = (other) => 1000 * Math.abs(place(other).top - here.top) + Math.abs(place(other).left - here.left);
  return boxes()
    .filter((other) => (place(other).top - here.top) * direction > 0)
    .sort((a, b) => distance(a) - distance(b))[0];
}

document.addEventListener("keydown", (event) => {
  const all = boxes();
  const at = all.indexOf(document.activeElement);
  const moves = {
    ArrowLeft: () => all[at - 1]?.focus(),
    ArrowRight: () => all[at + 1]?.focus(),
    ArrowUp: () => across(all[at], -1)?.focus(),
    ArrowDown: () => across(all[at], 1)?.focus(),
    x: () => all[at].click(),
    Enter: () => all[at].closest(".tile").querySelector("a").click(),
  };
  const name = keyName(event);
  if (!all.length || !Object.hasOwn(moves, name)) return;
  event.preventDefault();
  if (at < 0) all[0].focus();
  else moves[name]();
});

// A pattern means something else for another origin.
document.querySelector("[name=origin]").addEventListener("input", () => {
  document.querySelectorAll("[form=filters]").forEach((field) => field.remove());
});

for (const type of ["change", "htmx:afterSwap"]) document.addEventListener(type, count);
addEventListener("pageshow", count);
count();
