import io
import random
from dataclasses import replace

import numpy as np
import pytest

from phantompuck.app.replay.checks import TableCheck
from phantompuck.app.replay.reading import Row
from phantompuck.app.replay.running import Replay
from phantompuck.controller.estimation import PuckState, TableModel, fly
from phantompuck.core.errors import BadInput
from phantompuck.core.spec import load_spec
from tests.cli import run, run_json
from tests.controller.estimation.tracks import MODEL, SPEC, bank_shot, distance, flown, seen, table

REAL = table(drag_per_s=0.05, rail_restitution=0.7, rail_friction=0.25, left={"inset_m": 0.004})
SHOT_FRAMES, HORIZON_FRAMES = 80, 20


@pytest.fixture(scope="module")
def truth():
    rng, states = random.Random(0), []
    for _ in range(30):
        states += flown(REAL, bank_shot(rng, len(states) / 80), SHOT_FRAMES)
    return states


@pytest.fixture(scope="module")
def lines(truth):
    times, places = seen(truth, 0.0005, jitter_s=0.0003)
    return ["t,x,y\n"] + [
        f"{t:.5f},{x:.5f},{y:.5f}\n" for t, (x, y) in zip(times, places, strict=True)
    ]


@pytest.fixture
def track(lines, tmp_path):
    path = tmp_path / "track.csv"
    path.write_text("".join(lines))
    return path


@pytest.fixture
def rig(tmp_path):
    path = tmp_path / "table.toml"
    path.write_text("[table]\nlength_m = 1.948\nwidth_m = 1.038\n[puck]\nradius_m = 0.03165\n")
    return path


def test_each_row_gets_a_prediction_from_the_rows_so_far(track, rig, lines, truth):
    output = run("replay", track, "--rig", rig).stdout
    rows = np.genfromtxt(io.StringIO(output), delimiter=",", names=True)
    assert rows.dtype.names == ("t", "x", "y", "vx", "vy", "pred_x", "pred_y")
    assert rows["t"].tolist() == [float(line.split(",")[0]) for line in lines[1:]]
    assert np.isnan(rows["x"][0])
    errors = [
        np.hypot(rows["pred_x"][i] - later.x, rows["pred_y"][i] - later.y)
        for i, later in enumerate(truth[HORIZON_FRAMES:])
        if i > 800 and 10 < i % SHOT_FRAMES < SHOT_FRAMES - HORIZON_FRAMES
    ]
    assert np.median(errors) < 0.003

    piped = run("replay", "-", "--rig", rig, input="".join(lines[:1001]), stdin=None).stdout
    assert piped.splitlines() == output.splitlines()[:1001]


def test_the_written_rig_is_a_twin_that_the_simulator_runs(track, rig, tmp_path):
    twin = tmp_path / "twin.toml"
    report = run_json("replay", track, "--rig", rig, "--write-rig", twin)
    spec = load_spec(twin)
    model = TableModel.nominal(spec)
    assert model.summary() == pytest.approx(report["table"], abs=1e-5)
    assert (spec.camera.fps, spec.camera.noise_m) == pytest.approx((80, 0.0005), rel=0.15)
    starts = [bank_shot(random.Random(seed)) for seed in range(20)]
    assert np.median([distance(fly(model, s, 0.5), fly(REAL, s, 0.5)) for s in starts]) < 0.005
    assert run_json("learn", "--rig", twin, "--shots", 2)["total_shots"] == 2


def test_no_file_is_overwritten(track, rig):
    before = rig.read_text()
    result = run("replay", track, "--rig", rig, "--write-rig", rig)
    assert (result.returncode, result.stdout, rig.read_text()) == (2, "", before)


def test_state_is_resumed_and_saved_only_on_request(track, rig, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "home"))
    state, empty = tmp_path / "state", tmp_path / "empty.csv"
    empty.write_text("t,x,y\n")
    learned = run_json("replay", track, "--rig", rig, "--state", state)["table"]
    assert learned["left_rail_restitution"] == pytest.approx(0.7, abs=0.02)
    assert run_json("status", "--rig", rig, "--state", state)["table"] == learned
    assert run_json("replay", empty, "--rig", rig, "--state", state)["table"] == learned
    assert run_json("replay", empty, "--rig", rig)["table"]["left_rail_restitution"] == 0.85
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize("horizon", ["-1", "nan", "60"])
def test_an_impossible_horizon_is_refused(track, horizon):
    result = run("replay", track, "--horizon", horizon)
    assert result.returncode == 2
    assert "--horizon" in result.stderr


@pytest.mark.parametrize(
    ("seconds", "metres", "message"), [(1000, 1, "t_ms"), (-1, 1, "Sort"), (1, 1000, "x_mm")]
)
def test_a_track_in_other_units_or_backwards_is_refused(truth, seconds, metres, message):
    replay = Replay(SPEC, 0.25)
    for state in truth[:100]:
        replay.step(Row(state.time * seconds, (state.x * metres, state.y * metres)))
    with pytest.raises(BadInput, match=message):
        replay.finish()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t, x, y: (int(t), x, y), "--fps"),
        (lambda t, x, y: (0.0, x, y), "--fps"),
        (lambda t, x, y: (t, x / 10, y / 10), r"left rail at y = 0\.13"),
        (lambda t, x, y: (t, x, 1.1 * y), r"left rail at y = 1\.13"),
        (lambda t, x, y: (t, x, 0.9 * y), r"left rail at y = 0\.93"),
    ],
    ids=["whole seconds", "constant", "a tenth", "wider", "narrower"],
)
def test_a_track_that_does_not_fit_the_table_or_the_clock_is_refused(lines, change, message):
    replay = Replay(SPEC, 0.25)
    for line in lines[1:1500]:
        time, *puck = change(*map(float, line.split(",")))
        replay.step(Row(time, tuple(puck)))
    with pytest.raises(BadInput, match=message):
        replay.finish()


def returned_by_a_mallet(spec, times):
    """Checks a track in which a mallet meets each bank shot before the far rail, anywhere."""
    check, rng, time = TableCheck(spec), random.Random(0), 0.0
    for _ in range(times):
        state = PuckState(time, 0.6, 0.5, 2.0, rng.choice((-1, 1)) * rng.uniform(2.8, 3.4))
        turn_at = rng.uniform(1.83, 1.9)
        while state.x >= 0.6:
            check.add(Row(state.time, (state.x, state.y)))
            state = fly(MODEL, state, time := state.time + 1 / 80)
            if state.x > turn_at and state.vx > 0:
                state = replace(state, vx=-2.5, vy=rng.uniform(-1, 1))
    check.check()


def with_length(length_m):
    return SPEC.model_copy(update={"table": SPEC.table.model_copy(update={"length_m": length_m})})


def test_a_table_that_is_stated_too_short_is_refused_with_no_bounce_off_its_far_rail():
    with pytest.raises(BadInput, match=r"through the far rail at x = 1\.75"):
        returned_by_a_mallet(with_length(1.75), 24)


def test_a_length_that_the_track_cannot_confirm_draws_a_warning(caplog):
    returned_by_a_mallet(with_length(2.15), 24)
    assert "never seen to bounce off the far rail at x = 2.15" in caplog.text


def test_no_twin_is_written_from_a_track_with_no_bounces(track, rig, lines, tmp_path):
    track.write_text("".join(lines[:20]))
    result = run("replay", track, "--rig", rig, "--write-rig", tmp_path / "twin.toml")
    assert (result.returncode, "too few" in result.stderr) == (2, True)
    assert not (tmp_path / "twin.toml").exists()


def test_stamps_in_unix_time_give_the_same_predictions(truth):
    def last(origin):
        replay = Replay(SPEC, 0.25)
        return [replay.step(Row(origin + s.time, (s.x, s.y))) for s in truth[:430]][-1].ahead

    assert distance(last(1.8e9), last(0.0)) < 0.001
