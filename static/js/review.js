// The review loop: disables the buttons briefly when a run loads, and renews the hold while the user is active.
import { showToast } from "./console.js";
import { isReviewLocked, lockReview } from "./review_lock.js";

const BUTTON_COOLDOWN_MS = 400;
const RENEWAL_INTERVAL_MS = 60_000;
const getQueueBar = () => document.getElementById("queue-bar");

// The next run arrives between the two halves of a double press, so the buttons that mark or leave it are disabled at first.
let cooldownTimer;
const setButtonsDisabled = (value) => document.querySelectorAll("[data-marks], [data-leaves]").forEach((button) => (button.ariaDisabled = value));
function startCooldown() {
  setButtonsDisabled("true");
  clearTimeout(cooldownTimer);
  cooldownTimer = setTimeout(setButtonsDisabled, BUTTON_COOLDOWN_MS, null);
}
document.addEventListener("input", () => setButtonsDisabled(null));

// It captures the click, because htmx would follow a link whose click was only default-prevented.
function guardClick(event) {
  const button = event.target.closest("[data-marks], [data-leaves]");
  if (!button) return;
  if (!button.ariaDisabled) return button.matches("[data-leaves]") && clearTimeout(renewalTimer);
  event.preventDefault();
  event.stopPropagation();
  if (button.matches("[data-marks]")) startCooldown();
}
document.addEventListener("click", guardClick, true);

// Skip, Next, Previous, Dismiss and Pause lock the run until their response arrives.
let isLeaving = false;
document.addEventListener("htmx:beforeSend", ({ target, detail: { xhr } }) => {
  if (!target.closest("#queue-bar")) return;
  const unlock = lockReview();
  const finish = () => {
    isLeaving = false;
    unlock(xhr);
  };
  isLeaving = true;
  target.addEventListener("htmx:beforeOnLoad", finish, { once: true });
  xhr.addEventListener("loadend", () => {
    target.removeEventListener("htmx:beforeOnLoad", finish);
    finish();
  });
});
// htmx cannot swap in the response to an element that has been replaced meanwhile.
document.addEventListener("htmx:oobBeforeSwap", (event) => isLeaving && event.target === getQueueBar() && event.preventDefault());

document.addEventListener("toggle", ({ target }) => target.open && target.querySelector(":scope > .dismissal [name=reason]")?.focus(), true);

// Back and Forward load their page anew, and this run stays on screen until then.
addEventListener("popstate", () => location.pathname.includes(currentRunId) || lockReview());
// A cached page may be locked, and may show a run that has been corrected or erased since.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

let currentRunId, renewedAt, renewalTimer;
function resetRunState() {
  currentRunId = getQueueBar().dataset.run;
  renewedAt = "held" in getQueueBar().dataset ? Date.now() : 0;
  clearTimeout(renewalTimer);
}

// PageDown and the arrow keys scroll the element that has the focus.
const focusConversation = () => document.querySelector(".reading").focus({ preventScroll: true });
resetRunState();
if (document.activeElement === document.body) focusConversation();

// htmx sends two events to each element that it removes, which takes longer than drawing the next run.
document.addEventListener("htmx:beforeSwap", ({ detail: { target, shouldSwap } }) => {
  if (shouldSwap && target.id === "review") for (const part of target.querySelectorAll(".reading, .marks")) part.replaceChildren();
});

document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target.id !== "review") return;
  focusConversation();
  startCooldown();
  if (getQueueBar().dataset.run === currentRunId) return;
  resetRunState();
  scrollTo(0, 0);
});

// A hold never blocks a save, so a failed renewal is only retried at the next interval.
async function renewHold() {
  const { hold } = getQueueBar().dataset;
  if (!hold || isReviewLocked()) return;
  const headers = { ...JSON.parse(document.body.getAttribute("hx-headers")), "HX-Request": "true" };
  const response = await fetch(hold, { method: "POST", headers }).catch(() => null);
  if (response?.status === 409 && getQueueBar().dataset.hold === hold) showToast(await response.text());
}

for (const name of ["keydown", "pointerdown", "wheel"]) {
  const scheduleRenewal = () => {
    if (Date.now() - renewedAt < RENEWAL_INTERVAL_MS) return;
    renewedAt = Date.now();
    // Delayed, because this event may be the one that leaves the run.
    renewalTimer = setTimeout(renewHold, 500);
  };
  document.addEventListener(name, scheduleRenewal, { capture: true, passive: true });
}
