// The Runs page: a file dropped anywhere on it is imported, with progress.
import { showToast } from "./console.js";

const getElement = (id) => document.getElementById(id);
const form = getElement("import-form");

function showProgress(stage, fraction) {
  const bar = getElement("import-progress").firstElementChild;
  if (fraction === undefined) bar.removeAttribute("value");
  else bar.value = fraction;
  getElement("import-stage").textContent = stage;
  getElement("import-progress").hidden = !stage;
}

if (form) {
  const input = getElement("file");
  const addFileDragListener = (name, handler) => document.addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    form.classList.toggle("dragging", name === "dragover");
    handler?.(event);
  });
  addFileDragListener("dragover", () => (getElement("import").open = true));
  addFileDragListener("dragleave");
  addFileDragListener("drop", ({ dataTransfer }) => {
    if (getElement("import-button").disabled) return showToast("Wait for this import to finish.", true);
    input.files = dataTransfer.files;
    form.requestSubmit();
  });

  form.addEventListener("htmx:beforeRequest", (event) => {
    const oversizedFile = [...input.files].find((file) => file.size > input.dataset.maxBytes);
    if (oversizedFile) {
      event.preventDefault();
      return showToast(`${oversizedFile.name} is too large for this page. Use kindgi runs import, which takes any size.`, true);
    }
    getElement("import-report").replaceChildren();
    showProgress("Uploading…", 0);
  });
  form.addEventListener("htmx:xhr:progress", ({ detail: { loaded, total } }) => {
    if (loaded < total) showProgress("Uploading…", loaded / total);
    else showProgress("Importing…");
  });
  form.addEventListener("htmx:afterRequest", () => showProgress(""));
}
