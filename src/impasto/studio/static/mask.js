// The mask editor. A correction is a list of strokes, which the server draws again on its own mask.

import { byId } from "./dom.js";

/** The colour over what is not protected. */
const SHADE = [0, 20, 110];
/** How far an arrow key moves the brush, as a share of the picture. */
const KEY_STEP = 0.02;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const clampShare = (share) => Number(Math.min(Math.max(share, 0), 1).toFixed(4));

export class MaskEditor {
  /** Each is {protect, radius, points}, as `Stroke` in subject.py. The list is never mutated. */
  strokes;
  /** Whether the search found anything. */
  hasSubject = false;

  #canvas = byId("editor").querySelector("canvas");
  #outline = byId("editor").querySelector(".brush-outline");
  #url = null;
  /** The found mask as ImageData in the colour SHADE, once it has loaded. */
  #found = null;
  #strokesBeforeReset = [];
  #activeStroke = null;
  #brushAt = [0.5, 0.5];
  #onChange;

  /** `onChange` is called whenever `strokes` changes. */
  constructor(strokes, onChange) {
    this.strokes = strokes;
    this.#onChange = onChange;
    this.#canvas.addEventListener("pointerdown", (event) => this.#beginStroke(event));
    this.#canvas.addEventListener("pointermove", (event) => this.#movePointer(event));
    this.#canvas.addEventListener("lostpointercapture", () => this.#endStroke());
    this.#canvas.addEventListener("keydown", (event) => this.#pressKey(event));
    byId("undo").addEventListener("click", () => this.#undo());
    byId("reset-mask").addEventListener("click", () => this.#reset());
  }

  get isLoaded() {
    return this.#found !== null;
  }

  /** Forget the mask and its strokes, for a new picture. */
  clear() {
    this.strokes = [];
    this.#strokesBeforeReset = [];
    this.#url = null;
    this.#found = null;
  }

  /** Fetch the found mask. Gives false if this mask was asked for already, or is obsolete. */
  async load(url) {
    if (url === this.#url) return false;
    this.#url = url;
    const image = new Image();
    image.src = url;
    await image.decode();
    if (url !== this.#url) return false;

    this.#canvas.width = image.width;
    this.#canvas.height = image.height;
    const context = this.#canvas.getContext("2d");
    context.drawImage(image, 0, 0);
    this.#found = context.getImageData(0, 0, image.width, image.height);
    this.hasSubject = false;
    const pixels = this.#found.data;
    for (let offset = 0; offset < pixels.length; offset += 4) {
      const level = pixels[offset];
      this.hasSubject ||= level > 127;
      pixels.set(SHADE, offset);
      pixels[offset + 3] = 255 - level;
    }
    this.#draw();
    return true;
  }

  #setStrokes(strokes) {
    this.strokes = strokes;
    this.#draw();
    this.#onChange();
  }

  /** Take back the last stroke, or else the reset that removed them all. */
  #undo() {
    if (this.strokes.length) return this.#setStrokes(this.strokes.slice(0, -1));
    const restored = this.#strokesBeforeReset;
    this.#strokesBeforeReset = [];
    this.#setStrokes(restored);
  }

  #reset() {
    if (this.strokes.length) this.#strokesBeforeReset = this.strokes;
    this.#setStrokes([]);
  }

  #newStroke() {
    return {
      protect: byId("form").elements.tool.value === "protect",
      radius: byId("radius").valueAsNumber,
      points: [this.#brushAt],
    };
  }

  #beginStroke(event) {
    if (event.button !== 0 || !event.isPrimary) return;
    this.#canvas.setPointerCapture(event.pointerId);
    this.#movePointer(event);
    this.#activeStroke = this.#newStroke();
    this.#draw();
  }

  #movePointer(event) {
    if (!event.isPrimary) return;
    const { left, top, width, height } = this.#canvas.getBoundingClientRect();
    this.#moveBrush((event.clientX - left) / width, (event.clientY - top) / height);
    if (!this.#activeStroke) return;
    this.#activeStroke.points.push(this.#brushAt);
    this.#draw();
  }

  #endStroke() {
    const stroke = this.#activeStroke;
    this.#activeStroke = null;
    if (stroke) this.#setStrokes([...this.strokes, stroke]);
  }

  #pressKey(event) {
    if (event.key in ARROWS) {
      const [right, down] = ARROWS[event.key];
      this.#moveBrush(this.#brushAt[0] + KEY_STEP * right, this.#brushAt[1] + KEY_STEP * down);
    } else if (event.key === " ") {
      this.#setStrokes([...this.strokes, this.#newStroke()]);
    } else if (event.key === "z" && (event.ctrlKey || event.metaKey)) {
      this.#undo();
    } else {
      return;
    }
    event.preventDefault();
  }

  #moveBrush(across, down) {
    this.#brushAt = [clampShare(across), clampShare(down)];
    const diameter = this.#diameterOf(byId("radius").valueAsNumber);
    this.#outline.style.left = `${100 * this.#brushAt[0]}%`;
    this.#outline.style.top = `${100 * this.#brushAt[1]}%`;
    this.#outline.style.width = `${(100 * diameter) / this.#canvas.width}%`;
  }

  /** In the canvas's pixels. */
  #diameterOf(radius) {
    return 2 * radius * Math.max(this.#canvas.width, this.#canvas.height);
  }

  #draw() {
    if (!this.#found) return;
    const { width, height } = this.#canvas;
    const context = this.#canvas.getContext("2d");
    context.putImageData(this.#found, 0, 0);
    context.lineCap = "round";
    context.lineJoin = "round";
    context.strokeStyle = `rgb(${SHADE})`;
    const strokes = this.#activeStroke ? [...this.strokes, this.#activeStroke] : this.strokes;
    for (const { protect, radius, points } of strokes) {
      context.globalCompositeOperation = protect ? "destination-out" : "source-over";
      context.lineWidth = this.#diameterOf(radius);
      context.beginPath();
      // A line of no length is not drawn, so a single dab begins a little to the side.
      context.moveTo(points[0][0] * width + 0.01, points[0][1] * height);
      for (const [across, down] of points) context.lineTo(across * width, down * height);
      context.stroke();
    }
    this.#moveBrush(...this.#brushAt);
  }
}
