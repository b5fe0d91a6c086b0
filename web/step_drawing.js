// Draws a step's lanes on a canvas.
import { blankCanvas, colourOf } from "./dom.js";
import { ticksBetween } from "./times.js";

/**
 * @typedef {import("./step_lanes.js").Box} Box
 * @typedef {import("./step_lanes.js").Lane} Lane
 * @typedef {object} Scene
 * @property {Lane[]} lanes
 * @property {number} seconds the step's length
 * @property {import("./zoom.js").View} view in seconds
 * @property {Box | null} picked
 * @property {[number, number] | null} dragged
 */

export const STEP_MARGIN = 92;
const STEP_AXIS_HEIGHT = 22;
const LEAST_LABELLED_WIDTH = 36;
// These colours are too dark for black text.
const DARK_KINDS = ["matmul", "attention", "reduction", "optimiser", "copies", "other"];

/**
 * Each lane's top and height. The GPU's lanes stand apart from the host's.
 * @param {Lane[]} lanes
 */
export function laneRows(lanes) {
  let next = STEP_AXIS_HEIGHT;
  return lanes.map((lane, i) => {
    const top = next + (lane.isStream && i > 0 && !lanes[i - 1].isStream ? 12 : 0);
    const height = lane.isStream ? 34 : 20;
    next = top + height + 2;
    return { top, height };
  });
}

export class StepPainter {
  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
    /** @type {Map<string, string>} */
    this.colours = new Map();
  }

  /**
   * Every kind has a swatch in the legend, beside the canvas.
   * @param {string} kind
   */
  fillOf(kind) {
    const swatch = this.colours.has(kind)
      ? null
      : this.canvas.parentElement?.querySelector(`.swatch.${kind}`);
    if (swatch) this.colours.set(kind, colourOf(swatch, "--colour"));
    return this.colours.get(kind) ?? "";
  }

  /** @param {Scene} scene */
  draw(scene) {
    const rows = laneRows(scene.lanes);
    const bottom = Math.max(...rows.map(({ top, height }) => top + height));
    const pen = blankCanvas(this.canvas, bottom + 2);
    const width = this.canvas.clientWidth - STEP_MARGIN;
    const { from, span } = scene.view;
    const xOf = (/** @type {number} */ seconds) => STEP_MARGIN + ((seconds - from) / span) * width;
    const [ink, faint, rule] = ["--ink", "--faint", "--rule"].map((name) =>
      colourOf(this.canvas, name),
    );
    this.colours = new Map([["host", rule]]);

    pen.fillStyle = faint;
    pen.textAlign = "right";
    for (const [i, { top, height }] of rows.entries()) {
      pen.fillText(scene.lanes[i].name, STEP_MARGIN - 8, top + height / 2);
    }
    pen.textAlign = "left";
    pen.rect(STEP_MARGIN, 0, width, bottom + 2);
    pen.clip();
    for (const { seconds, text } of ticksBetween(from, from + span, width, scene.seconds)) {
      pen.fillRect(xOf(seconds), 2, 1, STEP_AXIS_HEIGHT - 6);
      pen.fillText(text, xOf(seconds) + 4, STEP_AXIS_HEIGHT / 2 - 1);
    }
    for (const [i, { top, height }] of rows.entries()) {
      for (const box of scene.lanes[i].boxes) {
        if (box.end < from || box.begin > from + span) continue;
        const left = Math.max(xOf(box.begin), STEP_MARGIN);
        const frame = new DOMRect(
          left,
          top,
          Math.min(xOf(box.end), STEP_MARGIN + width) - left,
          height,
        );
        this.drawBox(pen, box, frame, ink);
      }
      const { picked } = scene;
      if (!picked || !scene.lanes[i].boxes.includes(picked)) continue;
      pen.strokeStyle = ink;
      pen.lineWidth = 1.5;
      pen.beginPath();
      pen.rect(xOf(picked.begin), top, xOf(picked.end) - xOf(picked.begin), height);
      if (picked.launched !== undefined) {
        const firstStream = rows[scene.lanes.findIndex((lane) => lane.isStream)];
        pen.moveTo(xOf(picked.launched), firstStream.top - 13);
        pen.lineTo(xOf(picked.begin), top);
      }
      pen.stroke();
    }
    if (!scene.dragged) return;
    pen.globalAlpha = 0.2;
    pen.fillStyle = colourOf(this.canvas, "--accent");
    pen.fillRect(xOf(scene.dragged[0]), 0, xOf(scene.dragged[1]) - xOf(scene.dragged[0]), bottom);
  }

  /**
   * A box that is narrower than a pixel tints it in proportion, so that no share is overstated.
   * @param {CanvasRenderingContext2D} pen
   * @param {Box} box
   * @param {DOMRect} frame
   * @param {string} ink
   */
  drawBox(pen, box, { x, y, width, height }, ink) {
    pen.fillStyle = this.fillOf(box.kind);
    pen.fillRect(x, y, width > 6 ? width - 1 : width, height);
    if (width < LEAST_LABELLED_WIDTH) return;
    pen.save();
    pen.beginPath();
    pen.rect(x, y, width - 4, height);
    pen.clip();
    pen.fillStyle = box.kind === "host" ? ink : DARK_KINDS.includes(box.kind) ? "#fff" : "#000";
    const text = box.kind === "host" ? withLineInView(pen, box.label, width - 8) : box.label;
    pen.fillText(text, x + 4, y + height / 2);
    pen.restore();
  }
}

/**
 * Cuts the start of a label such as "train.py:48  main", until its line number fits.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} label
 * @param {number} width
 */
function withLineInView(pen, label, width) {
  const place = /^.*:\d+/.exec(label)?.[0] ?? "";
  const fits = (/** @type {string} */ text) => pen.measureText(text).width <= width;
  if (fits(place)) return label;
  let cut = 1;
  while (cut < place.lastIndexOf(":") && !fits(`…${place.slice(cut)}`)) cut += 1;
  return `…${place.slice(cut)}`;
}
