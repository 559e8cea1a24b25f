// What both pages share: requests, errors in words, and a canvas that zooms and pans.
// Names reach the page only through textContent and value, so they stay text.

export const $ = (id) => document.getElementById(id);

export function showError(error) {
  $("error").textContent = error?.message ?? error ?? "";
  $("error").hidden = !error;
}
for (const kind of ["error", "unhandledrejection"]) {
  addEventListener(kind, (event) => {
    event.preventDefault();
    showError(event.reason ?? event.error);
  });
}

export async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("segtrack view is no longer running. Start it again, and open its new address.");
  });
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

export const getJson = async (path) => (await request(path)).json();
export const getPicture = async (path) => createImageBitmap(await (await request(path)).blob());
export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

// Run one call at a time; of those that pile up meanwhile, only the last.
export function latestOnly(work) {
  let waiting = null;
  let busy = false;
  return async (...given) => {
    waiting = given;
    if (busy) return;
    busy = true;
    try {
      while (waiting) {
        const next = waiting;
        waiting = null;
        await work(...next);
      }
    } finally {
      busy = false;
    }
  };
}

export function setName(name) {
  $("name").textContent = name;
  document.title = `${name} – segtrack`;
}

$("copy").onclick = () => navigator.clipboard.writeText($("command").textContent);

export class Stage {
  // paint(context, pixel) draws in picture coordinates; pixel is the size of one on screen.
  constructor(width, height, paint) {
    Object.assign(this, { width, height, paint, canvas: $("stage") });
    this.fit();
    new ResizeObserver(() => this.fit()).observe(this.canvas);
    $("fit").onclick = () => this.fit();
    this.canvas.addEventListener("wheel", (event) => this.zoom(event), { passive: false });
  }

  fit() {
    const { clientWidth, clientHeight } = this.canvas;
    this.canvas.width = clientWidth * devicePixelRatio;
    this.canvas.height = clientHeight * devicePixelRatio;
    this.scale = this.fitted = Math.min(clientWidth / this.width, clientHeight / this.height);
    this.left = (clientWidth - this.scale * this.width) / 2;
    this.top = (clientHeight - this.scale * this.height) / 2;
    this.draw();
  }

  locate(event) {
    return [(event.offsetX - this.left) / this.scale, (event.offsetY - this.top) / this.scale];
  }

  zoom(event) {
    event.preventDefault();
    const [x, y] = this.locate(event);
    const wanted = this.scale * Math.exp(-event.deltaY / (event.deltaMode ? 15 : 400));
    this.scale = Math.min(Math.max(wanted, this.fitted / 2), Math.max(64, this.fitted));
    this.left = event.offsetX - x * this.scale;
    this.top = event.offsetY - y * this.scale;
    this.draw();
  }

  // Follow a drag until the pointer is let go.
  drag(start, onMove, onEnd = () => {}) {
    const over = new AbortController();
    this.canvas.setPointerCapture(start.pointerId);
    this.canvas.addEventListener("pointermove", onMove, over);
    this.canvas.addEventListener("pointerup", onEnd, over);
    this.canvas.addEventListener("lostpointercapture", () => over.abort(), over);
  }

  pan(start) {
    const [left, top] = [this.left - start.offsetX, this.top - start.offsetY];
    this.drag(start, (event) => {
      [this.left, this.top] = [left + event.offsetX, top + event.offsetY];
      this.draw();
    });
  }

  draw() {
    const context = this.canvas.getContext("2d");
    context.reset();
    context.scale(devicePixelRatio, devicePixelRatio);
    context.transform(this.scale, 0, 0, this.scale, this.left, this.top);
    context.imageSmoothingEnabled = this.scale < 3;
    this.paint(context, 1 / this.scale, this);
  }
}
