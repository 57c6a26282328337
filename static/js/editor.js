// <span-editor>: draws a Labelling, changes it by mouse and key, and keeps its "spans" field in step.
import { element, markOf, nameOf, types } from "./drawing.js";
import { keyName } from "./keys.js";
import { characterEdges, cut, Labelling } from "./labelling.js";
import { offerTypes } from "./type-finder.js";

// A text takes the largest that fits, so the buttons below stay put from one sample to the next.
const SIZES = ["large", "medium", "small", "long"];
const nudge = (edge, by) => ({ labelling }) => labelling.moveEdge(edge, labelling.selection[edge] + by);
// By a button's data-move, or by a key that has no button.
const MOVES = {
  ArrowLeft: ({ labelling }) => labelling.step(-1),
  ArrowRight: ({ labelling }) => labelling.step(1),
  ArrowUp: (editor) => editor.cycleOptions(-1),
  ArrowDown: (editor) => editor.cycleOptions(1),
  "start-left": nudge("first", -1),
  "start-right": nudge("first", 1),
  "end-left": nudge("last", -1),
  "end-right": nudge("last", 1),
  clear: ({ labelling }) => labelling.clear(),
  merge: ({ labelling }) => labelling.merge(),
  characters: (editor) => editor.workByCharacter(!editor.isByCharacter),
  split: (editor) => {
    const span = editor.labelling.selectedSpan;
    if (span && span.first === span.last) editor.workByCharacter(true);
    editor.labelling.split();
  },
};

class SpanEditor extends HTMLElement {
  connectedCallback() {
    this.canvas = this.querySelector(".canvas");
    document.addEventListener("keydown", (event) => this.onKey(event));
    this.addEventListener("click", (event) => this.onClick(event));
    this.canvas.addEventListener("pointerdown", (event) => this.onPress(event));
    this.canvas.addEventListener("pointermove", (event) => this.onDrag(event));
    offerTypes(this.querySelector("#type-finder"));
    const state = this.querySelector(":scope > script");
    if (state) this.load(JSON.parse(state.textContent));
  }

  load(state, spans = state.spans) {
    this.state = state;
    this.characters = [...state.text];
    this.isByCharacter = false;
    this.drag = null;
    this.take(spans);
    this.draw();
    for (const size of SIZES) {
      this.canvas.dataset.size = size;
      if (this.canvas.scrollHeight <= this.canvas.clientHeight) break;
    }
    this.canvas.scrollTop = 0;
  }

  get spans() {
    return this.labelling.offsets;
  }

  take(spans) {
    const edges = spans.flatMap(([start, end]) => [start, end]);
    const tokens = cut(this.state.tokens, this.isByCharacter ? edges.concat(characterEdges(this.state.text)) : edges);
    this.labelling = new Labelling(tokens, spans);
  }

  takeOption(index) {
    const { options } = this.state;
    if (options.length) this.take(options.at(index % options.length));
  }

  // The person's own edit joins the round, so that going through the options loses nothing.
  cycleOptions(step) {
    const { options } = this.state;
    if (options.length < 2) return;
    if (this.optionShown < 0) this.state = { ...this.state, options: [...options, this.spans] };
    this.takeOption(this.optionShown + step);
  }

  get optionShown() {
    const shown = JSON.stringify(this.spans);
    return this.state.options.findIndex((spans) => JSON.stringify(spans) === shown);
  }

  workByCharacter(isOn) {
    const selected = this.labelling.offsetsOf(this.labelling.selection);
    this.isByCharacter = isOn;
    this.take(this.spans);
    this.labelling.selectOffsets(selected);
  }

  onKey(event) {
    const name = keyName(event);
    if (this.hidden || !name?.startsWith("Arrow")) return;
    event.preventDefault();
    MOVES[name](this);
    this.draw();
  }

  onClick(event) {
    const button = event.target.closest("button");
    const { type, move } = button?.dataset ?? {};
    const option = [...this.querySelectorAll("[data-option]")].indexOf(button);
    if (type) this.labelling.label(Number(type));
    else if (option >= 0) this.takeOption(option);
    else if (move) MOVES[move](this);
    else return;
    this.draw();
  }

  onPress(event) {
    const { labelling } = this;
    const { edge } = event.target.dataset;
    const anchor = this.tokenAt(event);
    // A finger's events would stay with the element that it first touched, which the next drawing removes.
    event.target.releasePointerCapture(event.pointerId);
    this.drag = event.button === 0 && (edge || anchor !== null) ? { edge, anchor, at: anchor } : null;
    if (!this.drag) return;
    if (edge) Object.assign(this.drag, { spans: labelling.spans, selection: labelling.selection });
    else if (event.shiftKey) labelling.select(labelling.selection.first, anchor);
    else if (event.altKey) labelling.select(anchor, anchor);
    else labelling.selectAt(anchor);
    this.draw();
  }

  onDrag(event) {
    if (!event.buttons) this.drag = null;
    const { drag, labelling } = this;
    const index = this.tokenAt(event);
    if (!drag || index === null || index === drag.at) return;
    drag.at = index;
    if (drag.edge) {
      // From how it began, so that a neighbour that was run over comes back.
      Object.assign(labelling, { spans: drag.spans, selection: drag.selection });
      labelling.moveEdge(drag.edge, index);
    } else labelling.select(drag.anchor, index);
    this.draw();
  }

  tokenAt(event) {
    const index = event.target.closest("[data-token]")?.dataset.token;
    return index === undefined ? null : Number(index);
  }

  draw() {
    const { selection, selectedSpan } = this.labelling;
    this.canvas.replaceChildren(this.drawnText());
    this.canvas.classList.toggle("by-character", this.isByCharacter);
    if (this.canvas.dataset.size === "long" && !this.drag) this.canvas.querySelector(".selected").scrollIntoView({ block: "nearest" });
    this.querySelector("[name=spans]").value = JSON.stringify(this.spans);
    this.querySelector("[data-move=characters]").ariaPressed = this.isByCharacter;
    const spoken = this.querySelector("[data-spoken]");
    const name = selectedSpan ? types.get(selectedSpan.type).name : spoken.dataset.spoken;
    spoken.textContent = `${this.slice(...this.labelling.offsetsOf(selection))}: ${name}`;
    const shown = this.optionShown;
    this.querySelectorAll("[data-option]").forEach((button, index) => (button.ariaPressed = index === shown));
  }

  slice(start, end) {
    return this.characters.slice(start, end).join("");
  }

  drawnText() {
    const { tokens, spans, selection, selectedSpan } = this.labelling;
    const starting = new Map(spans.map((span) => [span.first, span]));
    const line = element("span", "text");
    let [parent, open] = [line, null];
    tokens.forEach(([start, end], index) => {
      parent.append(this.slice(tokens[index - 1]?.[1] ?? 0, start));
      if (starting.has(index)) [parent, open] = [line.appendChild(markOf(starting.get(index).type)), starting.get(index)];
      const token = parent.appendChild(element("span", "token", this.slice(start, end)));
      token.dataset.token = index;
      token.classList.toggle("selected", !selectedSpan && selection.first <= index && index <= selection.last);
      if (open?.last !== index) return;
      parent.appendChild(nameOf(open.type)).dataset.token = index;
      if (open === selectedSpan) {
        parent.classList.add("selected");
        parent.prepend(handle("first"));
        parent.append(handle("last"));
      }
      [parent, open] = [line, null];
    });
    return line;
  }
}

function handle(edge) {
  const grip = element("span", "handle");
  grip.dataset.edge = edge;
  return grip;
}

customElements.define("span-editor", SpanEditor);
