// The large picture: the photo beside its painting, the mask editor, or a clip's player.

import { byId, setProgress, setSource, setText } from "./dom.js";

const aspectOf = (image) => image.naturalWidth / image.naturalHeight;

export function setUpStage() {
  const moveDivider = () => {
    byId("comparison").style.setProperty("--divider", `${byId("divider").value}%`);
  };
  byId("divider").addEventListener("input", moveDivider);
  moveDivider();
  for (const image of [byId("after"), byId("editor").querySelector("img")]) {
    image.addEventListener("load", () => {
      image.parentElement.style.setProperty("--frame-aspect", aspectOf(image));
      if (image === byId("after")) byId("form").style.setProperty("--aspect", aspectOf(image));
    });
  }
}

function showOnly(id) {
  for (const view of ["comparison", "editor", "player"]) byId(view).hidden = view !== id;
  byId("mask-tools").hidden = id !== "editor";
  if (id !== "player") byId("player").pause();
}

export function showComparison(beforeUrl, afterUrl) {
  setSource(byId("before"), beforeUrl);
  setSource(byId("after"), afterUrl);
  showOnly("comparison");
}

export function showEditor(photoUrl) {
  setSource(byId("editor").querySelector("img"), photoUrl);
  showOnly("editor");
}

export function showPlayer(clipUrl) {
  setSource(byId("player"), clipUrl);
  showOnly("player");
}

/** Set the line under the picture. With a `share`, a progress bar stands beside it. */
export function showCaption(text, { share = null, isProblem = false } = {}) {
  setText(byId("caption"), text);
  byId("caption").classList.toggle("problem", isProblem);
  byId("waiting").hidden = share === null;
  setProgress(byId("waiting"), share);
}

/** Show each artist's thumbnail. Where `urlFor(artist)` has none yet, the old one is dimmed. */
export function showThumbnails(urlFor) {
  for (const label of byId("artists").querySelectorAll("label")) {
    const url = urlFor(label.querySelector("input").value);
    if (url) setSource(label.querySelector("img"), url);
    label.querySelector("img").classList.toggle("stale", !url);
  }
}
