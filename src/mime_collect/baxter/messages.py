"""Wire layouts of the `baxter_core_msgs` types in use, so that reading needs no SDK."""

from __future__ import annotations

ELECTRIC_GRIPPER_ID = 65538

# "type a b" is consecutive entries of one type. Order and spelling are part of the md5 sum.
_LAYOUTS = {
    "AssemblyState": (
        "uint8 ESTOP_BUTTON_UNPRESSED=0 ESTOP_BUTTON_PRESSED=1 ESTOP_BUTTON_UNKNOWN=2"
        " ESTOP_BUTTON_RELEASED=3 ESTOP_SOURCE_NONE=0 ESTOP_SOURCE_USER=1 ESTOP_SOURCE_UNKNOWN=2"
        " ESTOP_SOURCE_FAULT=3 ESTOP_SOURCE_BRAIN=4;"
        "bool ready enabled stopped error; uint8 estop_button estop_source"
    ),
    "DigitalIOState": "int8 OFF=0 ON=1 PRESSED=1 UNPRESSED=0 state; bool isInputOnly",
    "DigitalOutputCommand": "string name; bool value",
    "NavigatorState": (
        "string[] button_names; bool[] buttons; uint8 wheel; string[] light_names; bool[] lights"
    ),
    "JointCommand": (
        "int32 POSITION_MODE=1 VELOCITY_MODE=2 TORQUE_MODE=3 RAW_POSITION_MODE=4 mode;"
        "float64[] command; string[] names"
    ),
    "EndEffectorState": (
        "uint8 STATE_FALSE=0 STATE_TRUE=1 STATE_UNKNOWN=2;"
        "float32 POSITION_CLOSED=0.0 POSITION_OPEN=100.0 FORCE_MIN=0.0 FORCE_MAX=100.0;"
        "time timestamp; uint32 id; uint8 enabled calibrated ready moving gripping missed error"
        " reverse; float32 position force; string state command command_sender;"
        "uint32 command_sequence"
    ),
    "EndEffectorCommand": (
        "string CMD_NO_OP=no_op CMD_SET=set CMD_CONFIGURE=configure CMD_REBOOT=reboot"
        " CMD_RESET=reset CMD_CALIBRATE=calibrate CMD_CLEAR_CALIBRATION=clear_calibration"
        " CMD_PREPARE_TO_GRIP=prepare_to_grip CMD_GRIP=grip CMD_RELEASE=release CMD_GO=go"
        " CMD_STOP=stop; uint32 id; string command args sender; uint32 sequence"
    ),
    "EndEffectorProperties": (
        "uint8 NO_GRIPPER=0 SUCTION_CUP_GRIPPER=1 ELECTRIC_GRIPPER=2 PASSIVE_GRIPPER=3;"
        "uint32 id; uint8 ui_type; string manufacturer product serial_number hardware_rev"
        " firmware_rev firmware_date; bool has_calibration controls_grip senses_grip reverses_grip"
        " controls_force senses_force controls_position senses_position; string properties"
    ),
    "EndpointState": (
        "Header header; geometry_msgs/Pose pose; geometry_msgs/Twist twist;"
        "geometry_msgs/Wrench wrench"
    ),
    "HeadState": "float32 pan; bool isTurning isNodding isPanEnabled",
    "HeadPanCommand": (
        "float32 MAX_SPEED_RATIO=1.0 MIN_SPEED_RATIO=0.0 target speed_ratio;"
        "uint8 REQUEST_PAN_DISABLE=0 REQUEST_PAN_ENABLE=1 REQUEST_PAN_VOID=2 enable_pan_request"
    ),
}
_ENDPOINT_PARTS = {
    "std_msgs/Header": "uint32 seq; time stamp; string frame_id",
    "geometry_msgs/Pose": "Point position; Quaternion orientation",
    "geometry_msgs/Point": "float64 x y z",
    "geometry_msgs/Quaternion": "float64 x y z w",
    "geometry_msgs/Twist": "Vector3 linear angular",
    "geometry_msgs/Vector3": "float64 x y z",
    "geometry_msgs/Wrench": "Vector3 force torque",
}


def _expand(layout: str) -> str:
    groups = (group.split() for group in layout.split(";"))
    return "".join(f"{kind} {entry}\n" for kind, *entries in groups for entry in entries)


def definition(name: str) -> str:
    """The full definition of `baxter_core_msgs/<name>`, as a ROS connection carries it."""
    parts = _ENDPOINT_PARTS if name == "EndpointState" else {}
    nested = (f"{'=' * 80}\nMSG: {part}\n{_expand(layout)}" for part, layout in parts.items())
    return _expand(_LAYOUTS[name]) + "".join(nested)
