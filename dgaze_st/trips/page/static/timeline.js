// The two timelines: a lane for each zone round the present moment, and a strip of the whole trip.

const LANE = 19, RULER = 20, MARGIN = 120, STRIP = 26, GRIP = 6;

export function clock(seconds, digits = 2) {
  const rounded = Number(seconds.toFixed(digits));
  return `${Math.floor(rounded / 60)}:${(rounded % 60).toFixed(digits).padStart(digits ? digits + 3 : 2, "0")}`;
}

function sized(canvas, height) {
  const width = canvas.clientWidth, pen = canvas.getContext("2d");
  canvas.style.height = `${height}px`;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return [pen, width];
}

export class Timeline {
  // `on` has scrub(time), pick(time), mark(start, end) and move(start, end).
  constructor(lanes, overview, on) {
    Object.assign(this, { lanes, overview, on, from: 0, span: 20, drag: null, view: null });
    lanes.onpointerdown = (event) => this.press(event, lanes);
    overview.onpointerdown = (event) => this.press(event, overview);
    for (const canvas of [lanes, overview]) {
      canvas.onpointermove = (event) => this.pointerMoved(event, canvas);
      canvas.onpointerup = (event) => this.release(event, canvas);
      canvas.onpointercancel = () => (this.drag = null);
    }
    lanes.addEventListener("wheel", (event) => this.zoom(event), { passive: false });
    addEventListener("resize", () => this.view && this.draw());
  }

  // `view` has trip, colours (by zone), time and stretch.
  show(view) {
    this.view = view;
    this.span = Math.min(this.span, view.trip.length_s);
    if (view.time < this.from || view.time > this.from + this.span) this.from = view.time - this.span / 2;
    this.from = Math.max(0, Math.min(this.from, view.trip.length_s - this.span));
    this.draw();
  }

  window(canvas) {
    return canvas === this.lanes ? [this.from, this.span] : [0, this.view.trip.length_s];
  }

  x(time, canvas = this.lanes) {
    const [from, span] = this.window(canvas);
    return MARGIN + ((time - from) / span) * (canvas.clientWidth - MARGIN);
  }

  timeAt(event, canvas) {
    const [from, span] = this.window(canvas);
    const time = from + ((event.offsetX - MARGIN) / (canvas.clientWidth - MARGIN)) * span;
    return Math.max(0, Math.min(time, this.view.trip.length_s));
  }

  gripAt(event) {
    const stretch = this.view.stretch;
    if (!stretch?.area || !this.view.trip.learned) return undefined;
    const away = (end) => Math.abs(this.x(stretch[end]) - event.offsetX);
    const nearer = away("start_s") < away("end_s") ? "start_s" : "end_s";
    return away(nearer) <= GRIP ? nearer : undefined;
  }

  press(event, canvas) {
    if (!this.view || event.offsetX < MARGIN) return;
    canvas.setPointerCapture(event.pointerId);
    this.drag = { x: event.offsetX, time: this.timeAt(event, canvas), grip: canvas === this.lanes && this.gripAt(event) };
  }

  pointerMoved(event, canvas) {
    if (!this.view) return;
    const drag = this.drag, time = this.timeAt(event, canvas);
    if (!drag) this.lanes.style.cursor = this.gripAt(event) ? "ew-resize" : "";
    if (!drag || !(drag.moved ||= Math.abs(event.offsetX - drag.x) > 3)) return;
    if (canvas === this.lanes) {
      const anchor = drag.grip ? this.view.stretch[drag.grip === "start_s" ? "end_s" : "start_s"] : drag.time;
      drag.stretch = { start_s: Math.min(anchor, time), end_s: Math.max(anchor, time) };
    }
    this.on.scrub(time);
  }

  release(event, canvas) {
    const drag = this.drag;
    this.drag = null;
    if (drag?.stretch) this.on[drag.grip ? "move" : "mark"](drag.stretch.start_s, drag.stretch.end_s);
    else if (drag) this.on.pick(this.timeAt(event, canvas));
  }

  zoom(event) {
    if (!this.view) return;
    event.preventDefault();
    const time = this.timeAt(event, this.lanes), length = this.view.trip.length_s;
    const span = Math.min(Math.max(this.span * (event.deltaY > 0 ? 1.25 : 0.8), 1), length);
    this.from = Math.max(0, Math.min(time - ((time - this.from) * span) / this.span, length - span));
    this.span = span;
    this.draw();
  }

  draw() {
    this.drawLanes();
    this.drawOverview();
  }

  bar(pen, canvas, { start_s, end_s }, top, height, least = 1) {
    const left = this.x(start_s, canvas), right = Math.max(this.x(end_s, canvas), left + least);
    if (right > MARGIN) pen.fillRect(Math.max(left, MARGIN), top, right - Math.max(left, MARGIN), height);
  }

  drawLanes() {
    const { trip, colours, time } = this.view, canvas = this.lanes;
    const used = new Set([...trip.glances, ...trip.labels].map((each) => each.area));
    const names = [...colours.keys()].filter((name) => used.has(name)), bottom = RULER + LANE * Math.max(names.length, 3);
    const [pen, width] = sized(canvas, bottom), top = (name) => RULER + LANE * names.indexOf(name);
    names.forEach((name, lane) => {
      pen.fillStyle = lane % 2 ? "#fff" : "#f3f3f3";
      pen.fillRect(0, top(name), width, LANE);
      pen.fillStyle = "#1c1c1c";
      pen.fillText(name, 4, top(name) + LANE / 2, MARGIN - 10);
    });
    const step = [0.2, 0.5, 1, 2, 5, 10, 30, 60, 300, 900].find((each) => each > this.span / 12) ?? 3600;
    pen.fillStyle = "#595959";
    for (let tick = Math.ceil(this.from / step) * step; tick < this.from + this.span; tick += step) {
      pen.fillRect(this.x(tick), RULER - 6, 1, 6);
      pen.fillText(clock(tick, step < 1 ? 1 : 0), this.x(tick) + 3, RULER / 2);
    }
    for (const glance of trip.glances) {
      pen.fillStyle = colours.get(glance.area);
      pen.globalAlpha = Math.max(0.3, (glance.confidence ?? 1) ** 2);
      this.bar(pen, canvas, glance, top(glance.area) + 2, LANE - 4);
    }
    pen.globalAlpha = 1;
    pen.fillStyle = "#000";
    for (const label of trip.labels) this.bar(pen, canvas, label, top(label.area) + LANE / 2 - 2, 4, 4);
    const stretch = this.drag?.stretch ?? this.view.stretch;
    if (stretch) {
      pen.fillStyle = "#0002";
      this.bar(pen, canvas, stretch, RULER, bottom);
      pen.fillStyle = "#000";
      for (const end of [stretch.start_s, stretch.end_s]) this.bar(pen, canvas, { start_s: end, end_s: end }, RULER, bottom, 2);
    }
    pen.fillStyle = "#e0002a";
    this.bar(pen, canvas, { start_s: time, end_s: time }, 0, bottom, 2);
  }

  drawOverview() {
    const { trip, colours, time } = this.view, canvas = this.overview, [pen] = sized(canvas, STRIP);
    pen.fillText(`Whole trip, ${clock(trip.length_s, 0)}`, 4, STRIP / 2, MARGIN - 10);
    for (const glance of trip.glances) {
      pen.fillStyle = colours.get(glance.area);
      this.bar(pen, canvas, glance, 4, STRIP - 8, 0.5);
    }
    const left = this.x(this.from, canvas);
    pen.strokeRect(left, 1, this.x(this.from + this.span, canvas) - left - 1, STRIP - 2);
    pen.fillStyle = "#e0002a";
    this.bar(pen, canvas, { start_s: time, end_s: time }, 0, STRIP, 2);
  }
}
