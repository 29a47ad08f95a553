import json
import os
import sys
import time
import xmlrpc.client
from itertools import groupby

import numpy as np
import pytest
from ruamel.yaml import YAML

from mime_collect.ros.messages import baxter_type
from mime_collect.study.verify import verify
from tests.support.messages import RIG_TEXT
from tests.support.ros import eventually
from tests.support.takes import add_demo, depth_map, mime

REAL_MD5 = {
    "AssemblyState": "356d9dd237ce73b2667da9235f541933",
    "DigitalIOState": "29d0be3859dae81a66b28f167ecec98c",
    "DigitalOutputCommand": "23f05028c1a699fb83e22401228c3a9e",
    "NavigatorState": "680d121a1f16a32647298b292492fffd",
    "JointCommand": "19bfec8434dd568ab3c633d187c36f2e",
    "EndEffectorState": "ade777f069d738595bc19e246b8ec7a0",
    "EndEffectorCommand": "c003234e90416f2ca02ac7837c42cbb7",
    "EndEffectorProperties": "21b83773ab9a35216d11e427573c76cc",
    "EndpointState": "44bea01d596ff699fa1447bec34167ac",
    "HeadState": "71c43b264307205358e7e49be5601348",
    "HeadPanCommand": "23b8a3f4b7ee9de7099d029e57660a8c",
}


def test_message_classes_have_baxters_md5_sums():
    assert {name: baxter_type(name)._md5sum for name in REAL_MD5} == REAL_MD5
    assert "baxter_core_msgs" not in sys.modules


@pytest.fixture
def record(ros, dataset):
    """The arguments of `mime record`, but for the seconds."""
    (ros.folder / "rig.yaml").write_text(RIG_TEXT)
    return [
        "record",
        "--dataset",
        dataset.path,
        "--rig",
        ros.folder / "rig.yaml",
        "--task",
        "pour",
        "--participant",
        "Bo",
        "--seconds",
    ]


def assert_no_frame_is_lost(take):
    raw = take.streams["head/depth"]
    counts = [int(frame[0, 0]) for frame in raw]
    assert counts == list(range(counts[0], counts[0] + len(raw)))
    assert np.array_equal(raw[-1][1:], depth_map(counts[-1])[1:])


def test_a_killed_take_is_recovered_at_the_next_start(ros, dataset, record):
    ros.start_master()
    ros.python("tests.support.player")
    victim = ros.python("mime_collect.cli", *record, 60)
    eventually(lambda: "recording" in ros.output(victim))
    time.sleep(2)
    victim.kill()
    killed_ns = time.time_ns()
    victim.wait()
    assert "recovered" in mime(*record, 1, env=ros.env).stderr
    killed, whole = (demo.robot[0] for demo in dataset)
    assert killed.interrupted
    assert not whole.interrupted
    assert killed_ns - killed.streams["head/depth"].arrivals_ns[-1] < 1e9
    assert whole.recorded.timebase.recorded_s == pytest.approx(1, abs=0.3)
    assert_no_frame_is_lost(killed)
    assert_no_frame_is_lost(whole)
    assert not verify(dataset)[1]


def test_a_failing_write_ends_the_take_and_harms_no_other(ros, dataset, record):
    add_demo(dataset)
    ros.start_master()
    ros.python("tests.support.player")
    limited = ros.start(
        "prlimit", "--fsize=400000", sys.executable, "-m", "mime_collect.cli", *record, 60
    )
    assert limited.wait(50) == 1
    assert "File too large" in ros.output(limited)
    assert "Traceback" not in ros.output(limited)
    mime("recover", dataset.path)
    assert [demo.interrupted for demo in dataset] == [False, True]
    assert not verify(dataset)[1]


def test_record_names_what_keeps_it_from_starting(ros, dataset, record):
    assert "no ROS master" in mime(*record, 1, env=ros.env, ok=False).stderr
    ros.start_master()
    assert "nothing arrives on /head/color" in mime(*record, 1, env=ros.env, ok=False).stderr
    ros.python("tests.support.player", "32SC3")
    assert "'32SC3'" in mime(*record, 1, env=ros.env, ok=False).stderr
    assert not dataset.begun()


def test_the_recorder_node_by_its_services(ros, dataset, record):
    def call(service, **request):
        answer = ros.finish(
            ros.start("rosservice", "call", f"/mime/recorder/{service}", json.dumps(request))
        )
        return YAML(typ="safe").load(answer)

    ros.start_master()
    ros.python("tests.support.player")
    ros.launch("collect.launch", dataset=dataset.path.name, rig="rig.yaml")
    eventually(lambda: "/mime/recorder/status" in ros.published())
    report = ros.finish(ros.start("rostopic", "echo", "-n2", "/diagnostics"))
    assert "64x48 16UC1" in report
    node = xmlrpc.client.ServerProxy(ros.master.lookupNode("/test", "/mime_recorder")[2])
    assert os.path.samefile(f"/proc/{node.getPid('/test')[2]}/exe", sys.executable)
    eventually(lambda: "/mime/station/state" in ros.published())
    assert "did you mean" in call("start", task="poor", participant="Bo")["message"]
    demo_id = call("start", task="pour", participant="Bo")["demo"]
    assert "stop it first" in call("start", task="pour", participant="Bo")["message"]
    assert call("stop", interruption="")["success"]
    assert not call("stop", interruption="")["success"]
    eventually(lambda: dataset[demo_id].complete)
    assert_no_frame_is_lost(dataset[demo_id].robot[0])
    assert dataset[demo_id].checked
    unmounted = dataset.path.rename(ros.folder / "unmounted")
    assert "its disk is connected" in call("start", task="pour", participant="Bo")["message"]
    assert not dataset.path.exists()
    unmounted.rename(dataset.path)
    assert call("start", task="pour", participant="Bo")["success"]


def test_the_nodes_outlive_a_restart_of_the_master_and_of_a_camera(ros, dataset, record):
    def start_take():
        eventually(lambda: "/mime/recorder/status" in ros.published())
        request = ("rosservice", "call", "/mime/recorder/start", "{task: pour, participant: Bo}")
        eventually(lambda: "success: True" in ros.finish(ros.start(*request)))

    master, player = ros.start_master(), ros.python("tests.support.player")
    ros.launch("collect.launch", dataset=dataset.path, rig="rig.yaml")
    start_take()
    ros.stop(player)
    time.sleep(0.6)
    player = ros.python("tests.support.player")
    time.sleep(3)
    for process in (player, master):
        ros.stop(process)
    ros.start_master()
    ros.python("tests.support.player")
    start_take()
    (take,) = dataset[0].robot
    assert take.interrupted
    assert "".join(str(int(valid)) for valid, _ in groupby(take.cameras["head"].valid)).startswith(
        "101"
    )
    eventually(lambda: "/mime_station" in ros.nodes())


def test_a_node_that_logs_all_the_time_still_ends_with_its_master(ros):
    program = (
        "import rospy; from mime_collect.ros import node\n"
        "with node.running('talker'):\n"
        "    node.end_with_master()\n"
        "    while not node.wait_until(rospy.is_shutdown, 0.05): rospy.loginfo('still here')"
    )
    master = ros.start_master()
    talker = ros.start(sys.executable, "-u", "-c", program)
    eventually(lambda: "still here" in ros.output(talker))
    ros.stop(master)
    ros.start_master()
    assert "master has restarted" in ros.finish(talker, 20)
