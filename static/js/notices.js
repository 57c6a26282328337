// Shows a refusal beside its field, or else at the top of the page. It replaces the one before.
export function notify(text, field) {
  for (const old of document.querySelectorAll("#messages .notice, .refusal")) old.remove();
  for (const old of document.querySelectorAll("[aria-invalid]")) old.ariaInvalid = null;
  const notice = Object.assign(document.createElement("p"), { className: "notice error refusal", role: "alert", textContent: text });
  if (!field) return document.getElementById("messages").append(notice);
  field.ariaInvalid = true;
  field.closest("details")?.setAttribute("open", "");
  const line = field.closest("form .row") ?? field.closest("label");
  if (line) line.after(notice);
  else field.form.append(notice);
  field.focus();
}
