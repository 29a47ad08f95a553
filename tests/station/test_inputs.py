from mime_collect.station.inputs import Inputs


def presses(levels):
    inputs = Inputs()
    return [press.at for now, down in levels for press in inputs.button(now, "left", "ok", down)]


def test_a_held_or_bouncing_button_is_one_press():
    bounce = [
        (1.0, True),
        (1.01, False),
        (1.02, True),
        (5.0, True),
        (6.0, False),
        (6.01, True),
        (6.02, False),
    ]
    assert presses([(0, False), *bounce, (7, True)]) == [1.0, 7]


def test_a_button_that_is_down_from_the_start_is_no_press():
    assert presses([(0, True), (1, True), (2, False)]) == []


def test_the_wheel_wraps():
    inputs = Inputs()
    assert [p.clicks for at in (254, 255, 1, 1, 253) for p in inputs.wheel(0, "left", at)] == [
        1,
        2,
        -4,
    ]
