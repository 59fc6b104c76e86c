// Keeps the page current, and sends its forms without a reload. Every page works without this file.
"use strict";

/** The least pause between refreshes, in milliseconds, however often the server cycles. */
const PAUSE = 1500;
/** The server answers a wait within 25 seconds; past this many milliseconds it counts as lost. */
const PATIENCE = 40000;
/** Two clicks on one spot within this many milliseconds are a double click. */
const DOUBLE_CLICK = 500;

/** Counts what the user asked for, so that a refresh which began earlier does not undo it. */
let actions = 0;
/**
 * The forms that the user has typed in. A refresh leaves them as they were drawn, so that the server
 * refuses one that is out of date.
 * @type {WeakSet<HTMLFormElement>}
 */
const begun = new WeakSet();
/** @type {MouseEvent | null} The last click that sent a form, unless that failed. */
let lastClick = null;

/**
 * Makes a node of the page equal to a fresh one. What is the same stays in place, and so do
 * the focus, the typed text, the scrolling and the open details.
 * @param {Node} old
 * @param {Node} fresh
 * @param {HTMLFormElement} [sent] a form that changes although it is in use
 */
function morph(old, fresh, sent) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element && fresh instanceof Element)) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old instanceof HTMLFormElement) {
    if (old !== sent && inUse(old, fresh)) return;
    if (old.getAttribute("action") !== fresh.getAttribute("action")) old.reset();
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
    morph(match, child, sent);
    place = match.nextSibling;
  }
  removeBetween(place, null);
}

/**
 * Reports whether a form must not change under the user's hands.
 * @param {HTMLFormElement} form
 * @param {Element} fresh
 */
function inUse(form, fresh) {
  return begun.has(form) || form.ariaBusy === "true" || (form.matches(":has(:focus-visible)") && form.textContent !== fresh.textContent);
}

/** @param {Node} node */
function idOf(node) {
  return (node instanceof Element && (node.getAttribute("id") ?? node.getAttribute("action"))) || "";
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
 * @param {HTMLFormElement} [sent] the form that page answers
 */
function show(page, sent) {
  for (const part of ["#main", "#pulse", ".who"]) {
    const old = document.querySelector(part);
    const fresh = page.querySelector(part);
    if (!old || !fresh) continue;
    if (old.nodeName === fresh.nodeName) morph(old, fresh, sent);
    else old.replaceWith(fresh);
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
  if (response.redirected) {
    // The session has ended. What was typed stays, to be sent after a sign-in in another tab.
    if (![...document.forms].some((form) => begun.has(form))) location.assign(response.url);
    else complain("You are signed out. Sign in again in another tab, and this page goes on with what you typed.");
    return;
  }
  const page = await pageOf(response);
  // A 404 of ours says that what the page showed is gone. Any other failure may pass.
  if (!page.getElementById("main") || (!response.ok && response.status !== 404)) throw new Error(response.statusText);
  if (began === actions) show(page);
}

async function follow() {
  for (;;) {
    await new Promise((resume) => setTimeout(resume, PAUSE));
    if (document.hidden) continue;
    const lost = await refresh().then(() => false, () => true);
    document.body.classList.toggle("lost", lost);
  }
}

/** @param {string} text */
function complain(text) {
  const notice = document.getElementById("notice");
  if (notice?.querySelector("span")?.textContent === text) return;
  const line = Object.assign(document.createElement("p"), { className: "bad" });
  line.append(
    Object.assign(document.createElement("span"), { textContent: text }),
    Object.assign(document.createElement("button"), { className: "plain", ariaLabel: "Dismiss", textContent: "×" }),
  );
  notice?.replaceChildren(line);
}

/** @param {SubmitEvent} event */
async function send(event) {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || form.getAttribute("method") !== "post") return;
  event.preventDefault();
  if (form.ariaBusy) return;
  const body = new URLSearchParams();
  new FormData(form, event.submitter).forEach((value, name) => body.append(name, String(value)));
  form.ariaBusy = "true";
  try {
    const response = await fetch(form.getAttribute("action") ?? "", { method: "POST", body, signal: AbortSignal.timeout(PATIENCE) });
    await answer(form, response);
  } catch {
    lastClick = null;
    complain("The server did not answer, so this may not have been done. What you typed is still here. Send it again: it will not be done twice.");
  } finally {
    form.ariaBusy = null;
  }
}

/**
 * Shows what came of a form.
 * @param {HTMLFormElement} form
 * @param {Response} response
 */
async function answer(form, response) {
  const page = await pageOf(response);
  const notice = page.getElementById("notice");
  if (!notice) throw new Error(response.statusText); // a proxy's page
  actions++;
  const previewed = response.status === 202;
  if (previewed) {
    begun.add(form); // a refresh must not take the preview away
  } else if (response.ok) {
    form.reset();
    begun.delete(form);
  } else {
    lastClick = null;
  }
  const samePage = new URL(response.url).pathname === location.pathname;
  if (response.redirected && !(samePage && notice.hasChildNodes())) {
    location.assign(response.url); // a sign-in or a sign-out
    return;
  }
  if (samePage && !page.querySelector(".failure")) show(page, form);
  // The preview speaks for itself, and a notice might cover its button.
  document.getElementById("notice")?.replaceChildren(...(previewed ? [] : notice.childNodes));
  if (previewed) form.querySelector(".preview")?.scrollIntoView({ block: "nearest" });
}

/**
 * Drops the second click of a double click, under which the first may have put another button.
 * A touch screen counts no clicks, so the time and the place count too.
 * @param {MouseEvent} click
 */
function dropDoubleClick(click) {
  if (!(click.target instanceof Element) || !click.target.closest("form button") || click.detail === 0) return;
  const again = lastClick && click.timeStamp - lastClick.timeStamp < DOUBLE_CLICK && Math.hypot(click.x - lastClick.x, click.y - lastClick.y) < 10;
  if (again || click.detail > 1) click.preventDefault();
  else lastClick = click;
}

document.addEventListener("submit", send);
document.addEventListener("input", ({ target }) => {
  const form = target instanceof Element && target.closest("form[method=post]");
  if (form instanceof HTMLFormElement) begun.add(form);
});
document.addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter" && !(event.target instanceof HTMLTextAreaElement)) event.preventDefault();
});
document.addEventListener("click", dropDoubleClick);
document.addEventListener("click", (event) => {
  if (event.target instanceof Element && event.target.matches("#notice button")) event.target.parentElement?.remove();
});
document.documentElement.classList.add("scripted");
follow();
