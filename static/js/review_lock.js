// Makes #review inert while a run is being saved, restored or left.
const NAVIGATION_TIMEOUT_MS = 10_000;

export const isReviewLocked = () => document.getElementById("review").inert;

// Returns an idempotent unlock function. Its `xhr` argument is the request, if that received a response.
export function lockReview() {
  const review = document.getElementById("review");
  const focused = document.activeElement;
  let isReleased = false;
  review.inert = true;
  const unlock = () => {
    review.inert = false;
    if (document.activeElement === document.body) focused.focus({ preventScroll: true });
  };
  return (xhr) => {
    if (isReleased) return;
    isReleased = true;
    // A redirect replaces the page, unless the user stops the navigation.
    if (xhr?.getResponseHeader("HX-Redirect")) setTimeout(unlock, NAVIGATION_TIMEOUT_MS);
    else unlock();
  };
}
