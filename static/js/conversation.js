// A long result, or a list of earlier turns, is fetched when its <details> is first opened.
document.addEventListener("toggle", ({ target }) => {
  const link = target.open && target.querySelector(":scope > [data-fetch]");
  if (link) htmx.ajax("GET", link.href, { source: link, target: link, swap: "outerHTML" });
}, true);

// Hovering over or focusing a reference to an unloaded or collapsed call reveals the call, then dispatches the event again.
let loadTimer;
for (const type of ["mouseover", "focusin"]) {
  document.addEventListener(type, ({ target }) => {
    clearTimeout(loadTimer);
    const id = target.closest?.("[data-points-at^=call-]")?.dataset.pointsAt;
    if (id && !document.getElementById(id)?.checkVisibility()) loadTimer = setTimeout(revealCall, 200, id, target, type);
  });
}

async function revealCall(id, target, eventType) {
  if (!document.getElementById(id)) await loadCall(id);
  const call = document.getElementById(id);
  if (!call || !target.matches(":hover, :focus")) return;
  const group = call.closest(".call-group");
  if (group) group.open = true;
  if (call.checkVisibility()) target.dispatchEvent(new Event(eventType, { bubbles: true }));
}

async function loadCall(id) {
  const index = Number(id.slice("call-".length));
  const link = [...document.querySelectorAll("[data-first-call]")].find(
    ({ dataset }) => dataset.firstCall <= index && index <= dataset.lastCall,
  );
  if (!link) return;
  await htmx.ajax("GET", `${link.href}&call=${index}`, { source: link }).catch(() => {});
}

// Scrolls past the earlier turns, as little as shows the run itself. A page that scrolls as a whole
// keeps its header in view if the start of the run is visible too.
const scrolledElements = new WeakSet();
function scrollToRun() {
  const earlierTurns = document.querySelector(".earlier-turns");
  if (!earlierTurns || scrolledElements.has(earlierTurns) || location.hash) return;
  scrolledElements.add(earlierTurns);
  const run = earlierTurns.nextElementSibling;
  if (run.closest(".reading") || run.getBoundingClientRect().top > innerHeight * 0.75) run.scrollIntoView({ block: "nearest" });
}
htmx.onLoad(scrollToRun);
scrollToRun();
