// A page's buttons start out disabled. They work only once the viewer can have seen the page.

/** Longer than a double click takes, so that its second click cannot answer the next page. */
const MIN_VIEWING_MS = 600;

// Some systems allow slower double clicks. The browser counts those across pages.
document.addEventListener("click", (event) => {
  if (event.detail > 1) event.preventDefault();
});

async function enableButtons() {
  await Promise.all([...document.images].map((image) => image.decode()));
  await new Promise((done) => setTimeout(done, MIN_VIEWING_MS));
  for (const button of document.querySelectorAll("button")) button.disabled = false;
}

enableButtons().catch(() => {
  document.getElementById("failure").hidden = false;
});
