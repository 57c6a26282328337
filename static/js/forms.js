// Forms are sent in the background, so that a refusal leaves the page, and all that was typed, as it was.
import { notify } from "./notices.js";

const PLACES = "weaksup-places";
const TIME_TO_READ = 600;
const here = () => location.pathname + location.search;
const places = () => JSON.parse(sessionStorage.getItem(PLACES)) ?? {};
const postForms = () => [...document.querySelectorAll("main form[method=post]")];
const idOf = (form) => form.getAttribute("action") ?? "";
const isTyped = (field) => field.matches("input:not([type]), textarea") && field.value !== field.defaultValue;
let sent = null;
// The address that a form has just led to, if any.
const returning = sessionStorage.getItem("weaksup-returning");
sessionStorage.removeItem("weaksup-returning");

document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  // The second half of a double click would repeat the action, or decide on a page that nobody has read.
  const isTooSoon = returning && "readFirst" in form.dataset && performance.now() < TIME_TO_READ;
  const question = submitter?.dataset.confirm;
  if (sent || isTooSoon || (question && !confirm(question))) return event.preventDefault();
  sent = form;
  form.ariaBusy = true;
  if (!form.closest(".shell")) return; // the sign-in pages draw their own errors
  event.preventDefault();
  const { next, refusal, field } = await post(submitter?.getAttribute("formaction") ?? idOf(form), new FormData(form, submitter));
  if (next) {
    sessionStorage.setItem("weaksup-returning", next);
    return location.assign(next);
  }
  sent = form.ariaBusy = null;
  notify(refusal, [...form.elements].findLast(({ name, type }) => name === field && type !== "hidden"));
});

// From the cookie each time, since signing in again changes it.
export const csrfToken = () => document.cookie.match(/\bweaksup_csrf=(\w+)/)?.[1];

// Returns the server's {next} or {refusal, field}.
export async function post(url, body) {
  body.set("csrfmiddlewaretoken", csrfToken());
  try {
    const response = await fetch(url, { method: "POST", body, headers: { "Weaksup-Form": "1" } });
    return await response.json();
  } catch {
    return { refusal: document.body.dataset.notSaved };
  }
}

// On the way out, note the scroll and what was typed into the other forms. A save that leads back here restores both.
addEventListener("pagehide", () => {
  const unsent = sent ? postForms().filter((form) => form !== sent && [...form.elements].some(isTyped)) : [];
  const fields = unsent.flatMap((form) => [...form.elements]).filter((field) => isTyped(field) || field.name === "seen");
  const typed = fields.map(({ form, name, value }) => [idOf(form), name, value]);
  const recent = Object.entries(places()).filter(([url]) => url !== here()).slice(-10);
  sessionStorage.setItem(PLACES, JSON.stringify({ ...Object.fromEntries(recent), [here()]: { top: scrollY, typed } }));
});

if (returning && new URL(returning, location).href === location.href && places()[here()]) {
  const { top, typed } = places()[here()];
  for (const [id, name, value] of typed) {
    const field = postForms().find((form) => idOf(form) === id)?.elements[name];
    if (field) field.value = value;
  }
  if (!document.querySelector("[data-read-first], #messages input")) scrollTo({ top });
}

// A page that comes back from the browser's memory may show work as not yet done.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
