// Saves and restores the input of a data-draft form across a reload or a sign-in.
import { deleteDraft, saveDraft, readDraft } from "./drafts.js";

function restoreDraft(form) {
  const values = readDraft(form);
  if (!values) return;
  const serializeForm = () => String(new URLSearchParams(new FormData(form)));
  const initialValues = serializeForm();
  for (const control of form.elements) {
    const savedValues = values[control.name];
    if (control.matches("[type=checkbox], [type=radio]")) control.checked = savedValues?.includes(control.value);
    else if (savedValues && control.value !== savedValues[0]) {
      control.value = savedValues[0];
      control.closest("details")?.setAttribute("open", "");
    }
  }
  if (serializeForm() === initialValues) return;
  form.querySelector("[data-draft-note]").hidden = false;
  form.dispatchEvent(new Event("input", { bubbles: true }));
}

const restoredForms = new WeakSet();
htmx.onLoad(() => {
  const form = document.querySelector("form[data-draft]");
  if (!form || restoredForms.has(form)) return;
  restoredForms.add(form);
  restoreDraft(form);
});

document.addEventListener("input", ({ target }) => {
  const form = target.closest("form[data-draft]");
  if (form) saveDraft(form);
});
document.addEventListener("click", ({ target }) => target.matches("[data-draft-note] a") && deleteDraft(target.closest("form")));
document.addEventListener("htmx:beforeOnLoad", ({ target, detail: { xhr } }) => {
  const signedOut = xhr.getResponseHeader("HX-Redirect")?.startsWith("/sign-in");
  if (target.matches("form[data-draft]") && xhr.status < 400 && !signedOut) deleteDraft(target);
});
