// Plain words for the names that the controller uses.

const CONCEPTS = {
  goal: "A goal",
  aim: "True aim",
  tracking: "Puck is tracked",
  flight: "Puck's path",
  pace: "Puck's slowing",
  rails: "Bank shots",
  placement: "Paddle's motion",
  contact: "Paddle's strike",
  corners_in_place: "Table's corners",
  paddle_in_place: "Paddle's place",
  paddle_on_time: "Paddle's timing",
  phantoms_true: "Nothing else is wrong",
  steps_kept: "No steps lost",
  camera_fixed: "Camera has not moved",
  camera_prompt: "Camera is not late",
  air_even: "Air is even",
  table_level: "Table is level",
  motors_in_step: "Motors keep in step",
  motors_alike: "Neither motor is slow",
  belts_tight: "Belts are tight",
  paddle_to_scale: "Scale is right",
  cross_axis_square: "Cross axis is square",
  long_axis_square: "Long axis is square",
  paddle_firm: "Paddle is firm",
  paddle_stays: "Paddle does not creep",
  contact_steady: "Strikes repeat",
  no_play: "No backlash",
  scale_right: "Steps per metre are right",
  gantry_square: "Gantry is square",
  mount_tight: "Paddle's mount is tight",
  no_creep: "Nothing shifts as it warms",
  same_puck: "Same puck",
  same_paddle: "Same paddle",
};
const WITH_TERM = {
  bounce: (rail) => `bounce off the ${rail} rail`,
  rail_sound: (rail) => `${rail} rail is sound`,
  level: (axis) => `no drift ${axis}`,
};
const LANES = {
  direct: "direct",
  left: "left bank",
  right: "right bank",
};

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const spaced = (name) => name.replaceAll(/[-_]/g, " ");
export const laneName = (lane) => LANES[lane] ?? `bank off ${lane.replace("near", "end").replaceAll("-", ", ")}`;
/** The name of a lane's colour. All lanes that were learned by imitation share one. */
export const laneColour = (lane) => (lane && !(lane in LANES) ? "copied" : (lane ?? ""));

/** A concept of the theory, such as `bounce(far)`. One that the owner added is only tidied. */
export function conceptName(concept) {
  const [name, term] = concept.split(/[()]/);
  if (!term) return CONCEPTS[name] ?? capital(spaced(name));
  return capital(WITH_TERM[name]?.(term) ?? `${spaced(name)}: ${spaced(term)}`);
}

/** A sentence from the controller, with any concept in it put into words. */
export const plain = (text) =>
  text.replaceAll("m/s2", "m/s²").replaceAll(/\b[a-z_]+\([a-z_]+\)|\b[a-z]+(_[a-z]+)+\b/g, (each) => conceptName(each).toLowerCase());

/** What the rig is doing or asks for, as one sentence; `null` in ordinary play. */
export function advice(live) {
  if (live.announcement) return live.announcement;
  switch (live.state) {
    case "stopped":
      return `Stopped: ${(live.stop_cause ?? "").replace(/\.$/, "")}. Press Arm to go on.`;
    case "disarmed":
      return "The paddle will not move until you press Arm.";
    default:
      return live.request;
  }
}
