// The canvas that shows the picture: it zooms, pans, and tells clicks from drags.

import { $ } from "./dom.js";

const CLICK_PIXELS = 4;
const DOUBLE_CLICK = 500; // milliseconds

export class Stage {
  canvas = $("stage");
  width = 1;
  height = 1;
  isFitted = true;
  sketch = null; // the two ends of a drag that is being drawn, in picture coordinates
  #lastClick = null;

  // The host has paint(context, stage), drawsOnDrag(), onDrag(ends), onClick(click), onHover(pixel) and onZoom().
  constructor(host) {
    this.host = host;
    new ResizeObserver(() => this.#resize()).observe(this.canvas);
    this.canvas.addEventListener("wheel", (event) => this.#zoom(event), { passive: false });
    this.canvas.onpointerdown = (event) => this.#press(event);
    this.canvas.onpointermove = (event) =>
      event.buttons || host.onHover(this.#pixelAt(event), event);
    this.canvas.onpointerleave = (event) => event.pointerType === "touch" || host.onHover(null);
    this.canvas.oncontextmenu = (event) => event.preventDefault();
    this.#resize();
  }

  setSize(width, height) {
    if (width === this.width && height === this.height) return;
    Object.assign(this, { width, height });
    this.fit();
  }

  get #fittedScale() {
    return Math.min(this.canvas.clientWidth / this.width, this.canvas.clientHeight / this.height);
  }

  fit() {
    this.isFitted = true;
    this.scale = this.#fittedScale;
    this.left = (this.canvas.clientWidth - this.scale * this.width) / 2;
    this.top = (this.canvas.clientHeight - this.scale * this.height) / 2;
    this.draw();
  }

  // The host draws in picture coordinates, in which a pixel of the screen measures 1 / scale.
  draw() {
    const context = this.canvas.getContext("2d");
    context.reset();
    context.scale(devicePixelRatio, devicePixelRatio);
    context.transform(this.scale, 0, 0, this.scale, this.left, this.top);
    context.imageSmoothingEnabled = this.scale < 3;
    context.imageSmoothingQuality = this.scale < 0.5 ? "medium" : "low";
    this.host.paint(context, this);
  }

  #resize() {
    this.canvas.width = this.canvas.clientWidth * devicePixelRatio;
    this.canvas.height = this.canvas.clientHeight * devicePixelRatio;
    if (this.isFitted) this.fit();
    else this.draw();
  }

  #locate(event) {
    return [(event.offsetX - this.left) / this.scale, (event.offsetY - this.top) / this.scale];
  }

  #pixelAt(event) {
    const [x, y] = this.#locate(event).map(Math.floor);
    return x >= 0 && y >= 0 && x < this.width && y < this.height ? [x, y] : null;
  }

  #within(event) {
    const [x, y] = this.#locate(event);
    return [Math.min(Math.max(x, 0), this.width), Math.min(Math.max(y, 0), this.height)];
  }

  #zoom(event) {
    event.preventDefault();
    const [x, y] = this.#locate(event);
    const wanted = this.scale * Math.exp(-event.deltaY / (event.deltaMode ? 15 : 400));
    this.scale = Math.min(Math.max(wanted, this.#fittedScale / 2), Math.max(64, this.#fittedScale));
    this.left = event.offsetX - x * this.scale;
    this.top = event.offsetY - y * this.scale;
    this.isFitted = false;
    this.draw();
    this.host.onZoom();
  }

  #press(start) {
    const pans = start.shiftKey || start.button !== 0 || !this.host.drawsOnDrag();
    const [left, top] = [this.left - start.offsetX, this.top - start.offsetY];
    const from = this.#within(start);
    const over = new AbortController();
    let hasMoved = false;

    const move = (event) => {
      hasMoved ||=
        Math.hypot(event.offsetX - start.offsetX, event.offsetY - start.offsetY) > CLICK_PIXELS;
      if (!hasMoved) return;
      if (pans)
        [this.left, this.top, this.isFitted] = [left + event.offsetX, top + event.offsetY, false];
      else this.sketch = [...from, ...this.#within(event)];
      this.draw();
    };
    const release = (event) => {
      if (this.sketch) this.host.onDrag(this.sketch);
      else if (!hasMoved && !start.shiftKey && start.button !== 1) this.#click(event);
      finish();
    };
    const finish = () => {
      over.abort();
      this.sketch = null;
      this.draw();
    };
    this.canvas.setPointerCapture(start.pointerId);
    this.canvas.addEventListener("pointermove", move, over);
    this.canvas.addEventListener("pointerup", release, over);
    this.canvas.addEventListener("pointercancel", finish, over);
    if (start.pointerType === "touch") this.host.onHover(this.#pixelAt(start), start);
  }

  // The second click of a double one would often undo the first.
  #click(event) {
    const last = this.#lastClick;
    const isSecond =
      last?.button === event.button &&
      event.timeStamp - last.timeStamp < DOUBLE_CLICK &&
      Math.hypot(event.clientX - last.clientX, event.clientY - last.clientY) <= CLICK_PIXELS;
    this.#lastClick = event;
    const pixel = this.#pixelAt(event);
    if (pixel && !isSecond)
      this.host.onClick({ pixel, isOther: event.button === 2 || event.altKey });
  }
}

// The box between two ends, in whole pixels; or null if it holds none.
export function boxBetween(ends) {
  const [x0, y0, x1, y1] = ends.map(Math.round);
  const box = [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)];
  return box[2] && box[3] ? box : null;
}
