// The page's state, and the wiring of its parts.
//
// Every change calls `refresh`, which asks for the previews that the state needs. Every answer from
// the server calls `render`, which draws the page from the state.

import { alerting, byId, setSource, setText, showAlert } from "./dom.js";
import { JobList, jobUrl, stateOf } from "./jobs.js";
import { MaskEditor } from "./mask.js";
import { PreviewQueue } from "./previews.js";
import { call, resumeSession, upload, urlOf } from "./server.js";
import * as settings from "./settings.js";
import { onFileChosen, setUpSources, uploadSample } from "./sources.js";
import * as stage from "./stage.js";

const artists = [...byId("artists").elements].map((radio) => radio.value);
const viewChoice = byId("form").elements.view;

/** What this tab showed before it was reloaded. */
const saved = JSON.parse(sessionStorage.getItem("studio") ?? "{}");

/** The uploads {id, name, isClip}: the picture to paint, and the painting to paint like. */
const uploads = { source: null, like: null };
/** For each of those, the promise of the last one that the user chose, until it has arrived. */
const arriving = { source: null, like: null };
/** The newest preview of the source. While a slider moves, it lags behind the settings. */
let shownPreview = null;

const editor = new MaskEditor(saved.strokes ?? [], refresh);
const jobs = new JobList(render);
const previews = new PreviewQueue((request, answer) => {
  const isOfSource = JSON.parse(request.body).source === uploads.source.id;
  if (isOfSource && request.isForStage && answer.after) shownPreview = answer;
  render();
});

const uploadUrl = (file, part) => urlOf(`/uploads/${file.id}/${part}`);
const canCorrectMask = () => settings.needsSubject() && !uploads.source.isClip;

/** All that a painting depends on, as JSON text. With no `artist` it is like `uploads.like`. */
function paintRequest(artist = uploads.like ? null : settings.chosenArtist()) {
  return JSON.stringify({
    source: uploads.source.id,
    like: artist ? null : uploads.like.id,
    options: settings.paintOptions(artist),
    strokes: canCorrectMask() ? editor.strokes : [],
  });
}

const stageRequest = () => ({ body: paintRequest(), zoom: byId("zoom").checked, isForStage: true });
const thumbnailRequest = (artist) => ({ body: paintRequest(artist), zoom: false });

function refresh() {
  if (!uploads.source) return;
  settings.showRelevantSettings({ isClip: uploads.source.isClip, hasLike: Boolean(uploads.like) });
  previews.want([stageRequest(), ...artists.map(thumbnailRequest)]);
  render();
  const state = { uploads, strokes: editor.strokes, settings: settings.savedSettings() };
  sessionStorage.setItem("studio", JSON.stringify(state));
}

function render() {
  if (!uploads.source) return;
  const answer = previews.answerTo(stageRequest());
  const job = jobs.jobFor(paintRequest());
  if (answer?.after) {
    shownPreview = answer;
    settings.showBrush(answer.brush);
    if (canCorrectMask()) loadMask();
  }
  renderStage(answer, job);
  renderUploads();
  stage.showThumbnails((artist) => previews.answerTo(thumbnailRequest(artist))?.after);
  jobs.render(paintRequest());
  setText(byId("command"), answer?.command ?? "");
  byId("paint").ariaDisabled = String(Boolean(job?.painting));
  byId("stage").ariaBusy = String(!answer || Boolean(answer.waiting));
}

const loadMask = alerting(async () => {
  if (await editor.load(uploadUrl(uploads.source, "mask"))) render();
});

/** `answer` and `job` are those of the present settings, if there are any yet. */
function renderStage(answer, job) {
  const photoUrl = uploadUrl(uploads.source, "picture");
  const beforeUrl = shownPreview?.before ?? photoUrl;
  const hasMask = canCorrectMask() && editor.isLoaded;
  const isEditing = hasMask && viewChoice.value === "mask";
  const canZoom = Boolean(shownPreview?.canZoom);
  const isZoomed = canZoom && byId("zoom").checked;
  byId("views").hidden = !hasMask;
  byId("zoom-label").hidden = !canZoom || isEditing;

  if (isEditing) {
    stage.showEditor(photoUrl);
    const advice = editor.hasSubject
      ? "The bright part is the subject. Brush to correct it."
      : "No subject was found. Brush over what should stay recognisable.";
    stage.showCaption(advice);
  } else if (job?.hasPicture && !isZoomed) {
    if (job.hasPlayer) stage.showPlayer(jobUrl(job, "player"));
    else stage.showComparison(beforeUrl, jobUrl(job, "picture"));
    stage.showCaption(stateOf(job));
  } else {
    stage.showComparison(beforeUrl, shownPreview?.after ?? photoUrl);
    stage.showCaption(job?.painting ? stateOf(job) : previewCaption());
  }

  if (arriving.source) stage.showCaption("Opening…", { share: 0 });
  else if (answer?.error) stage.showCaption(answer.error, { isProblem: true });
  else if (answer?.waiting) stage.showCaption(answer.waiting.note, answer.waiting);
}

function previewCaption() {
  if (!shownPreview) return "Painting a preview…";
  if (shownPreview.note) return shownPreview.note;
  if (editor.strokes.length && !canCorrectMask()) {
    return "Your corrections to the mask count only while the subject is protected.";
  }
  return uploads.source.isClip ? "A preview of the first frame." : "A preview.";
}

function renderUploads() {
  setText(byId("source-name"), uploads.source.name);
  byId("artists").classList.toggle("replaced", Boolean(uploads.like));
  if (!uploads.like) return;
  setText(byId("like-name"), uploads.like.name);
  setSource(byId("like-picture"), uploadUrl(uploads.like, "picture"));
}

/** Let the server delete an upload. Jobs have copies of their own. */
function discard(file) {
  if (file) call("DELETE", `/uploads/${file.id}`).catch(console.warn);
}

/**
 * Wait for an upload, and put it in the `role` of source or like. If it fails, the page stays as
 * it is. If the user has chosen another meanwhile, it is dropped.
 */
const open = alerting(async (role, promisedUpload) => {
  showAlert("");
  arriving[role] = promisedUpload;
  render();
  try {
    const file = await promisedUpload;
    if (arriving[role] !== promisedUpload) return discard(file);
    discard(uploads[role]);
    uploads[role] = file;
    const isRestored = file.id === saved.uploads?.[role]?.id;
    if (role === "source") showSource(isRestored);
    // As in the library, painting like a picture protects the subject unless it is told not to.
    else if (!isRestored) settings.protectSubject();
  } finally {
    if (arriving[role] === promisedUpload) arriving[role] = null;
    refresh();
  }
});

function showSource(isRestored) {
  if (!isRestored) editor.clear();
  shownPreview = null;
  viewChoice.value = "painting";
  stage.showThumbnails(() => uploadUrl(uploads.source, "picture"));
}

function removeLike() {
  if (!uploads.like) return;
  discard(uploads.like);
  uploads.like = null;
  refresh();
}

async function paint() {
  // The user means the picture that they have just chosen, even if it is still on its way.
  await Promise.all(Object.values(arriving));
  if (settings.checkSettings()) await jobs.start(paintRequest());
}

function changeSetting(control) {
  const showsMask = control.name === "protecting" && control.checked;
  viewChoice.value = showsMask ? "mask" : "painting";
  refresh();
}

/** Take up this tab's uploads again, if the server still has them. Otherwise open a sample. */
function restoreUploads() {
  const { source, like } = saved.uploads ?? {};
  const restore = (file) => call("GET", `/uploads/${file.id}`);
  if (like) open("like", restore(like));
  open("source", source ? restore(source).catch(() => uploadSample(0)) : uploadSample(0));
}

async function start() {
  byId("alert").querySelector("button").addEventListener("click", () => showAlert(""));
  stage.setUpStage();
  settings.setUpSettings(saved.settings ?? {}, changeSetting);
  await resumeSession();
  restoreUploads();

  setUpSources((promisedUpload) => open("source", promisedUpload));
  onFileChosen(byId("choose-like"), byId("like-file"), (file) => open("like", upload(file)));
  byId("remove-like").addEventListener("click", removeLike);
  byId("artists").addEventListener("click", ({ target }) => target.name && removeLike());
  byId("views").addEventListener("input", render);
  byId("zoom").addEventListener("input", refresh);
  byId("paint").addEventListener("click", alerting(paint));
  const copyCommand = alerting(() => navigator.clipboard.writeText(byId("command").textContent));
  byId("copy-command").addEventListener("click", copyCommand);
  await jobs.poll();
}

alerting(start)();
