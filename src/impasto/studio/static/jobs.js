// The list of full paintings. The server keeps it, so every tab and every reload finds it.

import { alerting, byId, setProgress, setSource, setText } from "./dom.js";
import { call, urlOf } from "./server.js";

const BUSY_POLL_MS = 250;
const IDLE_POLL_MS = 3000;

export const jobUrl = (job, part) => urlOf(`/jobs/${job.id}/${part}`);

/** What has become of a job, in a few words. */
export function stateOf(job) {
  const hasResult = job.downloads.length > 0;
  if (job.stopping) return "Stopping…";
  if (job.interrupted) return hasResult ? "Stopped. This is how far it came." : "Stopped.";
  if (job.error) return hasResult ? "It could not be finished." : "It failed.";
  return hasResult ? "The finished painting." : "Painting…";
}

/** Such as "12% · 3.1 frames/s · about 2 min left". */
function progressText({ share, note, secondsLeft }) {
  // A clip that is painted like a picture stays under 1% for minutes.
  const percent = share > 0 && `${(100 * share).toFixed(share < 0.01 ? 2 : 0)}%`;
  const timeLeft = secondsLeft && `about ${durationText(secondsLeft)} left`;
  return [percent, note, timeLeft].filter(Boolean).join(" · ");
}

function durationText(seconds) {
  if (seconds < 90) return `${Math.ceil(seconds)} s`;
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)} min`;
  return `${Math.round(seconds / 3600)} h`;
}

function sizeText(bytes) {
  return bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

function downloadLink(job, { name, bytes }, index) {
  const link = document.createElement("a");
  link.href = jobUrl(job, `downloads/${index}`);
  link.download = name;
  if (index === 0) {
    link.className = "button";
    link.textContent = `Download (${sizeText(bytes)})`;
    link.ariaLabel = `${link.textContent}: ${name}`;
  } else {
    link.textContent = `${name}, which its command needs`;
  }
  return link;
}

export class JobList {
  /** As `JobCard.to_json` in cards.py gives them, oldest first. */
  #jobs = [];
  #cards = new Map();
  #timer = null;
  #latestPoll = 0;
  #isStarting = false;
  #onChange;

  /** `onChange` is called whenever there is news from the server. */
  constructor(onChange) {
    this.#onChange = onChange;
    document.addEventListener("visibilitychange", () => this.poll());
  }

  /** The newest job that was started with this request, which is JSON text. */
  jobFor(request) {
    return this.#jobs.findLast((job) => job.fingerprint === request);
  }

  /** Start a job, unless the same one is running. */
  async start(request) {
    if (this.#isStarting || this.jobFor(request)?.painting) return;
    this.#isStarting = true;
    try {
      const { id } = await call("POST", "/jobs", request);
      await this.poll();
      this.#cards.get(id)?.scrollIntoView({ block: "nearest" });
    } finally {
      this.#isStarting = false;
    }
  }

  async poll() {
    const poll = ++this.#latestPoll;
    clearTimeout(this.#timer);
    // The page says that the server is gone when the user next needs it.
    const jobs = await call("GET", "/jobs").catch(() => null);
    if (poll !== this.#latestPoll) return;
    if (jobs) {
      this.#jobs = jobs;
      this.#onChange();
    }
    const isBusy = jobs?.some((job) => job.running);
    this.#timer = setTimeout(() => this.poll(), isBusy ? BUSY_POLL_MS : IDLE_POLL_MS);
  }

  /** Bring the cards up to date. Those of any other request than this one are marked old. */
  render(request) {
    for (const [id, card] of this.#cards) {
      if (this.#jobs.some((job) => job.id === id)) continue;
      card.remove();
      this.#cards.delete(id);
    }
    for (const job of this.#jobs) {
      const card = this.#cards.get(job.id) ?? this.#addCard(job);
      updateCard(card, job, request);
    }
  }

  #addCard(job) {
    const card = byId("job-card").content.firstElementChild.cloneNode(true);
    card.querySelector(".title").textContent = job.title;
    card.querySelector(".command").textContent = job.command;
    const actions = {
      ".stop": () => call("POST", `/jobs/${job.id}/stop`),
      ".remove": () => call("DELETE", `/jobs/${job.id}`),
    };
    for (const [button, action] of Object.entries(actions)) {
      const act = alerting(() => action().then(() => this.poll()));
      card.querySelector(button).addEventListener("click", act);
    }
    byId("jobs").prepend(card);
    this.#cards.set(job.id, card);
    return card;
  }
}

function updateCard(card, job, request) {
  const part = (selector) => card.querySelector(selector);
  const isOld = job.fingerprint !== request;
  const isSamePicture = JSON.parse(job.fingerprint).source === JSON.parse(request).source;
  card.classList.toggle("old", isOld);
  part(".old-badge").hidden = !isOld;
  setText(part(".old-badge"), isSamePicture ? "Old: other settings" : "Old: another picture");

  setText(part(".state"), stateOf(job));
  setText(part(".note"), job.running ? progressText(job) : "");
  setText(part(".problem"), job.error ?? "");
  setText(part(".notices"), job.notices.map((notice) => `Note: ${notice}.`).join("\n"));
  setProgress(part("progress"), job.share);
  part("progress").hidden = !job.running;
  const stopHadFocus = document.activeElement === part(".stop");
  part(".stop").hidden = !job.painting;
  part(".remove").hidden = job.painting;

  if (job.hasPicture) {
    part(".view").hidden = false;
    part(".view").href = jobUrl(job, job.hasPlayer ? "player" : "picture");
    setSource(part(".view img"), jobUrl(job, "picture"));
  }
  if (job.downloads.length && !part(".downloads a")) {
    part(".downloads").append(...job.downloads.map((file, at) => downloadLink(job, file, at)));
    if (!isOld && isInView(card)) card.scrollIntoView({ block: "nearest" });
  }
  part(".downloads .button")?.classList.toggle("primary", !isOld);
  if (stopHadFocus && !job.painting) part(".downloads a, summary").focus();
}

function isInView(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}
