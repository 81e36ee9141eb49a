from seatrial._demo import estimator


def test_the_sound_rule_passes_and_the_peek_alone_fails_the_other():
    (sound, _), (leaky, _) = estimator.run()

    assert sound.status == "pass"
    assert [check.name for check in leaky.checks if check.status == "fail"] == ["no_lookahead"]
    assert sound["out_of_sample"].charts
