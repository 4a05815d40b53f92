// Hides the options that do not apply. They are disabled too, or an invalid one would block its form unseen.
function currentValue(form, name, fallback) {
  const controls = [...form.querySelectorAll(`[name="${name}"]:enabled`)];
  if (!controls.length) return fallback;
  if (controls[0].type === "checkbox") return controls[0].checked;
  return (controls[0].type === "radio" ? controls.find((control) => control.checked)?.value : controls[0].value) || fallback;
}

function showApplicable() {
  let changed = false;
  for (const field of document.querySelectorAll("[data-when]")) {
    const conditions = JSON.parse(field.dataset.when);
    const hidden = conditions.some(([name, values, fallback]) => !values.includes(currentValue(field.closest("form"), name, fallback)));
    changed ||= hidden !== field.hidden;
    field.hidden = hidden;
    for (const control of field.querySelectorAll("input, select, textarea")) control.disabled = hidden;
  }
  if (changed) showApplicable(); // One option may depend on another that was just hidden.
}

document.addEventListener("change", showApplicable, true);
window.addEventListener("pageshow", showApplicable);
showApplicable();
