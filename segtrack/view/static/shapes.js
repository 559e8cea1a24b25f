// Boxes, masks, clicks and captions, drawn in picture coordinates with lines of a fixed width on screen.

const RIM = "#000a"; // so that a line shows on any colour

export function pathOf(contours) {
  const path = new Path2D();
  for (const points of contours) {
    path.moveTo(points[0], points[1]);
    for (let at = 2; at < points.length; at += 2) path.lineTo(points[at], points[at + 1]);
    path.closePath();
  }
  return path;
}

export class Pen {
  constructor(context, stage) {
    Object.assign(this, { context, stage, pixel: 1 / stage.scale });
  }

  line(path, colour, { width = 2, isDashed = false } = {}) {
    const { context, pixel } = this;
    context.lineJoin = "round";
    context.setLineDash(isDashed ? [6 * pixel, 4 * pixel] : []);
    for (const [strokeStyle, across] of [
      [RIM, width + 1.5],
      [colour, width],
    ]) {
      Object.assign(context, { strokeStyle, lineWidth: across * pixel }).stroke(path);
    }
  }

  box(box, colour, style) {
    const path = new Path2D();
    path.rect(...box);
    this.line(path, colour, style);
  }

  mask(path, colour) {
    this.context.fillStyle = `${colour}50`;
    this.context.fill(path, "evenodd");
    this.line(path, colour, { width: 1.25 });
  }

  // A plus on each pixel that was said to be on an object, and a minus on each that was not.
  clicks({ points, exclude }) {
    for (const [pixels, isOn] of [
      [points, true],
      [exclude, false],
    ]) {
      for (const [x, y] of pixels) {
        this.#onScreen(x + 0.5, y + 0.5, (context) => {
          context.beginPath();
          context.arc(0, 0, 6.5, 0, 2 * Math.PI);
          Object.assign(context, {
            fillStyle: isOn ? "#fff" : "#000",
            strokeStyle: isOn ? "#000" : "#fff",
            lineWidth: 1.5,
          });
          context.fill();
          context.stroke();
          context.fillStyle = context.strokeStyle;
          context.fillRect(-3.5, -1, 7, 2);
          if (isOn) context.fillRect(-1, -3.5, 2, 7);
        });
      }
    }
  }

  // On a tab above the point, which is moved to stay on the canvas.
  caption(text, x, y, colour) {
    const { left, top, scale, canvas } = this.stage;
    this.#onScreen(x, y, (context) => {
      context.font = "600 11.5px system-ui";
      const width = context.measureText(text).width + 8;
      const [across, down] = [left + x * scale, top + y * scale];
      if (across < -width || down < -40 || across > canvas.clientWidth) return;
      context.translate(Math.min(0, canvas.clientWidth - across - width), Math.max(0, 17 - down));
      context.fillStyle = colour;
      context.fillRect(-1, -17, width, 17);
      context.fillStyle = "#000";
      context.fillText(text, 3, -4.5);
    });
  }

  #onScreen(x, y, draw) {
    this.context.save();
    this.context.transform(this.pixel, 0, 0, this.pixel, x, y);
    this.context.setLineDash([]);
    draw(this.context);
    this.context.restore();
  }
}
