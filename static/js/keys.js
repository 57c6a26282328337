// One name for a key press, such as "a", "Shift+ArrowLeft" or "Shift+3"; null when the page should not act on it.
export function keyName(event) {
  const { target } = event;
  if (event.ctrlKey || event.metaKey || event.isComposing) return null;
  if (event.altKey && !"[]".includes(event.key)) return null; // some layouts need Alt for brackets
  if (target.closest("input, select, textarea")) return null;
  if (["Enter", " "].includes(event.key) && target.closest("a, button, summary")) return null;
  if ("[]".includes(event.key)) return event.key;
  const digit = event.code.match(/^(?:Digit|Numpad)(\d)$/)?.[1];
  if (!digit && event.key.length === 1) return event.key.toLowerCase();
  return (event.shiftKey ? "Shift+" : "") + (digit ?? event.key);
}
