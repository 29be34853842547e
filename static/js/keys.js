// Keyboard shortcuts. A key activates the control with that data-key, or that data-stop-key in the focused data-stop.
const shortcutsToggle = document.getElementById("keys-on");
if (shortcutsToggle) {
  shortcutsToggle.checked = !localStorage.keysOff;
  shortcutsToggle.addEventListener("change", () => (localStorage.keysOff = shortcutsToggle.checked ? "" : "yes"));
}

const findVisible = (selector, root = document) => [...root.querySelectorAll(selector)].find((e) => e.offsetParent && !e.closest("[inert]"));

function focusStop(stop) {
  stop?.focus({ preventScroll: true });
  stop?.scrollIntoView({ block: "nearest" });
}

function isInView(element, pane) {
  const [inner, outer] = [element, pane].map((box) => box.getBoundingClientRect());
  return inner.bottom > Math.max(outer.top, 0) && inner.top < Math.min(outer.bottom, innerHeight);
}

function moveFocus(step) {
  const stops = [...document.querySelectorAll("[data-stop]")].filter((stop) => stop.checkVisibility());
  const focusedElement = document.activeElement;
  // After scrolling away from the focus, continue from what is on screen.
  const pane = focusedElement.closest(".by-turn .reading");
  if (pane && (pane === focusedElement || !isInView(focusedElement, pane))) {
    const visibleStops = stops.filter((stop) => pane.contains(stop) && isInView(stop, pane));
    if (visibleStops.length) return focusStop(visibleStops.at(step > 0 ? 0 : -1));
  }
  const isAfterFocus = (stop) => focusedElement.compareDocumentPosition(stop) & Node.DOCUMENT_POSITION_FOLLOWING;
  focusStop(step > 0 ? stops.find(isAfterFocus) : stops.findLast((stop) => !isAfterFocus(stop) && !stop.contains(focusedElement)));
}

function activateShortcut(key) {
  const stop = document.activeElement.closest("[data-stop]") ?? findVisible("#editor [data-stop]") ?? findVisible("[data-stop]");
  const inStop = stop && findVisible(`[data-stop-key="${CSS.escape(key)}"]`, stop);
  const control = inStop ?? findVisible(`[data-key="${CSS.escape(key)}"]`) ?? (key === "/" && findVisible("[type=search]"));
  if (!control) return false;
  if (inStop) focusStop(stop);
  else if (control.matches("[type=radio]")) control.focus();
  control.matches("[type=search]") ? control.select() : control.click();
  // Focus the text field named by data-asks-for, so that the next keystrokes are not handled as shortcuts.
  if (control.checked) document.getElementById(control.dataset.asksFor)?.focus();
  return true;
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.isComposing || event.keyCode === 229 || event.altKey || document.querySelector("dialog[open], .menu[open] > .dismissal")) return;
  const isTextInput = target.matches("textarea, select, input:not([type=radio], [type=checkbox])");
  if (event.ctrlKey || event.metaKey) {
    if (key === "Enter" && !event.repeat && activateShortcut("ctrl+enter")) event.preventDefault();
  } else if (isTextInput) {
    if (key === "Escape" && target.type !== "search") target.closest("[data-stop]")?.focus() ?? target.blur();
  } else if (shortcutsToggle?.checked && !event.repeat && !document.querySelector("[aria-busy=true]")) {
    // A page's script handles a key by cancelling this event.
    if (!document.dispatchEvent(new CustomEvent("shortcut", { detail: { key }, cancelable: true }))) event.preventDefault();
    else if (key === "j" || key === "k") moveFocus(key === "j" ? 1 : -1);
    else if (activateShortcut(key)) event.preventDefault();
  }
});
