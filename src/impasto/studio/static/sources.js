// The ways in which a picture comes in: a file, a drop, a paste, a sample or the webcam.

import { alerting, byId } from "./dom.js";
import { call, upload } from "./server.js";

/** Let a button choose a file through a hidden file input. */
export function onFileChosen(button, input, onFile) {
  button.addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    const [file] = input.files;
    input.value = ""; // So that choosing the same file again counts as a change.
    if (file) onFile(file);
  });
}

export const uploadSample = (index) => call("POST", `/samples/${index}`);

/** Call `open` with the promise of an upload, whenever the user brings a picture. */
export function setUpSources(open) {
  onFileChosen(byId("choose-source"), byId("source-file"), (file) => open(upload(file)));
  for (const button of byId("samples").children) {
    button.addEventListener("click", () => open(uploadSample(button.value)));
  }
  onFileDropped((file) => open(upload(file)));
  // The user has no file of a pasted picture or a snapshot, so those come with the download.
  document.addEventListener("paste", ({ clipboardData }) => {
    const [file] = clipboardData.files;
    if (file) open(upload(file, { isUnsaved: true }));
  });
  const openWebcam = alerting(async () => {
    const file = await takeSnapshot();
    if (file) open(upload(file, { isUnsaved: true }));
  });
  byId("open-webcam").addEventListener("click", openWebcam);
}

function onFileDropped(onFile) {
  const highlight = (isOn) => document.body.classList.toggle("dropping", isOn);
  // A picture that is dragged within the page is not a new one.
  document.addEventListener("dragstart", (event) => {
    if (event.target instanceof HTMLImageElement) event.preventDefault();
  });
  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    highlight(true);
  });
  document.addEventListener("dragleave", () => highlight(false));
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    highlight(false);
    const [file] = event.dataTransfer.files;
    if (file) onFile(file);
  });
}

/** Show the webcam in a dialog. Give the photo as a File, or null if the user cancels. */
async function takeSnapshot() {
  const constraints = { video: { width: { ideal: 1920 } } };
  const stream = await navigator.mediaDevices.getUserMedia(constraints).catch((error) => {
    throw new Error(`The webcam cannot be opened: ${error.message}`);
  });
  const dialog = byId("webcam");
  const video = dialog.querySelector("video");
  const takeButton = dialog.querySelector(".primary");
  takeButton.disabled = true;
  video.onplaying = () => (takeButton.disabled = false);
  video.srcObject = stream;
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((closed) => (dialog.onclose = closed));

  const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
  canvas.getContext("2d").drawImage(video, 0, 0);
  for (const track of stream.getTracks()) track.stop();
  if (dialog.returnValue !== "take") return null;
  return new File([await canvas.convertToBlob()], "webcam.png");
}
