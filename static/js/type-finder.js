// The dialog that finds a type by part of its name. Its buttons are copies of the palette's, and act as they do.
import { isComposing } from "./keys.js";

const fold = (text) => text.normalize("NFKC").toLowerCase().trim();

export function offerTypes(dialog) {
  const [field, found] = [dialog.querySelector("input"), dialog.querySelector("[data-found]")];
  const buttons = [...document.querySelectorAll(".palette [data-type]")];
  const list = () => {
    const sought = fold(field.value);
    const place = ({ dataset }) => fold(dataset.name).indexOf(sought);
    const matching = buttons.filter((button) => place(button) >= 0);
    if (sought) matching.sort((a, b) => place(a) - place(b) || a.dataset.name.length - b.dataset.name.length);
    found.replaceChildren(...matching.map((button) => button.cloneNode(true)));
  };
  field.addEventListener("input", list);
  field.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || isComposing(event)) return;
    event.preventDefault();
    event.stopPropagation(); // with the dialog closed, this Enter would approve the sample
    found.firstChild?.click();
  });
  found.addEventListener("click", () => dialog.close());
  document.querySelector(`[data-opens=${dialog.id}]`).addEventListener("click", () => {
    field.value = "";
    list();
  });
}
