// The labelling page. The server holds all labels; this file holds only what is being looked at.
// Names reach the page through textContent, value and canvas text alone, so they stay text.

import { Timeline, clock } from "./timeline.js";

const KEYS = "1234567890abcdeghijklmopqrtvwxy";
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#8c6d31", "#7b4fc9", "#b8b400", "#666"];
const HOLD_MS = 900;
const $ = (id) => document.getElementById(id);

let study; // The server's last answer: trips, zones, the trip in view, the next suggestion.
let time = 0;
let stretch = null; // The glance (it has an `area`) or marked stretch that a key would label; null for one frame.
let suggested = false;
let wholePicture = false;
let busy = false;
let shown = { turn: 0 }; // The pictures on the canvases.
let scrubbing = false;
const addedZones = [];

async function call(path, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const lost = "The server does not answer, so this was not saved. Earlier answers are safe: run dgaze-st label again.";
  const response = await fetch(path, options).catch(() => Promise.reject(new Error(lost)));
  const answer = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

// One thing at a time: a key that comes early must not label a frame that has not been seen.
async function act(work) {
  if (busy) return;
  document.body.ariaBusy = busy = true;
  $("error").hidden = true;
  try {
    await work();
    await loadPictures(true);
  } catch (error) {
    Object.assign($("error"), { hidden: false, textContent: error.message });
  }
  if (study) render();
  document.body.ariaBusy = busy = false;
  if (study && !study.judged) showProgress();
}

async function showProgress() {
  study.judged = true;
  const progress = await call(`progress?trip=${study.trip.number}`).catch(() => null); // The next edit reports errors.
  if (!progress) return;
  $("score").textContent = progress.score;
  Object.assign($("advice"), { textContent: progress.advice, className: progress.settled ? "settled" : "" });
}

const zones = () => [...study.zones, ...addedZones.filter((added) => !study.zones.some((zone) => zone.name === added.name))];
const glanceAt = (at) => study.trip.glances.find((each) => each.start_s <= at + 1e-3 && at + 1e-3 < each.end_s) ?? null;
const inTrip = (at) => Math.max(0, Math.min(at, study.trip.length_s - study.trip.step_s));

async function edit(path, body) {
  study = await call(path, { trip: study.trip.number, ...body });
  $("saved").textContent = `Saved to ${study.file}`;
}

async function goToSuggestion() {
  [suggested, stretch] = [Boolean(study.next), null];
  if (!study.next) return;
  if (study.next.trip !== study.trip.number) study = await call(`state?trip=${study.next.trip}`);
  time = study.next.time_s;
}

function pick(at) {
  [time, suggested] = [inTrip(at), false];
  stretch = glanceAt(time);
}

async function answer(zone, point) {
  const label = { zone: zone?.name, on_road: zone?.on_road };
  if (stretch && !point) {
    await edit("stretch", { ...label, start_s: stretch.start_s, end_s: stretch.end_s });
    return pick(time);
  }
  await edit("moment", { ...label, time_s: time, point });
  if (suggested) await goToSuggestion();
}

async function moveEnds(start_s, end_s) {
  const was = [stretch.start_s, stretch.end_s];
  await edit("ends", { zone: stretch.area, was, start_s, end_s });
  pick(Math.max(start_s + study.trip.step_s / 2, Math.min(time, end_s - study.trip.step_s)));
}

async function setEnds(start_s, end_s) {
  if (stretch?.area && study.trip.learned) await moveEnds(start_s, end_s);
  else [stretch, suggested] = [{ start_s, end_s: Math.max(end_s, start_s + study.trip.step_s) }, false];
}

async function decoded(jpeg) {
  const image = Object.assign(new Image(), { src: `data:image/jpeg;base64,${jpeg}` });
  await image.decode();
  return image;
}

async function loadPictures(looping) {
  const turn = ++shown.turn;
  const query = new URLSearchParams({ trip: study.trip.number, time_s: time, clip: +looping, whole: +wholePicture });
  const found = await call(`pictures?${query}`);
  const [road, ...faces] = await Promise.all([found.road && decoded(found.road), ...found.faces.map(decoded)]);
  if (turn !== shown.turn) return;
  clearTimeout(shown.timer);
  shown = { ...found, turn, faces };
  if (looping) time = found.time_s;
  $("road-view").hidden = !road;
  if (road) {
    const pen = paint($("road"), road);
    if (found.point) {
      Object.assign(pen, { strokeStyle: "#ffd500", lineWidth: 4 });
      pen.arc(found.point[0] * road.width, found.point[1] * road.height, 14, 0, 2 * Math.PI);
      pen.stroke();
    }
  }
  play(found.moment);
}

function paint(canvas, image) {
  [canvas.width, canvas.height] = [image.width, image.height];
  const pen = canvas.getContext("2d");
  pen.drawImage(image, 0, 0);
  return pen;
}

// The clip stops on the moment itself, and frames it.
function play(number) {
  const canvas = $("face"), pen = paint(canvas, shown.faces[number]), isMoment = number === shown.moment;
  if (isMoment) Object.assign(pen, { strokeStyle: "#ffd500", lineWidth: 12 }).strokeRect(0, 0, canvas.width, canvas.height);
  if (shown.faces.length < 2) return;
  shown.timer = setTimeout(() => play((number + 1) % shown.faces.length), isMoment ? HOLD_MS : shown.step_s * 1000);
}

async function scrub(at) {
  if (busy) return;
  [time, suggested] = [inTrip(at), false];
  render();
  if (scrubbing) return;
  scrubbing = true;
  for (let asked; asked !== time && !busy; ) {
    asked = time;
    await loadPictures(false).catch(() => {}); // The release that follows reports any error.
  }
  scrubbing = false;
}

function question() {
  if (!stretch) return `Where does the driver look at ${clock(time)}?`;
  const span = `${clock(stretch.start_s)} to ${clock(stretch.end_s)}`;
  return stretch.area ? `${span} is coded as ${stretch.area}. A key changes the whole glance.` : `Which zone is ${span}?`;
}

function render() {
  const trip = study.trip, names = new Set([...zones().map((zone) => zone.name), ...[...trip.glances, ...trip.labels].map((each) => each.area)]);
  const colours = new Map([...names].map((name, number) => [name, COLOURS[number % COLOURS.length]]));
  $("trip").replaceChildren(...study.trips.map((name, number) => new Option(name, number, false, number === trip.number)));
  $("face-caption").textContent = `The yellow frame marks the moment, ${clock(time)}.`;
  $("question").textContent = question();
  $("zones").replaceChildren(
    ...zones().map((zone, number) => {
      const button = Object.assign(document.createElement("button"), { onclick: () => act(() => answer(zone)) });
      button.append(Object.assign(document.createElement("kbd"), { textContent: KEYS[number] ?? "" }), ` ${zone.name}`);
      button.dataset.key = KEYS[number] ?? "";
      button.style.borderLeftColor = colours.get(zone.name);
      return button;
    }),
  );
  const able = { skip: suggested, undo: study.can_undo, next: study.next && !suggested, only: stretch, erase: !suggested };
  for (const [id, enabled] of Object.entries(able)) $(id).disabled = !enabled;
  $("zoom").lastChild.textContent = wholePicture ? " Face only" : " Whole picture";
  timeline.show({ trip, colours, time, stretch });
}

const timeline = new Timeline($("lanes"), $("overview"), {
  scrub,
  pick: (at) => act(() => pick(at)),
  mark: (start_s, end_s) => act(() => (stretch = { start_s, end_s })),
  move: (start_s, end_s) => act(() => moveEnds(start_s, end_s)),
});

const actions = {
  skip: () => answer(null),
  next: goToSuggestion,
  only: () => (stretch = null),
  start: () => setEnds(time, stretch?.end_s ?? time),
  end: () => setEnds(stretch?.start_s ?? time, time + study.trip.step_s),
  zoom: () => (wholePicture = !wholePicture),
  async undo() {
    await edit("undo", {});
    if (study.undone.moment) [time, stretch, suggested] = [study.undone.time_s, null, true];
    else pick(study.undone.time_s);
  },
  async erase() {
    await edit("erase", { start_s: stretch?.start_s ?? time, end_s: stretch?.end_s ?? time + study.trip.step_s });
    pick(time);
  },
};
for (const [id, work] of Object.entries(actions)) $(id).onclick = () => act(work);

$("road").onclick = ({ offsetX, offsetY, target }) =>
  act(() => answer(study.zones[0], [offsetX / target.clientWidth, offsetY / target.clientHeight]));

$("trip").onchange = ({ target }) =>
  act(async () => {
    target.blur();
    study = await call(`state?trip=${target.value}`);
    pick(0);
  });

$("new-zone").onsubmit = (event) => {
  event.preventDefault();
  const name = $("new-name").value.trim();
  if (name && !zones().some((zone) => zone.name.toLowerCase() === name.toLowerCase())) {
    addedZones.push({ name, on_road: $("new-on-road").checked });
  }
  event.target.reset();
  document.activeElement.blur();
  render();
};

const steps = {
  ArrowLeft: () => stepFrames(-1),
  ArrowRight: () => stepFrames(1),
  ArrowUp: () => stepGlances(study.trip.glances.findLast((each) => each.end_s <= time + 1e-3)),
  ArrowDown: () => stepGlances(study.trip.glances.find((each) => each.start_s > time + 1e-3)),
};
const stepGlances = (glance) => glance && pick((glance.start_s + glance.end_s - study.trip.step_s) / 2);
function stepFrames(by) {
  [time, suggested] = [shown.neighbours_s[(by + 1) / 2], false];
}

addEventListener("keydown", (event) => {
  if (!study || event.target.matches("#new-name, select")) return;
  const undoing = (event.ctrlKey || event.metaKey) && event.key === "z";
  if ((event.ctrlKey || event.metaKey) && !event.altKey && !undoing) return;
  const key = undoing ? "u" : event.key.toLowerCase().replace("backspace", "delete");
  const button = [...document.querySelectorAll("button")].find((each) => each.dataset.key === key);
  if (button || event.key in steps) event.preventDefault();
  if (event.key in steps) act(steps[event.key]);
  else if (!event.repeat) button?.click();
});

act(async () => {
  study = await call("state");
  await goToSuggestion();
});
