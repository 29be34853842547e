// Marks in the conversation: keyboard stops, and the slots that hold a turn's inputs (see editor/controls.py).
const STOP_SELECTOR = ".by-turn .conversation :is(.message:has(> .controls), .call, .call-group > summary):not([data-stop])";
const getDetachedMarks = () => document.getElementById("detached-marks");

export const getScope = (element) => element.closest("[data-scope]")?.dataset.scope ?? "";

// Splits a button's value, such as "t3-flag:0", into the prefix of its turn and the action.
export const splitAction = (value) => value.match(/^((?:r\d+-)?t\d+-)?(.*)$/s).slice(1).map((part) => part ?? "");

function addStops() {
  for (const element of document.querySelectorAll(STOP_SELECTOR)) {
    element.dataset.stop = "";
    if (!element.matches("summary")) element.tabIndex = -1;
  }
}
// Deferred to the first key or click, so that drawing the next run does not wait for it.
for (const name of ["keydown", "pointerdown"]) addEventListener(name, addStops, true);

export function revealElement(element) {
  for (let details = element.closest("details"); details; details = details.parentElement.closest("details")) details.open = true;
}

// A marked slot waits in #detached-marks while its part of the conversation is not loaded, or is being replaced.
document.addEventListener("htmx:oobErrorNoTarget", ({ detail: { content } }) => {
  if (content.matches("[data-marked]")) getDetachedMarks().append(content);
});
document.addEventListener("htmx:beforeSwap", ({ detail: { target, shouldSwap } }) => {
  if (shouldSwap && target.closest(".conversation")) getDetachedMarks().append(...target.querySelectorAll("[data-marked]"));
});
document.addEventListener("htmx:afterSettle", () => {
  for (const slot of [...(getDetachedMarks()?.children ?? [])]) {
    const placeholder = document.querySelector(`.conversation [id="${slot.id}"]`);
    if (!slot.matches("[data-marked]")) slot.remove();
    else if (placeholder) {
      placeholder.replaceWith(slot);
      revealElement(slot);
    }
  }
});

document.addEventListener("click", (event) => {
  const scope = event.target.closest("[data-jump]")?.dataset.jump;
  const slot = scope && document.querySelector(`[data-marked][data-scope="${scope}"]`);
  if (!slot) return;
  event.preventDefault();
  addStops();
  revealElement(slot);
  const stop = slot.closest(".call") ?? slot.querySelector("[data-stop]") ?? slot.querySelector("button");
  stop.focus({ preventScroll: true });
  stop.scrollIntoView({ block: "center" });
});

document.addEventListener("shortcut", (event) => {
  const button = event.detail.key === "c" && document.activeElement.closest(".turn")?.querySelector(".add-missed");
  if (!button) return;
  event.preventDefault();
  button.click();
});
