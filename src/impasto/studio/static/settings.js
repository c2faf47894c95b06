// The controls, and the library's options that they stand for.

import { byId, setText } from "./dom.js";

const controls = [...document.querySelectorAll("#settings [name], #artists [name]")];
const brushSlider = byId("brush-slider");

/** The last valid value of each control, by its id. A half-typed number does not get in here. */
const values = {};

const isToggle = (control) => control.type === "checkbox" || control.type === "radio";

/** A control's value as a boolean, number or string. An empty control gives null. */
function read(control) {
  if (isToggle(control)) return control.checked;
  if (control.value.trim() === "") return null;
  return control.type === "number" ? control.valueAsNumber : control.value;
}

/** The reverse of `read`. The studio may have other artists now than when the value was read. */
function write(control, value) {
  if (control.type === "checkbox") control.checked = value;
  else if (control.type === "radio") control.checked ||= value;
  else control.value = value ?? "";
  if (control.selectedIndex === -1) control.selectedIndex = 0;
}

function defaultOf(control) {
  if (isToggle(control)) return control.defaultChecked;
  return control.defaultValue ? Number(control.defaultValue) : null;
}

function readAll() {
  for (const control of controls) {
    if (control.validity.valid) values[control.id] = read(control) ?? defaultOf(control);
  }
  for (const slider of document.querySelectorAll("[data-slider-of]")) {
    slider.value = values[slider.dataset.sliderOf];
  }
  if (values.brush) showBrush(values.brush);
}

function showProblem(control) {
  const problem = byId(`${control.id}-problem`);
  if (!problem) return;
  control.ariaInvalid = String(!control.validity.valid);
  setText(problem, control.validity.patternMismatch ? control.title : control.validationMessage);
}

/** Copy a slider's value into its box. The brush's slider is logarithmic. */
function followSlider(slider) {
  const box = byId(slider.dataset.sliderOf ?? "brush");
  box.value = slider === brushSlider ? Number((2 ** slider.value).toFixed(2)) : slider.value;
  showProblem(box);
}

/** Put the brush's slider at this size. With auto, the server says which size that is. */
export function showBrush(size) {
  brushSlider.value = Math.log2(size);
  brushSlider.ariaValueText = values.brush ? String(values.brush) : "auto";
}

/** Restore `saved` values, and from then on call `onChange` with each control that changes. */
export function setUpSettings(saved, onChange) {
  brushSlider.min = Math.log2(byId("brush").min);
  brushSlider.max = Math.log2(byId("brush").max);
  for (const control of controls) {
    if (control.id in saved) write(control, saved[control.id]);
  }
  readAll();

  for (const part of [byId("settings"), byId("artists")]) {
    part.addEventListener("input", ({ target }) => {
      if (target.type === "file") return;
      if (target.type === "range") followSlider(target);
      // A problem goes as soon as it is mended, but shows only once the box is left.
      if (target.validity.valid) showProblem(target);
      readAll();
      onChange(target);
    });
    part.addEventListener("focusout", ({ target }) => showProblem(target));
  }
}

export const savedSettings = () => values;

export const chosenArtist = () => document.querySelector("#artists :checked").value;

export const needsSubject = () =>
  Boolean(values.protecting || values.only || values.subject_colors);

export function protectSubject() {
  byId("protecting").checked = true;
  readAll();
}

/** Hide and disable the controls that could do nothing, so that their values are not sent. */
export function showRelevantSettings({ isClip, hasLike }) {
  const conditions = {
    clip: isClip,
    photo: !isClip,
    like: hasLike,
    artist: !hasLike,
    blend: values.second,
    protecting: values.protecting,
  };
  for (const fieldset of document.querySelectorAll("[data-when]")) {
    fieldset.hidden = !conditions[fieldset.dataset.when];
    fieldset.disabled = fieldset.hidden;
  }
}

/** Whether every box holds a valid value. If not, this shows the first that does not. */
export function checkSettings() {
  const invalid = controls.find((control) => !control.checkValidity());
  if (!invalid) return true;
  invalid.closest("details")?.setAttribute("open", "");
  showProblem(invalid);
  invalid.focus();
  return false;
}

/** The options that differ from their defaults. With no `artist` they are for a picture's style. */
export function paintOptions(artist) {
  const changed = {};
  for (const control of controls) {
    const isRelevant = control.type !== "radio" && !control.matches(":disabled");
    if (isRelevant && values[control.id] !== defaultOf(control)) {
      changed[control.name] = values[control.id];
    }
  }
  // These controls are not options themselves.
  const { second, share, protecting, protect, print_size, fade_from, fade_to, steps, ...plain } =
    changed;
  const options = { ...styleOptions(artist, steps), ...plain, ...subjectOptions(artist) };
  if (print_size) options.size = print_size.trim();
  if (fade_from || fade_to) options.fade = [fade_from ?? 0, fade_to ?? 0];
  return options;
}

function styleOptions(artist, steps) {
  if (!artist) return steps ? { steps } : {};
  if (!values.second || values.second === artist) return { artist: [artist] };
  const rest = Number((1 - values.share).toFixed(6));
  return { artist: [`${artist}:${rest}`, `${values.second}:${values.share}`] };
}

function subjectOptions(artist) {
  // Painting like a picture searches for the subject unless it is told not to.
  if (!needsSubject()) return artist ? {} : { subject: "none" };
  const options = { subject: document.body.dataset.subjectMethod };
  const protect = values.protecting ? values.protect : 0;
  const impliedProtect = values.only ? 0 : defaultOf(byId("protect"));
  if (protect !== impliedProtect) options.protect = protect;
  return options;
}
