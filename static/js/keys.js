// One name for a key press, such as "a", "Shift+ArrowLeft" or "Shift+3"; null when the page should not act on it.

// An input method, or a layout with no Latin letters, changes `key`; the key's place on the board stays.
const BY_PLACE = { BracketLeft: "[", BracketRight: "]", Comma: ",", Period: ".", Slash: "/", "Shift+Slash": "?" };

export function keyName(event) {
  const { code } = event;
  const target = event.target.closest("dialog") ? document.body : event.target; // a closed one keeps the focus a moment
  const shift = event.shiftKey ? "Shift+" : "";
  const isBracket = /^[[\]]$/.test(event.key); // some layouts need Alt or AltGr for these
  if ((event.ctrlKey || event.metaKey || event.altKey) && !(isBracket && event.altKey)) return null;
  if (document.querySelector("dialog[open]") || target.closest("input:not([type=checkbox]), select, textarea")) return null;
  if (["Enter", " "].includes(event.key) && target.closest("a, button, summary")) return null;
  if (isBracket) return event.key;
  const digit = code.match(/^Digit(\d)$/)?.[1];
  if (digit) return shift + digit;
  const isHidden = event.key === "Process" || /^[^\x20-\x7e]$/.test(event.key);
  const key = isHidden ? (BY_PLACE[shift + code] ?? code.replace(/^Key|^Numpad/, "")) : event.key;
  if (/^[a-z]$/i.test(key)) return shift + key.toLowerCase();
  return key.length === 1 ? key : shift + key;
}

// Whether this Enter only confirms an input method's candidate. Safari has ended the composition by now, hence 229.
export function isComposing(event) {
  return event.isComposing || event.keyCode === 229;
}
