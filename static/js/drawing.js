// Spans as elements. Users' text only ever goes in as text.
export const types = new Map(
  Array.from(document.querySelectorAll(".palette [data-type]"), ({ dataset }) => [Number(dataset.type), dataset]),
);

export function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

export function markOf(type) {
  return element("mark", `span ${types.get(type).colour}`);
}

export function nameOf(type) {
  return element("span", "span-type", types.get(type).name);
}

export function marked(text, spans) {
  const characters = [...text]; // by code point, where a string's own indices count UTF-16 units
  const line = element("span", "text");
  let position = 0;
  for (const [start, end, type] of spans.filter((span) => types.has(span[2]))) {
    line.append(characters.slice(position, start).join(""));
    line.appendChild(markOf(type)).append(characters.slice(start, end).join(""), nameOf(type));
    position = end;
  }
  line.append(characters.slice(position).join(""));
  return line;
}
