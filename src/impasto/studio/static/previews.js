// Fetching previews one at a time: first the stage's, and then the thumbnails'.
//
// A thumbnail is the whole preview for another artist, so choosing that artist shows it at once.

import { sleep } from "./dom.js";
import { call } from "./server.js";

/** Thumbnails wait for this much quiet, so that they do not slow a slider that is being dragged. */
const THUMBNAIL_DELAY_MS = 400;
const WAITING_POLL_MS = 300;
const IDLE_POLL_MS = 40;

const keyOf = ({ body, zoom }) => `${zoom} ${body}`;

/**
 * A request is {body, zoom}, where `body` is a paint request as JSON text. An answer is the
 * server's preview, or {waiting: {share, note}}, or {error}.
 */
export class PreviewQueue {
  #wanted = [];
  #answers = new Map();
  #changedAt = 0;
  #isRunning = false;
  #onAnswer;

  /** `onAnswer(request, answer)` is called for every answer, also if it is no longer wanted. */
  constructor(onAnswer) {
    this.#onAnswer = onAnswer;
  }

  /** Replace what is wanted, most urgent first. Other answers, and all errors, are forgotten. */
  want(requests) {
    this.#wanted = requests;
    this.#changedAt = performance.now();
    const keys = new Set(requests.map(keyOf));
    for (const [key, answer] of this.#answers) {
      if (!keys.has(key) || answer.error) this.#answers.delete(key);
    }
    if (!this.#isRunning) this.#run();
  }

  answerTo(request) {
    return this.#answers.get(keyOf(request));
  }

  #next() {
    // Whatever is wrong with the stage's request is wrong with the thumbnails' too.
    if (this.answerTo(this.#wanted[0])?.error) return undefined;
    return this.#wanted.find((request) => {
      const answer = this.answerTo(request);
      return !answer || answer.waiting;
    });
  }

  async #run() {
    this.#isRunning = true;
    for (let request = this.#next(); request; request = this.#next()) {
      const isQuiet = performance.now() - this.#changedAt > THUMBNAIL_DELAY_MS;
      if (request !== this.#wanted[0] && !isQuiet) {
        await sleep(IDLE_POLL_MS);
        continue;
      }
      const path = request.zoom ? "/preview?zoom" : "/preview";
      const answer = await call("POST", path, request.body).catch((error) => ({
        error: error.message,
      }));
      this.#answers.set(keyOf(request), answer);
      this.#onAnswer(request, answer);
      if (answer.waiting) await sleep(WAITING_POLL_MS);
    }
    this.#isRunning = false;
  }
}
