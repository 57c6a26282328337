// <span-editor>: draws a Labelling, changes it by mouse and key, and keeps the form's "spans" field in step.
import { keyName } from "./keys.js";
import { Labelling } from "./labelling.js";

const LONG_TEXT = 120;
const MOVES = {
  ArrowLeft: (labelling) => labelling.step(-1),
  ArrowRight: (labelling) => labelling.step(1),
  "Shift+ArrowLeft": (labelling) => labelling.moveEdge("last", -1),
  "Shift+ArrowRight": (labelling) => labelling.moveEdge("last", 1),
  "[": (labelling) => labelling.moveEdge("first", -1),
  "]": (labelling) => labelling.moveEdge("first", 1),
};

function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

class SpanEditor extends HTMLElement {
  connectedCallback() {
    const { text, tokens, readings } = JSON.parse(this.dataset.state);
    this.characters = [...text]; // by code point, where a string's own indices count UTF-16 units
    this.options = readings.slice(1);
    this.labelling = new Labelling(tokens);
    this.labelling.offsets = readings[0];
    this.canvas = this.querySelector(".canvas");
    this.canvas.classList.toggle("long", this.characters.length > LONG_TEXT);
    this.colours = new Map([...this.querySelectorAll("[data-label]")].map(({ dataset }) => [dataset.label, dataset.colour]));

    this.listeners = new AbortController();
    const on = (target, type, handler) => target.addEventListener(type, handler.bind(this), { signal: this.listeners.signal });
    on(document, "keydown", this.onKey);
    on(this, "click", this.onClick);
    on(this.canvas, "pointerdown", this.onPress);
    on(this.canvas, "pointermove", this.onDrag);
    this.draw();
  }

  disconnectedCallback() {
    this.listeners.abort();
  }

  onKey(event) {
    const name = keyName(event);
    if (name === "ArrowDown" || name === "ArrowUp") {
      if (this.options.length < 2) return;
      const next = this.optionShown + (name === "ArrowDown" ? 1 : -1);
      this.labelling.offsets = this.options.at(next % this.options.length);
    } else if (Object.hasOwn(MOVES, name)) MOVES[name](this.labelling);
    else return;
    event.preventDefault();
    this.draw();
  }

  onClick(event) {
    const button = event.target.closest("button[type=button]");
    if (!button) return;
    if ("label" in button.dataset) this.labelling.label(button.dataset.label);
    else if ("option" in button.dataset) this.labelling.offsets = this.options[button.dataset.option];
    else this.labelling.clear();
    if (event.detail) button.blur(); // after a mouse click, Enter should approve and not click again
    this.draw();
  }

  onPress(event) {
    this.anchor = this.tokenAt(event);
    if (this.anchor === null) return;
    this.dragged = false;
    this.labelling.selectAt(this.anchor);
    if (event.shiftKey || event.altKey) this.labelling.select(this.anchor, this.anchor);
    this.draw();
  }

  onDrag(event) {
    const index = this.tokenAt(event);
    if (!event.buttons) this.anchor = null;
    if (this.anchor == null || index === null || (index === this.anchor && !this.dragged)) return;
    this.dragged = true;
    this.labelling.select(this.anchor, index);
    this.draw();
  }

  tokenAt(event) {
    const index = event.target.closest("[data-token]")?.dataset.token;
    return index === undefined ? null : Number(index);
  }

  get optionShown() {
    const shown = JSON.stringify(this.labelling.offsets);
    return this.options.findIndex((spans) => JSON.stringify(spans) === shown);
  }

  draw() {
    const { tokens, spans, selection, selectedSpan } = this.labelling;
    const slice = (start, end) => this.characters.slice(start, end).join("");
    const starting = new Map(spans.map((span) => [span.first, span]));
    const line = element("span", "text");
    let parent = line;
    let open = null;
    tokens.forEach(([start, end], index) => {
      parent.append(slice(tokens[index - 1]?.[1] ?? 0, start));
      if (starting.has(index)) {
        open = starting.get(index);
        parent = line.appendChild(element("mark", `span ${this.colours.get(open.label)}`));
        parent.classList.toggle("selected", open === selectedSpan);
      }
      const token = parent.appendChild(element("span", "token", slice(start, end)));
      token.dataset.token = index;
      token.classList.toggle("selected", !selectedSpan && selection.first <= index && index <= selection.last);
      if (open?.last === index) {
        parent.appendChild(element("span", "span-type", open.label)).dataset.token = index;
        [parent, open] = [line, null];
      }
    });
    this.canvas.replaceChildren(line);
    this.querySelector("[name=spans]").value = JSON.stringify(this.labelling.offsets);
    const selected = slice(tokens[selection.first][0], tokens[selection.last][1]);
    this.querySelector("[data-spoken]").textContent = `${selected}: ${selectedSpan?.label ?? "no type"}`;
    const shown = this.optionShown;
    this.querySelectorAll("[data-option]").forEach((button, index) => (button.ariaPressed = index === shown));
  }
}

customElements.define("span-editor", SpanEditor);
