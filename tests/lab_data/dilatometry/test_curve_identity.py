"""A run is known by its curve. The runs are simulated, but for those of ``shared_data``."""

from dataclasses import replace

import numpy as np
import pytest

from lab_data.dilatometry import Curve, Match, find_export, fingerprint
from scripts import benchmark_dilatometry as benchmark
from scripts.simulated_runs import Instrument, Steel, Treatment, simulate

RUN = simulate(Steel(), Treatment(), Instrument())


def part(curve, rows):
    return Curve(curve.time[rows], curve.temperature[rows], strain=curve.strain[rows])


def rounded(curve, seconds=3, kelvins=1, microns=2):
    length = np.round(curve.strain * 1e4, microns)
    return Curve(curve.time.round(seconds), curve.temperature.round(kelvins), length)


def digits(values, count):
    return np.array([float(f"{number:.{count}g}") for number in values])


def match(first, second):
    found = find_export(second, {"first": fingerprint(first)}, lambda key: first)
    return found[1] if found else Match.OTHER


EXPORTS = {
    "itself": lambda run: run,
    "rounded": rounded,
    "coarsely rounded": lambda run: rounded(run, 1, 0, 1),
    "whole seconds": lambda run: rounded(run, 0),
    "minutes": lambda run: replace(run, time=np.round(run.time / 60, 4) * 60),
    "four digits": lambda run: replace(run, strain=digits(run.strain, 4)),
    "other zero and sign": lambda run: replace(run, strain=1 - run.strain),
    "clock of the day": lambda run: replace(run, time=run.time + 36_000),
}


@pytest.mark.parametrize("export", EXPORTS.values(), ids=EXPORTS)
def test_another_export_is_the_same_run_and_a_sister_is_not(export):
    assert match(RUN, export(RUN)) == match(export(RUN), RUN) == Match.SAME
    sister = simulate(Steel(), Treatment(), Instrument(), seed=1)
    assert match(RUN, export(sister)) == match(export(sister), RUN) == Match.OTHER


@pytest.mark.parametrize("step", [2, 3, 10, 25])
def test_thinned_rows_add_nothing_and_all_rows_do(step):
    thinned = rounded(part(RUN, slice(1, None, step)))
    assert (match(RUN, thinned), match(thinned, RUN)) == (Match.SAME, Match.LONGER)


@pytest.mark.parametrize("rows", [slice(600), slice(4300), slice(-200), slice(2900, 4800)])
def test_a_part_is_shorter_even_on_its_own_clock(rows):
    cut = part(RUN, rows)
    cut = rounded(replace(cut, time=cut.time - RUN.time[rows.start]) if rows.start else cut)
    assert (match(RUN, cut), match(cut, RUN)) == (Match.SHORTER, Match.LONGER)


@pytest.mark.parametrize("seconds", [0.1, 0.7, 2, 5])
def test_an_export_on_another_clock_is_the_same_run(seconds):
    def resampled(run):
        time = np.arange(run.time[0], run.time[-1], seconds)
        heat, strain = (np.interp(time, run.time, each) for each in (run.temperature, run.strain))
        return rounded(Curve(time, heat, strain=strain), kelvins=2, microns=3)

    assert match(RUN, resampled(RUN)) == Match.SAME
    assert match(resampled(RUN), RUN) != Match.OTHER
    sister = resampled(simulate(Steel(), Treatment(), Instrument(), seed=1))
    assert match(RUN, sister) == match(sister, RUN) == Match.OTHER


def averaged(curve, rows, step):
    time, temperature, signal = (
        np.convolve(each, np.ones(rows) / rows, "valid")[::step] for each in curve.channels()
    )
    return Curve(time, temperature, strain=signal)


@pytest.mark.parametrize(("rows", "step"), [(2, 2), (3, 3), (10, 10), (25, 25), (5, 1)])
def test_an_export_that_averages_rows_is_the_same_run(rows, step):
    export = averaged(RUN, rows, step)
    assert Match.OTHER not in (match(RUN, export), match(export, RUN))
    sister = averaged(simulate(Steel(), Treatment(), Instrument(), seed=1), rows, step)
    assert match(RUN, sister) == match(sister, RUN) == Match.OTHER


def test_equal_noise_does_not_make_two_steels_one():
    assert match(RUN, simulate(Steel(t90=320), Treatment(), Instrument())) == Match.OTHER


@pytest.mark.parametrize(
    "export",
    [
        *EXPORTS.values(),
        lambda run: part(run, slice(1, None, 10)),
        lambda run: part(run, slice(2900, 4800)),
        lambda run: averaged(run, 3, 3),
        lambda run: replace(run, time=None),
    ],
)
def test_an_export_is_found_among_many_sisters_by_reading_few(export, sisters, fingerprints):
    read = []

    def load(key):
        read.append(key)
        return sisters[key]

    assert find_export(export(sisters[17]), fingerprints, load)[0] == 17
    assert find_export(export(RUN), fingerprints, load) is None
    assert len(read) <= 8


@pytest.fixture(scope="module")
def sisters():
    return [simulate(Steel(), Treatment(), Instrument(), seed) for seed in range(1, 51)]


@pytest.fixture(scope="module")
def fingerprints(sisters):
    return {key: fingerprint(run) for key, run in enumerate(sisters)}


def test_of_the_real_files_only_two_are_one_run(shared_data):
    folders = ("nishikawa-phd", "nassehk-cct", "collins-sa540")
    paths = [p for name in folders for p in (shared_data / "dilatometry" / name).glob("*.[ac]s?")]
    curves = {path.name: benchmark.analysis_of(path, "tangent").curve for path in paths}
    marks = {name: fingerprint(curve) for name, curve in curves.items()}
    found = {
        name: find_export(curve, {k: v for k, v in marks.items() if k != name}, curves.get)
        for name, curve in curves.items()
    }
    assert {name: export for name, export in found.items() if export} == {
        "SA540_870_1.asc": ("1.asc", Match.LONGER),
        "1.asc": ("SA540_870_1.asc", Match.SHORTER),
    }
