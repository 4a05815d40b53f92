// A live page replaces itself when new results arrive. These handlers keep the reader's place while it does.
(() => {
  const FOCUSABLE = "a, button, input, select, summary, [tabindex]";
  const live = () => document.getElementById("live");
  let place = null;

  // An element is found again by the nearest id around it, and its rank among its like within that.
  const locate = (element, selector) => {
    const home = element.closest("[id]");
    const rank = [...home.querySelectorAll(selector)].indexOf(element);
    return () => {
      const found = document.getElementById(home.id);
      return rank < 0 ? found : found?.querySelectorAll(selector)[rank];
    };
  };

  const remember = (selector, property) =>
    [...live().querySelectorAll(selector)]
      .filter((element) => element[property])
      .map((element) => [locate(element, selector), property, element[property]]);

  document.addEventListener("htmx:beforeSwap", (event) => {
    if (event.detail.target !== live() || !event.detail.shouldSwap) return;
    if (new URL(event.detail.xhr.responseURL).pathname !== location.pathname) {
      event.detail.shouldSwap = false;
      return location.reload(); // The reader was signed out.
    }
    const selection = getSelection();
    const focused = live().contains(document.activeElement) ? document.activeElement : null;
    const selecting = !selection.isCollapsed && live().contains(selection.anchorNode);
    if (selecting || focused?.matches("input") || live().querySelector(":popover-open")) {
      event.detail.shouldSwap = false; // The next poll offers it again.
      return live().classList.add("held");
    }
    // What must not move: the focused control if it is in view, or else whatever is in the middle of the window.
    const top = (element) => element.getBoundingClientRect().top;
    const parts = [...live().querySelectorAll("section[id], li[id]")];
    const inView = focused && top(focused) >= 0 && top(focused) < innerHeight;
    const landmark = inView ? focused : parts.findLast((part) => top(part) < innerHeight / 2);
    place = {
      states: [...remember("details", "open"), ...remember(".table", "scrollLeft"), ...remember("input[type=text]", "value")],
      focus: focused && locate(focused, FOCUSABLE),
      landmark: scrollY > 0 && landmark && [locate(landmark, FOCUSABLE), top(landmark)],
    };
  });

  document.addEventListener("htmx:afterSwap", () => {
    if (!place) return;
    for (const [find, property, value] of place.states) {
      const element = find();
      if (element) element[property] = value;
    }
    place.focus?.()?.focus({ preventScroll: true });
    const landmark = place.landmark && place.landmark[0]();
    if (landmark) scrollBy(0, landmark.getBoundingClientRect().top - place.landmark[1]);
    place = null;
  });
})();
