// Keeps the page current, and sends its forms without a reload. Every page works without this file.
"use strict";

/** The least pause between refreshes, in milliseconds, however often the server cycles. */
const PAUSE = 1500;
/** The server answers a wait within 25 seconds; past this many milliseconds it counts as lost. */
const PATIENCE = 40000;

/** Counts what the user asked for, so that a refresh which began earlier does not undo it. */
let actions = 0;

/**
 * Makes a node of the page equal to a fresh one. What is the same stays in place, and so do
 * the focus, the typed text, the scrolling and the open details.
 * @param {Node} old
 * @param {Node} fresh
 */
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element && fresh instanceof Element)) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  let place = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    let match = place;
    while (match && idOf(child) && idOf(match) !== idOf(child)) match = match.nextSibling;
    if (!match || match.nodeName !== child.nodeName || idOf(match) !== idOf(child)) {
      old.insertBefore(child, place);
      continue;
    }
    removeBetween(place, match);
    morph(match, child);
    place = match.nextSibling;
  }
  removeBetween(place, null);
}

/** @param {Node} node */
function idOf(node) {
  return (node instanceof Element && node.getAttribute("id")) || "";
}

/**
 * @param {ChildNode | null} first
 * @param {ChildNode | null} end
 */
function removeBetween(first, end) {
  while (first && first !== end) {
    const next = first.nextSibling;
    first.remove();
    first = next;
  }
}

/**
 * @param {Document} page
 * @param {string[]} parts the ids of the elements to take from page
 */
function show(page, parts) {
  for (const id of parts) {
    const old = document.getElementById(id);
    const fresh = page.getElementById(id);
    if (old && fresh) morph(old, fresh);
  }
}

/** @param {Response} response */
async function pageOf(response) {
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

/** @param {string} url */
function get(url) {
  return fetch(url, { headers: { "Groupshare-Live": "1" }, signal: AbortSignal.timeout(PATIENCE) });
}

/** Waits for the server's next cycle, and shows the page as it is then. */
async function refresh() {
  const live = document.getElementById("main")?.dataset.live;
  if (!live) return;
  await get(live);
  const began = actions;
  const response = await get(location.href);
  if (response.redirected) location.assign(response.url); // the session has ended
  const page = await pageOf(response);
  // A 404 of ours says that what the page showed is gone. Any other failure may pass.
  if (!page.getElementById("main") || (!response.ok && response.status !== 404)) throw new Error(response.statusText);
  if (began === actions) show(page, ["main", "pulse"]);
}

async function follow() {
  for (;;) {
    await new Promise((resume) => setTimeout(resume, PAUSE));
    if (document.hidden) continue;
    const lost = await refresh().then(() => false, () => true);
    document.body.classList.toggle("lost", lost);
  }
}

/** @param {SubmitEvent} event */
async function send(event) {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || !form.hasAttribute("data-in-place")) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  const body = new URLSearchParams();
  new FormData(form, event.submitter).forEach((value, name) => body.append(name, String(value)));
  form.ariaBusy = "true";
  try {
    const action = event.submitter?.getAttribute("formaction") ?? form.getAttribute("action") ?? "";
    const response = await fetch(action, { method: "POST", body });
    const page = await pageOf(response);
    const notice = page.getElementById("notice");
    if (!notice) throw new Error(response.statusText);
    actions++;
    if (response.ok) {
      form.reset();
      show(page, ["main", "pulse"]);
    }
    document.getElementById("notice")?.replaceChildren(...notice.childNodes);
  } catch {
    document.body.classList.add("lost");
  } finally {
    form.ariaBusy = null;
  }
}

document.addEventListener("submit", send);
document.addEventListener("click", (event) => {
  if (event.target instanceof Element && event.target.matches("#notice button")) event.target.parentElement?.remove();
});
document.documentElement.classList.add("scripted");
follow();
