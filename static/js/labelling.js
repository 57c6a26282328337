// A text's spans and a selection, both as ranges of tokens with the last one included. No DOM here.
export class Labelling {
  constructor(tokens) {
    this.tokens = tokens;
    this.firstAt = new Map(tokens.map(([start], index) => [start, index]));
    this.lastAt = new Map(tokens.map(([, end], index) => [end, index]));
    this.spans = [];
    this.selection = { first: 0, last: 0 };
  }

  // Offsets are code points, as the server counts them.
  set offsets(spans) {
    this.spans = spans.map(({ start, end, label }) => ({ first: this.firstAt.get(start), last: this.lastAt.get(end), label }));
    this.selectAt(this.spans[0]?.first ?? 0);
  }

  get offsets() {
    return this.spans.map(({ first, last, label }) => ({ start: this.tokens[first][0], end: this.tokens[last][1], label }));
  }

  get selectedSpan() {
    return this.spans.find(({ first, last }) => first === this.selection.first && last === this.selection.last);
  }

  select(from, to) {
    this.selection = { first: Math.min(from, to), last: Math.max(from, to) };
  }

  // The span at this token, or else the token.
  selectAt(index) {
    if (index < 0 || index >= this.tokens.length) return;
    const span = this.spans.find(({ first, last }) => first <= index && index <= last);
    this.select(span?.first ?? index, span?.last ?? index);
  }

  step(direction) {
    this.selectAt(direction < 0 ? this.selection.first - 1 : this.selection.last + 1);
  }

  moveEdge(edge, by) {
    const moved = { ...this.selection, [edge]: this.selection[edge] + by };
    if (moved.first < 0 || moved.first > moved.last || moved.last >= this.tokens.length) return;
    const span = this.selectedSpan;
    if (span) this.clear();
    this.selection = moved;
    if (span) this.label(span.label);
  }

  label(label) {
    this.clear();
    this.spans = [...this.spans, { ...this.selection, label }].sort((a, b) => a.first - b.first);
  }

  // Spans that reach beyond the selection keep what lies outside it.
  clear() {
    const { first, last } = this.selection;
    this.spans = this.spans
      .flatMap((span) => [
        { ...span, last: Math.min(span.last, first - 1) },
        { ...span, first: Math.max(span.first, last + 1) },
      ])
      .filter((span) => span.first <= span.last);
  }
}
