//! Tool calls, as an editor draws them.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    path::PathBuf,
};

use agent_client_protocol::v1::schema::{
    ContentBlock, Diff, ImageContent, SessionUpdate, ToolCall, ToolCallContent, ToolCallId,
    ToolCallLocation, ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields, ToolKind,
};

use crate::{
    agent::{Agent, Tool},
    kernel::{Json, text},
    present::main_argument,
    session::{ToolResult, export::fenced},
};

/// The running calls of a session, by the model's ids. Those may repeat, and the editor's must not.
#[derive(Default)]
pub struct Calls {
    count: Cell<u64>,
    running: RefCell<HashMap<String, (ToolCallId, Option<PathBuf>)>>,
}

impl Calls {
    pub fn fresh_id(&self) -> ToolCallId {
        self.count.update(|count| count + 1);
        ToolCallId::new(format!("call-{}", self.count.get()))
    }

    pub fn id(&self, call: &str) -> Option<ToolCallId> {
        self.running.borrow().get(call).map(|(id, _)| id.clone())
    }

    pub fn begin(&self, agent: &Agent, call: &str, name: &str, args: Json) -> SessionUpdate {
        let args: Json = serde_json::from_str(&agent.redact(args.to_string())).unwrap_or_default();
        let info = agent
            .runtime
            .tools
            .get(name, Some(&agent.id))
            .map(|tool| Tool::info(&tool))
            .unwrap_or_default();
        let defaults =
            if info.get("read_only").is_true() { ToolKind::Read } else { ToolKind::Other };
        let kind = info
            .get("meta")
            .get("kind")
            .to_json()
            .ok()
            .and_then(|it| serde_json::from_value(it).ok());
        let places = &agent.sandbox.places;
        let id = self.fresh_id();
        let path = args["path"].as_str().map(|path| places.expand(&places.workspace, path));
        self.running.borrow_mut().insert(call.to_owned(), (id.clone(), path.clone()));
        let title = text::clean(format!("{name} {}", main_argument(&info, &args)).trim_end());
        let call = ToolCall::new(id, title)
            .kind(kind.unwrap_or(defaults))
            .status(ToolCallStatus::InProgress);
        SessionUpdate::ToolCall(
            call.locations(path.map(ToolCallLocation::new).into_iter().collect()).raw_input(args),
        )
    }

    pub fn progress(&self, call: &str, text: &str) -> Option<SessionUpdate> {
        let fields = ToolCallUpdateFields::new().content(vec![fenced("", text).into()]);
        Some(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(self.id(call)?, fields)))
    }

    pub fn end(&self, agent: &Agent, result: &ToolResult) -> Option<SessionUpdate> {
        let (id, path) = self.running.borrow_mut().remove(&result.id)?;
        let mut content =
            match result.data.as_ref().and_then(|data| data["diff"].as_str()).zip(path) {
                Some((diff, path)) => hunks(diff)
                    .into_iter()
                    .map(|(old, new)| Diff::new(&path, new).old_text(old).into())
                    .collect(),
                None => vec![ToolCallContent::from(fenced(
                    "",
                    &text::clean(&agent.redact(result.text.clone())),
                ))],
            };
        content.extend(
            result
                .images
                .iter()
                .map(|it| ContentBlock::Image(ImageContent::new(&it.data, &it.media_type)).into()),
        );
        let status = if result.error { ToolCallStatus::Failed } else { ToolCallStatus::Completed };
        Some(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(
            id,
            ToolCallUpdateFields::new().status(status).content(content),
        )))
    }
}

/// The text of each hunk of a unified diff, before and after. Before a new file there is none.
fn hunks(diff: &str) -> Vec<(Option<String>, String)> {
    let mut hunks: Vec<(Option<String>, String)> = Vec::new();
    for line in diff.split_inclusive('\n') {
        match (line.split_at_checked(1), hunks.last_mut()) {
            (Some(("@", _)), _) => hunks.push(Default::default()),
            (Some((sign @ (" " | "-" | "+"), text)), Some((old, new))) => {
                if sign != "+" {
                    old.get_or_insert_default().push_str(text);
                }
                if sign != "-" {
                    new.push_str(text);
                }
            }
            _ => {}
        }
    }
    hunks
}
