// The last few shots, each on a small table beside its phantom.

import { byId, html, svg } from "./dom.js";
import { onPanel } from "./link.js";
import { conceptName, laneColour, laneName } from "./words.js";

const SLOTS = 6; // Empty ones are drawn too, so that nothing below moves as shots land.

let rig;

onPanel("rig", (panel) => (rig = panel));
onPanel("learning", ({ flights }) => {
  const figures = Array.from({ length: SLOTS }, (_, index) => figure(flights.at(-1 - index)));
  byId("flights").replaceChildren(...figures);
});

function figure(flight) {
  const { length_m: length, width_m: width, corner_radius_m: rx } = rig.table;
  const table = svg("rect", { class: "ice", width: length, height: width, rx });
  const drawing = svg("g", { transform: "scale(1 -1)" }, table, flight ? paths(flight) : []);
  const picture = svg("svg", { viewBox: `0 ${-width} ${length} ${width}` }, drawing);
  const caption = html("figcaption", {}, flight ? describe(flight) : []);
  return html("figure", { class: laneColour(flight?.lane) }, picture, caption);
}

function paths(flight) {
  const radius = rig.puck_radius_m;
  const contact = [flight.puck_x_m, flight.puck_y_m];
  const target = [rig.table.length_m - radius, flight.target_y_m];
  const phantom = hasPhantom(flight) && phantomPath(flight, contact, target);
  return [
    svg("circle", { class: "target", cx: target[0], cy: target[1], r: radius / 2 }),
    phantom && svg("polyline", { class: "trace phantom", points: phantom }),
    svg("polyline", { class: "trace", points: [contact, flight.seen] }),
    svg("circle", { class: "dot", cx: contact[0], cy: contact[1], r: radius * 0.7 }),
  ];
}

const hasPhantom = ({ phantom_rad, miss_m, failure }) => phantom_rad !== null && miss_m !== null && !failure;

/** The path to the target. A bank bends it as the rail bent the shot that was seen. */
function phantomPath({ lane, seen, miss_m: miss }, [x0, y0], [x1, y1]) {
  if (lane === "direct") return [[x0, y0], [x1, y1]];
  const rail = { left: rig.table.width_m - rig.puck_radius_m, right: rig.puck_radius_m }[lane];
  if (!rail || !seen.length) return null;
  const gap = (y) => Math.abs(rail - y);
  const [bank] = seen.reduce((nearest, point) => (gap(point[1]) < gap(nearest[1]) ? point : nearest));
  // The run after the bank, over the run before it, grows with the distance from the rail at the end.
  const ratio = ((x1 - bank) / (bank - x0)) * (gap(y1) / gap(y1 + miss));
  return [[x0, y0], [x0 + (x1 - x0) / (1 + ratio || 1), rail], [x1, y1]];
}

function describe(flight) {
  const degrees = (angle) => `${((angle * 180) / Math.PI).toFixed(1)}°`;
  const miss = flight.miss_m === null ? "unseen" : `${Math.abs(flight.miss_m * 1e3).toFixed(0)} mm off`;
  const lesson = hasPhantom(flight)
    ? `played ${degrees(flight.angle_rad)}, phantom ${degrees(flight.phantom_rad)}`
    : flight.failure
      ? `held back: ${conceptName(flight.failure).toLowerCase()}`
      : "no phantom";
  return [html("b", {}, `${flight.id} ${laneName(flight.lane)}`), `, ${miss}`, html("br", {}), lesson];
}
