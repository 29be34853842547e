// Offers "Wrong" for text that is selected in an agent's message, and highlights the quoted passages.
const MESSAGE_SELECTOR = ".conversation [data-message] > .said";
const getQuoteButton = () => document.getElementById("quote-button");
const getElement = (node) => (node instanceof Element ? node : node.parentElement);

// The selection's part in the message where it starts: a triple click also selects the start of the next element.
function getSelectedPassage() {
  const selection = getSelection();
  if (selection.isCollapsed) return null;
  const range = selection.getRangeAt(0).cloneRange();
  const message = getElement(range.startContainer).closest(MESSAGE_SELECTOR);
  if (!message) return null;
  if (!message.contains(range.endContainer)) range.setEnd(message, message.childNodes.length);
  return range.toString().trim() ? { message, range } : null;
}

const getWrongAction = (message) => message.parentElement.querySelector(":scope > .controls > button")?.value ?? "wrong";

// Returns the selected text if it is in the turn that `action` marks wrong, and clears the selection.
export function takeSelectedQuote(action) {
  const passage = getSelectedPassage();
  if (!passage || getWrongAction(passage.message) !== action) return "";
  selectRange(extendToWords(passage.range));
  const text = getSelection().toString();
  getSelection().removeAllRanges();
  return text;
}

// A drag often starts or ends inside a word, and a quote must not split a number.
function extendToWords(range) {
  const segmenter = new Intl.Segmenter([], { granularity: "word" });
  const findSplitWord = (node, offset) => {
    const word = node instanceof Text && segmenter.segment(node.data).containing(offset);
    return word?.isWordLike && word.index < offset ? word : null;
  };
  const first = findSplitWord(range.startContainer, range.startOffset);
  const last = findSplitWord(range.endContainer, range.endOffset);
  if (first) range.setStart(range.startContainer, first.index);
  if (last) range.setEnd(range.endContainer, last.index + last.segment.length);
  return range;
}

function selectRange({ startContainer, startOffset, endContainer, endOffset }) {
  getSelection().setBaseAndExtent(startContainer, startOffset, endContainer, endOffset);
}

let isDragging = false;
function updateQuoteButton() {
  const button = getQuoteButton();
  if (!button) return;
  const passage = !isDragging && getSelectedPassage();
  button.hidden = !passage;
  if (!passage) return;
  button.value = getWrongAction(passage.message);
  const line = [...passage.range.getClientRects()].findLast(({ width }) => width) ?? passage.range.getBoundingClientRect();
  const pane = button.offsetParent;
  const { left, top } = pane.getBoundingClientRect();
  button.style.left = `${Math.max(8, Math.min(line.right - left - button.offsetWidth / 2, pane.clientWidth - button.offsetWidth - 8))}px`;
  button.style.top = `${line.bottom - top + pane.scrollTop + 6}px`;
}
document.addEventListener("selectionchange", updateQuoteButton);
document.addEventListener("mousedown", (event) => {
  // The default action would clear the selection.
  if (event.target.closest("#quote-button, .message > .controls")) event.preventDefault();
  else isDragging = true;
});
for (const name of ["mouseup", "dragend", "keydown"]) {
  addEventListener(name, () => {
    if (!isDragging) return;
    isDragging = false;
    updateQuoteButton();
  }, true);
}

// The text of `element`, with a line break between blocks, and a function that maps two offsets in it to a Range.
function indexText(element) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT | NodeFilter.SHOW_ELEMENT);
  const starts = [];
  let text = "";
  while (walker.nextNode()) {
    const node = walker.currentNode;
    if (node instanceof Text) {
      starts.push([text.length, node]);
      text += node.data;
    } else if (node.matches("p, li, br, div, tr, pre, h1, h2, h3, h4")) text += "\n";
  }
  const getPoint = (offset, isEnd) => {
    const [start, node] = starts.findLast(([index]) => index + isEnd <= offset);
    return [node, Math.min(offset - start, node.length)];
  };
  const createRange = (start, end) => {
    const range = new Range();
    range.setStart(...getPoint(start, false));
    range.setEnd(...getPoint(end, true));
    return range;
  };
  return { text, createRange };
}

// Selects the next sentence of the focused message, or of the last one. A `step` of -1 selects the previous one.
export function selectSentence(step) {
  const passage = getSelectedPassage();
  const stop = document.activeElement.closest("[data-stop]");
  const nearbyMessages = (stop?.closest(".turn") ?? document).querySelectorAll(MESSAGE_SELECTOR);
  const message = stop?.querySelector(":scope > .said") ?? passage?.message ?? [...nearbyMessages].at(-1);
  if (!message || !getQuoteButton()) return false;
  const { text, createRange } = indexText(message);
  const sentences = [...new Intl.Segmenter([], { granularity: "sentence" }).segment(text)]
    .filter(({ segment }) => segment.trim())
    .map(({ segment, index }) => createRange(index + segment.search(/\S/), index + segment.trimEnd().length));
  if (!sentences.length) return false;
  const current = passage?.message === message ? sentences.findLastIndex((range) => range.compareBoundaryPoints(Range.START_TO_START, passage.range) <= 0) : null;
  const sentence = sentences.at(((current ?? (step > 0 ? -1 : 0)) + step) % sentences.length);
  if (message.parentElement.matches("[data-stop]")) message.parentElement.focus({ preventScroll: true });
  selectRange(sentence);
  updateQuoteButton();
  getQuoteButton().scrollIntoView({ block: "nearest" });
  document.getElementById("selected-sentence").textContent = sentence.toString();
  return true;
}

// Letters and digits are compared, because a quote from the API may contain Markdown.
function findPassage(message, quote) {
  const { text, createRange } = indexText(message);
  const exactStart = text.indexOf(quote);
  if (exactStart >= 0) return createRange(exactStart, exactStart + quote.length);
  const words = quote.match(/[\p{L}\p{N}]+/gu);
  const match = words && new RegExp(words.join("[^\\p{L}\\p{N}]+"), "iu").exec(text);
  return match && createRange(match.index, match.index + match[0].length);
}

export function highlightQuotes() {
  const ranges = [];
  for (const field of document.querySelectorAll(".quote textarea")) {
    const quote = field.value.trim();
    if (!quote || field.closest(".answer-mark:not(:has([value=wrong]:checked))")) continue;
    const messages = [...(field.closest(".turn") ?? document).querySelectorAll(MESSAGE_SELECTOR)];
    ranges.push(messages.values().map((message) => findPassage(message, quote)).find(Boolean));
  }
  CSS.highlights?.set("quote", new Highlight(...ranges.filter(Boolean)));
}

document.addEventListener("shortcut", (event) => {
  const { key } = event.detail;
  if (key === "q" || key === "Q") {
    if (selectSentence(key === "q" ? 1 : -1)) event.preventDefault();
  } else if (getQuoteButton()?.hidden === false) {
    if (key === "n") {
      event.preventDefault();
      getQuoteButton().click();
    } else if (["Escape", "j", "k"].includes(key)) getSelection().removeAllRanges();
  }
});
