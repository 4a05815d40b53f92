// Conveniences only: the questionnaire works without this file.

for (const hint of document.querySelectorAll(".keys")) hint.hidden = false;

document.addEventListener("keydown", (event) => {
  // A held key must not run on into the next question.
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea")) return;
  // Nor must a second press: like taps, keys wait for the stylesheet's short pause.
  if (document.querySelector(".choices").getAnimations().length) return;
  for (const button of document.querySelectorAll("[aria-keyshortcuts]")) {
    if (button.getAttribute("aria-keyshortcuts").split(" ").includes(event.key.toUpperCase())) button.click();
  }
});

// The next question's buttons stand where the last one's did, so the second half of a double click could answer it.
document.getElementById("answer").addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button, a")) event.preventDefault();
});

for (const number of document.querySelectorAll(".rating input[type=number]")) {
  const slider = Object.assign(document.createElement("input"), { type: "range", min: 0, max: 100 });
  slider.setAttribute("aria-labelledby", number.labels[0].id);
  const show = () => {
    const unset = number.value === "";
    slider.classList.toggle("unset", unset);
    slider.value = number.value;
    if (unset) slider.setAttribute("aria-valuetext", "?");
    else slider.removeAttribute("aria-valuetext");
  };
  // A finger that lands on the slider may move it before the browser knows that a scroll has begun.
  let beforeTouch = "";
  let scrolling = false;
  const take = () => {
    number.value = scrolling ? beforeTouch : slider.value;
    show();
  };
  slider.addEventListener("pointerdown", () => {
    beforeTouch = number.value;
    scrolling = false;
  });
  slider.addEventListener("pointercancel", () => {
    scrolling = true;
    take();
  });
  for (const end of ["touchend", "touchcancel"]) {
    slider.addEventListener(end, () => setTimeout(() => (scrolling = false)), { passive: true });
  }
  // Some browsers turn a mouse wheel over a focused number into steps of it.
  number.addEventListener("wheel", () => number.blur(), { passive: true });
  slider.addEventListener("input", take);
  // A click or tap on the hidden thumb changes no value, but is a rating all the same.
  slider.addEventListener("pointerup", take);
  number.addEventListener("input", show);
  number.before(slider);
  show();
}
