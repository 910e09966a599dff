// The miss per shot, and the strategy with its uncertainty.

import { byId, setText, svg } from "./dom.js";
import { onPanel } from "./link.js";
import { laneColour } from "./words.js";

const MARGIN = { left: 62, right: 14, top: 22, bottom: 38 };
const SMOOTHING = 7;
const FEWEST_SHOTS = 20;
const SCALE_MM = { least: 50, most: 120 }; // One wild shot must not flatten the rest.
const DEGREES = 180 / Math.PI;

chart("misses", "learning", ({ misses }, frame) => {
  const millimetres = (shot) => Math.abs(shot.miss_m) * 1e3;
  const seen = misses.filter((shot) => shot.miss_m !== null);
  const running = seen.map((shot, index) => {
    const recent = seen.slice(Math.max(0, index + 1 - SMOOTHING), index + 1);
    return [shot.id, quantile(recent.map(millimetres), 0.5)];
  });
  setText("miss-summary", seen.length ? `now ${running.at(-1)[1].toFixed(0)} mm` : "");

  const first = misses[0]?.id ?? 1;
  const last = Math.max(misses.at(-1)?.id ?? 0, first + FEWEST_SHOTS - 1);
  const top = Math.max(SCALE_MM.least, ...seen.map(millimetres).filter((mm) => mm <= SCALE_MM.most));
  const { x, y, axes } = frame([first - 0.5, last + 0.5], [0, top], "shot", (mm) => `${mm} mm`);
  const mark = (shot) => {
    const above = { x: x(shot.id), y: y(top) - 9, "text-anchor": "middle" };
    if (shot.miss_m === null) return svg("text", above, "×");
    const title = svg("title", {}, `shot ${shot.id}: ${millimetres(shot).toFixed(0)} mm`);
    if (millimetres(shot) > top) return svg("text", { ...above, class: "above" }, "▲", title);
    const place = { cx: x(shot.id), cy: y(millimetres(shot)), r: 3.5 };
    return svg("circle", { ...place, class: `dot ${shot.failure ? "held" : laneColour(shot.lane)}` }, title);
  };
  const points = running.filter(([, miss]) => miss <= top).map(([shot, miss]) => [x(shot), y(miss)]);
  return [...axes, ...misses.map(mark), svg("polyline", { class: "trace", points })];
});

chart("strategy", "strategy", (curves, frame) => {
  const all = Object.values(curves).flat();
  if (!all.length) return [];
  const edge = (point, side) => (point.turn_rad + 2 * side * point.sd_rad) * DEGREES;
  const places = all.map((point) => point.y * 100);
  const reach = Math.max(1, ...all.flatMap((point) => [edge(point, 1), -edge(point, -1)]));
  const across = [Math.min(...places), Math.max(...places)];
  const title = "where the puck is met, in cm from the robot's right";
  const { x, y, axes } = frame(across, [-reach, reach], title, (turn) => `${turn}°`);
  const along = (curve, side) => curve.map((point) => [x(point.y * 100), y(edge(point, side))]);
  const lanes = Object.entries(curves).flatMap(([lane, curve]) => [
    svg("polygon", { class: `band ${lane}`, points: [along(curve, 1), along(curve, -1).reverse()] }),
    svg("polyline", { class: `trace ${lane}`, points: along(curve, 0) }),
  ]);
  return [...axes, ...lanes];
});

/** Keeps the element `id` filled by `draw`, in screen pixels so that text keeps its size. */
function chart(id, panel, draw) {
  const node = byId(id);
  let data;
  const redraw = () => data && node.replaceChildren(...draw(data, frameIn(node)));
  new ResizeObserver(redraw).observe(node.parentNode);
  onPanel(panel, (newest) => {
    data = newest;
    redraw();
  });
}

function frameIn(node) {
  const { width, height } = node.getBoundingClientRect();
  const [left, right] = [MARGIN.left, width - MARGIN.right];
  return (xs, ys, titleX, labelY) => {
    const x = scale(xs, left, right);
    const y = scale(ys, height - MARGIN.bottom, MARGIN.top);
    const rows = ticks(ys).flatMap((tick) => [
      svg("line", { class: "grid", x1: left, x2: right, y1: y(tick), y2: y(tick) }),
      svg("text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, labelY(tick)),
    ]);
    const columns = ticks(xs).map((tick) =>
      svg("text", { x: x(tick), y: height - 21, "text-anchor": "middle" }, String(tick)),
    );
    const middle = { class: "axis", x: (left + right) / 2, y: height - 4, "text-anchor": "middle" };
    return { x, y, axes: [...rows, ...columns, svg("text", middle, titleX)] };
  };
}

function scale([low, high], from, to) {
  return (value) => from + ((to - from) * (value - low)) / (high - low || 1);
}

function ticks([low, high]) {
  const rough = (high - low) / 5 || 1;
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((size) => size * decade).find((size) => size >= rough);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, index) => Number(((first + index) * step).toPrecision(9)));
}

function quantile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.floor(share * values.length)] ?? 0;
}
