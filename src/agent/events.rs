//! The events that Wrench sends to plugins. `lua/wrench.d.luau` has their payloads and answers.

use crate::{kernel::TRACE, sandbox::Power};

pub const PLUGIN_STATUS: &str = "plugin/status";

pub const SESSION_START: &str = "session/start";
pub const SESSION_END: &str = "session/end";
pub const SESSION_EVENT: &str = "session/event";
pub const WAITING: &str = "session/waiting";
pub const BEFORE_COMPACT: &str = "session/before-compact";
pub const BEFORE_FORK: &str = "session/before-fork";
pub const BEFORE_SWITCH: &str = "session/before-switch";

pub const TURN_START: &str = "turn/start";
pub const TURN_END: &str = "turn/end";
pub const INPUT: &str = "agent/input";
pub const PRE_STEP: &str = "agent/pre-step";
pub const TURN_STOPPING: &str = "agent/turn-stopping";

pub const LLM_REQUEST: &str = "llm/request";
pub const LLM_ERROR: &str = "llm/error";

pub const PRE_EXECUTE: &str = "tools/pre-execute";
pub const BEFORE_RUN: &str = "tools/before-run";
pub const POST_EXECUTE: &str = "tools/post-execute";
pub const TOOL_RESULT: &str = "tools/result";

pub const APPROVAL_REQUEST: &str = "approval/request";
pub const APPROVAL_PREFIX: &str = "approval/prefix";
pub const APPROVAL_ANSWER: &str = "approval/answer";

/// Each with the right that listening takes. A new event must join one of these families, such as
/// `session/`: they are closed to plugins, so no plugin can have taken its name.
pub const ALL: [(&str, Option<Power>); 23] = [
    (PLUGIN_STATUS, None),
    (TRACE, Some(Power::Observe)),
    (SESSION_START, Some(Power::Observe)),
    (SESSION_END, Some(Power::Observe)),
    (SESSION_EVENT, Some(Power::Observe)),
    (WAITING, Some(Power::Observe)),
    (BEFORE_COMPACT, Some(Power::Steer)),
    (BEFORE_FORK, Some(Power::Steer)),
    (BEFORE_SWITCH, Some(Power::Steer)),
    (TURN_START, Some(Power::Observe)),
    (TURN_END, Some(Power::Observe)),
    (INPUT, Some(Power::Steer)),
    (PRE_STEP, Some(Power::Steer)),
    (TURN_STOPPING, Some(Power::Steer)),
    (LLM_REQUEST, Some(Power::Steer)),
    (LLM_ERROR, Some(Power::Steer)),
    (PRE_EXECUTE, Some(Power::Guard)),
    (BEFORE_RUN, Some(Power::Observe)),
    (POST_EXECUTE, Some(Power::Steer)),
    (TOOL_RESULT, Some(Power::Observe)),
    (APPROVAL_REQUEST, Some(Power::Approve)),
    (APPROVAL_PREFIX, Some(Power::Approve)),
    (APPROVAL_ANSWER, Some(Power::Approve)),
];
