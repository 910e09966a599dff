// The live table. Everything is drawn in metres; `view` lays the table along the canvas's longer
// side, with the robot at the left or at the top.

import { byId } from "./dom.js";
import { onPanel, stream } from "./link.js";
import { laneColour } from "./words.js";

const RAIL = 0.035; // of the table's width
const TRAIL_S = 0.18;
const FLASH_MS = 700;
const PUCK = "#ffd257";

const canvas = byId("table");
const pen = canvas.getContext("2d", { alpha: false }); // nothing behind it need be drawn
const theme = getComputedStyle(document.documentElement);
const colour = (name) => theme.getPropertyValue(`--${name}`);

let rig;
let live;
let view = new DOMMatrix();
let trail = [];
let flash = { at: -Infinity };
let pointed = false;
let requested = false;

const playing = () => live?.mode === "game" && live.opponent === "you";

onPanel("rig", (panel) => (rig = panel));
onPanel("live", (panel) => {
  if (panel.goals_for > live?.goals_for) flash = { at: performance.now(), end: 1 };
  if (panel.goals_against > live?.goals_against) flash = { at: performance.now(), end: 0 };
  // The camera misses a mallet now and then, and it must not blink.
  live = { ...panel, mallet: panel.mallet ?? (panel.mode === "game" ? live?.mallet : null) };
  const recent = trail.filter(({ t }) => t > live.t - TRAIL_S);
  trail = live.puck ? [...recent, { ...live.puck, t: live.t }] : [];
  pointed &&= playing();
  canvas.classList.toggle("playing", playing());
  redraw();
});
new ResizeObserver(redraw).observe(canvas);

for (const type of ["pointerdown", "pointermove"]) {
  canvas.addEventListener(type, (event) => {
    if (!playing()) return;
    const pixel = { x: event.offsetX * devicePixelRatio, y: event.offsetY * devicePixelRatio };
    const { x, y } = view.inverse().transformPoint(pixel);
    pointed = true;
    stream({ command: "point", x, y });
  });
}

function redraw() {
  if (requested || !rig || !live) return;
  requested = true;
  requestAnimationFrame(() => {
    requested = false;
    fit();
    drawTable();
    pen.save();
    pen.beginPath();
    pen.rect(0, 0, rig.table.length_m, rig.table.width_m);
    pen.clip();
    drawPlay();
    pen.restore();
    if (playing() && !pointed) invite();
  });
}

function fit() {
  const width = Math.round(canvas.clientWidth * devicePixelRatio);
  const height = Math.round(canvas.clientHeight * devicePixelRatio);
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const { length_m: length, width_m: across } = rig.table;
  const rails = 3 * RAIL * across;
  const [long, short] = [Math.max(width, height), Math.min(width, height)];
  const scale = Math.min(long / (length + rails), short / (across + rails));
  const axes = height > width ? [0, scale, scale, 0] : [scale, 0, 0, -scale];
  view = new DOMMatrix([...axes, width / 2, height / 2]).translate(-length / 2, -across / 2);
  pen.resetTransform();
  box(0, 0, width, height, 0, colour("card"));
  pen.setTransform(view);
  pen.lineCap = pen.lineJoin = "round";
}

function drawTable() {
  const { length_m: length, width_m: width, goal_width_m: goal, corner_radius_m: corner } = rig.table;
  const rail = RAIL * width;
  box(-rail, -rail, length + 2 * rail, width + 2 * rail, corner + rail, "#31435f");
  box(0, 0, length, width, corner, "#0c1a2e");
  const marking = { style: "#1f3858", width: rail / 5 };
  line([[length / 2, 0], [length / 2, width]], marking);
  arc(length / 2, width / 2, width / 7, marking);
  arc(0, width / 2, goal * 0.6, marking, -Math.PI / 2, Math.PI / 2);
  arc(length, width / 2, goal * 0.6, marking, Math.PI / 2, (3 * Math.PI) / 2);
  box(-rail, (width - goal) / 2, rail, goal, 0, colour("accent"));
  box(length, (width - goal) / 2, rail, goal, 0, colour("bad"));

  const age = (performance.now() - flash.at) / FLASH_MS;
  if (age < 1) {
    pen.globalAlpha = 0.35 * (1 - age);
    box((flash.end * length) / 2, 0, length / 2, width, corner, colour(flash.end ? "accent" : "bad"));
    pen.globalAlpha = 1;
  }
}

function drawPlay() {
  const radius = rig.puck_radius_m;
  const thin = radius / 7;
  if (live.path) line(live.path, { style: "#c5d4ea", width: thin, dash: [0, 3 * thin] });
  if (live.shot) {
    const planned = { style: colour(laneColour(live.lane)) || colour("text"), width: thin };
    line(live.shot, planned);
    arc(...live.shot[0], radius, planned);
  }
  trail.forEach(({ x, y }, index) => {
    const youth = (index + 1) / trail.length;
    pen.globalAlpha = 0.1 * youth;
    disc(x, y, radius * (0.4 + 0.6 * youth), PUCK);
  });
  pen.globalAlpha = 1;
  if (live.paddle) mallet(live.paddle, colour(live.state === "armed" ? "accent" : "quiet"));
  if (live.mallet) mallet(live.mallet, colour("bad"));
  if (live.puck) {
    disc(live.puck.x, live.puck.y, radius, PUCK);
    arc(live.puck.x, live.puck.y, radius * 0.65, { style: "#0003", width: thin });
  }
}

function invite() {
  const { length_m: length, width_m: width } = rig.table;
  const { x, y } = view.transformPoint({ x: 0.55 * length, y: width / 2 });
  pen.resetTransform();
  pen.font = `600 ${16 * devicePixelRatio}px system-ui, sans-serif`;
  pen.textAlign = "center";
  pen.fillStyle = colour("text");
  pen.fillText("The red mallet follows you", x, y);
}

function mallet({ x, y }, style) {
  const radius = rig.paddle_radius_m;
  disc(x, y, radius, style);
  disc(x, y, radius * 0.75, "#0004");
  disc(x, y, radius * 0.42, style);
}

function box(x, y, length, width, corner, style) {
  pen.beginPath();
  pen.roundRect(x, y, length, width, corner);
  pen.fillStyle = style;
  pen.fill();
}

function disc(x, y, radius, style) {
  box(x - radius, y - radius, 2 * radius, 2 * radius, radius, style);
}

function arc(x, y, radius, look, from = 0, to = 2 * Math.PI) {
  pen.beginPath();
  pen.arc(x, y, radius, from, to);
  stroke(look);
}

function line(points, look) {
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  stroke(look);
}

function stroke({ style, width, dash = [] }) {
  pen.strokeStyle = style;
  pen.lineWidth = width;
  pen.setLineDash(dash);
  pen.stroke();
}
