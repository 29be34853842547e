// Preserves the focus and keystrokes while part of a form is being replaced.
// A turn's inputs are outside the <form> element.
const getRoot = (form) => form.closest("#review");
const getStops = (form) => [...form.querySelectorAll("[data-stop]")];

// Records the focus and text selection in `form`. Returns a function that restores them in the re-rendered form.
export function captureFocus(form) {
  const focusedElement = document.activeElement;
  if (!getRoot(form).contains(focusedElement)) return;
  const { name = "", selectionStart, selectionEnd } = focusedElement;
  const stop = getStops(form).indexOf(focusedElement.closest("[data-stop]"));
  return (currentForm) => {
    if (document.activeElement === focusedElement) return;
    const replacement = focusedElement.isConnected ? focusedElement : getRoot(currentForm).querySelector(`[name="${CSS.escape(name)}"]:not([type=radio], button)`);
    (replacement ?? getStops(currentForm)[stop])?.focus();
    if (replacement?.selectionStart != null) replacement.setSelectionRange(selectionStart, selectionEnd);
  };
}

// Creates a visually hidden input that has the focus until a new field loads. `flush` moves its text to that field.
export function createTypeAheadBuffer(form) {
  const previousFocus = document.activeElement;
  const root = getRoot(form);
  const existingFields = new Set(root.querySelectorAll("[autofocus]"));
  const buffer = Object.assign(document.createElement("input"), { className: "unseen type-ahead", ariaLabel: "The new field" });
  buffer.flush = () => {
    const field = [...root.querySelectorAll("[autofocus]")].find((element) => !existingFields.has(element));
    if (document.activeElement === buffer) field?.focus();
    if (document.activeElement === buffer) (previousFocus.checkVisibility() ? previousFocus : previousFocus.closest("[data-stop]"))?.focus();
    buffer.remove();
    if (!buffer.value || !field?.matches("input, textarea, select")) return;
    const choice = [...(field.options ?? [])].find(({ value }) => value.toLowerCase().startsWith(buffer.value.toLowerCase()));
    field.value = choice?.value ?? buffer.value;
    field.dispatchEvent(new Event("input", { bubbles: true }));
  };
  root.append(buffer);
  buffer.focus({ preventScroll: true });
  return buffer;
}
