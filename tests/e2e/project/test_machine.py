"""The product gets all that the machine allows, so no other test passes on a lesser capture."""

import json

import machine


def test_doctor_and_a_capture_have_the_access_that_the_kernel_gives(tickscope):
    rows = json.loads(tickscope.run("doctor", "--format", "json").stdout)
    assert [row["detail"] for row in rows if row["check"] == "access"] == [machine.access_level()]
    capture = tickscope.record("--", "true")
    access = capture.value("SELECT value FROM metadata WHERE key = 'access'")
    assert access == machine.access_level()
