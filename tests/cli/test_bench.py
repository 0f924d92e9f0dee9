"""The benchmarks run and report; how fast is no business of a test."""

from helpers import weir


def test_figures_stand_beside_baselines_and_floors():
    figures = weir("bench", "aec-cpu", "--seconds", 0.2, "--json").json["figures"]
    assert figures[0]["baseline_is"] == "speexdsp"
    assert all(figures[0][key] > 0 for key in ("value", "baseline", "floor"))


def test_the_baseline_matches_its_published_figures(data):
    figures = weir("bench", "aec-real", "--data", data, "--device", "cpu", "--json").json["figures"]
    published = [13.3, 19.8, 8.5, 1.6, 11.7, 4.9]
    assert all(abs(f["baseline"] - db) < 0.2 for f, db in zip(figures[:6], published, strict=True))


def test_a_named_benchmark_is_never_skipped():
    assert "aec-64 cannot run" in weir("bench", "aec-64", "--device", "cpu", code=1).log
