// A text's spans and a selection, both as ranges of tokens with the last one included. No DOM here.
export class Labelling {
  // Tokens are [start, end] and spans [start, end, type], in code points, as the server counts them.
  constructor(tokens, spans) {
    this.tokens = tokens;
    const firstAt = new Map(tokens.map(([start], index) => [start, index]));
    const lastAt = new Map(tokens.map(([, end], index) => [end, index]));
    this.spans = spans.map(([start, end, type]) => ({ first: firstAt.get(start), last: lastAt.get(end), type }));
    this.selectAt(this.spans[0]?.first ?? 0);
  }

  get offsets() {
    return this.spans.map((span) => [...this.offsetsOf(span), span.type]);
  }

  offsetsOf({ first, last }) {
    return [this.tokens[first][0], this.tokens[last][1]];
  }

  get selectedSpan() {
    return this.spans.find(({ first, last }) => first === this.selection.first && last === this.selection.last);
  }

  get touchedSpans() {
    return this.spans.filter(({ first, last }) => first <= this.selection.last && this.selection.first <= last);
  }

  select(from, to) {
    this.selection = { first: Math.min(from, to), last: Math.max(from, to) };
  }

  selectOffsets([start, end]) {
    this.select(this.tokens.findIndex((token) => token[1] > start), this.tokens.findLastIndex((token) => token[0] < end));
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

  moveEdge(edge, to) {
    const moved = { ...this.selection, [edge]: to };
    if (moved.first < 0 || moved.first > moved.last || moved.last >= this.tokens.length) return;
    const span = this.selectedSpan;
    if (span) this.clear();
    this.selection = moved;
    if (span) this.label(span.type);
  }

  label(type) {
    this.clear();
    this.spans = [...this.spans, { ...this.selection, type }].sort((a, b) => a.first - b.first);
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

  // A selected part becomes a span of its own. A whole span gives up its first token, whose end can then be moved.
  split() {
    const [span] = this.touchedSpans;
    if (!span) return;
    const last = span === this.selectedSpan ? span.first : Math.min(span.last, this.selection.last);
    this.select(Math.max(span.first, this.selection.first), last);
    this.label(span.type);
  }

  // All the spans that the selection touches or, if that is one, it and its neighbour.
  merge() {
    const touched = this.touchedSpans;
    if (!touched.length) return;
    const at = this.spans.indexOf(touched[0]);
    const other = touched.length > 1 ? touched.at(-1) : (this.spans[at + 1] ?? this.spans[at - 1] ?? touched[0]);
    this.select(Math.min(touched[0].first, other.first), Math.max(touched[0].last, other.last));
    this.label(touched[0].type);
  }
}

// The tokens, cut wherever one of the offsets falls inside one.
export function cut(tokens, offsets) {
  const edges = new Set(offsets);
  return tokens.flatMap(([start, end]) => {
    const pieces = [];
    for (let from = start, at = start + 1; at <= end; at++) {
      if (at === end || edges.has(at)) pieces.push([from, (from = at)]);
    }
    return pieces;
  });
}

// Where the characters that a reader sees end, so that no boundary parts a letter from its accent.
export function characterEdges(text) {
  let at = 0;
  return Array.from(new Intl.Segmenter().segment(text), ({ segment }) => (at += [...segment].length));
}
