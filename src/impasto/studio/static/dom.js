// Small helpers that every part of the page uses.

export const byId = (id) => document.getElementById(id);

export const sleep = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

/** Set an element's text only if it differs. A screen reader reads out every change. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Set a picture's or player's address only if it differs, so that it does not load again. */
export function setSource(element, url) {
  if (element.getAttribute("src") !== url) element.src = url;
}

/** Show a share from 0 to 1. At 0 the bar shows only that work is going on. */
export function setProgress(bar, share) {
  if (share > 0) bar.value = share;
  else bar.removeAttribute("value");
}

/** Show the page's one error message, or with "" hide it. */
export function showAlert(message) {
  byId("alert").hidden = !message;
  byId("alert").querySelector("p").textContent = message;
}

/** Wrap an async event handler so that its failure becomes the page's error message. */
export function alerting(handler) {
  return async (...values) => {
    try {
      await handler(...values);
    } catch (error) {
      showAlert(error.message);
    }
  };
}
