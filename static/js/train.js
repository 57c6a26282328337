// The training form shows only the options that the chosen tagger has.
const options = JSON.parse(document.getElementById("options").textContent);
const form = document.querySelector("[name=tagger]").form;
const optional = new Set(Object.values(options).flat());

function show() {
  for (const field of form.elements) {
    const option = field.name.replace(/^no_/, "");
    if (optional.has(option)) field.closest("label").hidden = field.disabled = !options[form.tagger.value].includes(option);
  }
}

form.addEventListener("change", show);
addEventListener("pageshow", show);
show();
