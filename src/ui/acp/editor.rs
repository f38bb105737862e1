//! The editor as an interface: what it is shown of each session, and what it is asked.

use std::{
    cell::{OnceCell, RefCell},
    collections::HashMap,
    rc::Rc,
};

use agent_client_protocol::{
    self as acp,
    v1::schema::{
        AvailableCommand, AvailableCommandInput, AvailableCommandsUpdate, ContentChunk,
        CurrentModeUpdate, PermissionOption, PermissionOptionKind, RequestPermissionOutcome,
        RequestPermissionRequest, SessionId, SessionMode, SessionModeState, SessionNotification,
        SessionUpdate, ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields,
        UnstructuredCommandInput,
    },
};
use tokio_util::sync::CancellationToken;

use super::calls::Calls;
use crate::{
    agent::{Agent, Answer, Approval, Authority, Call, Event, Format, Frontend, Sender, Span},
    app::{App, ServerSpec},
    kernel::{Audience, Level, Result, Scope, Task, detached, error, text},
    present::approval,
    session::export::fenced,
    ui::Console,
};

/// What an editor shows while no mode is set.
pub const NO_MODE: &str = "default";

pub struct Session {
    pub id: SessionId,
    pub app: Rc<App>,
    pub servers: Vec<(String, ServerSpec)>,
    pub calls: Calls,
    /// Fires when the editor cancels the prompt that is running.
    pub cancel: RefCell<CancellationToken>,
    /// A command such as /new puts another behind the same id.
    agent: RefCell<Rc<Agent>>,
    /// The mode and the commands that the editor last heard of.
    announced: RefCell<(Option<String>, Vec<AvailableCommand>)>,
}

impl Session {
    pub fn new(
        id: SessionId,
        app: Rc<App>,
        agent: Rc<Agent>,
        servers: Vec<(String, ServerSpec)>,
    ) -> Rc<Self> {
        Rc::new(Self {
            id,
            app,
            servers,
            calls: Calls::default(),
            cancel: RefCell::default(),
            announced: RefCell::new((agent.mode(), Vec::new())),
            agent: RefCell::new(agent),
        })
    }

    /// The editor's servers are this session's alone.
    pub fn declare_servers(&self) -> Result<()> {
        let agent: Rc<Agent> = self.agent();
        let scope = Scope::new(
            "editor".into(),
            Some(Audience { agent: agent.id.clone(), subagents: true }),
        );
        agent.scope.hold(&scope)?;
        self.servers.iter().try_for_each(|(name, spec)| {
            self.app.mcp_servers.declare_own(&scope, name, spec.clone())
        })
    }

    pub fn agent(&self) -> Rc<Agent> {
        self.agent.borrow().clone()
    }

    pub fn stop(&self) {
        self.cancel.take().cancel();
        self.agent().cancel();
    }

    pub fn modes(&self) -> SessionModeState {
        let agent = self.agent();
        let presets = agent.runtime.presets.list(Some(&agent.id));
        let modes = presets.iter().map(|it| {
            SessionMode::new(it.name.clone(), &it.name).description(it.description.clone())
        });
        let modes = [SessionMode::new(NO_MODE, "Default")].into_iter().chain(modes).collect();
        SessionModeState::new(agent.mode().unwrap_or(NO_MODE.to_owned()), modes)
    }

    fn commands(&self) -> Vec<AvailableCommand> {
        let hint =
            |usage| AvailableCommandInput::Unstructured(UnstructuredCommandInput::new(usage));
        let commands = self.app.commands.registry.list(Some(&self.agent().id));
        commands
            .iter()
            .map(|it| {
                AvailableCommand::new(&it.name, &it.description).input(it.usage.clone().map(hint))
            })
            .collect()
    }
}

#[derive(Default)]
pub struct Editor {
    pub connection: OnceCell<acp::v1::ConnectionTo<acp::Client>>,
    pub sessions: RefCell<HashMap<SessionId, Rc<Session>>>,
    /// Warnings from outside any session, which the next prompt shows.
    pub unshown: RefCell<Vec<String>>,
}

impl Editor {
    pub fn session(&self, id: &SessionId) -> Result<Rc<Session>> {
        self.sessions
            .borrow()
            .get(id)
            .cloned()
            .ok_or_else(|| error!(NotFound, "session `{id}` is not open; load it first"))
    }

    fn session_of(&self, agent: &str) -> Option<Rc<Session>> {
        self.sessions.borrow().values().find(|it| *it.agent.borrow().id == *agent).cloned()
    }

    fn current(&self) -> Option<Rc<Session>> {
        self.session_of(&Agent::current()?.root().id)
    }

    pub fn update(&self, session: &Session, update: SessionUpdate) {
        if let Some(connection) = self.connection.get() {
            connection.send_notification(SessionNotification::new(session.id.clone(), update)).ok();
        }
    }

    fn say(&self, session: &Session, markdown: String) {
        self.update(session, SessionUpdate::AgentMessageChunk(ContentChunk::new(markdown.into())));
    }

    /// Words of Wrench's or a plugin's, set apart from the model's.
    pub fn remark(&self, session: &Session, text: &str) {
        self.say(session, format!("\n\n{}\n\n", fenced("", &text::clean(text))));
    }

    pub fn announce_changes(&self) {
        for session in self.sessions.borrow().values() {
            let now = (session.agent().mode(), session.commands());
            let (mode, commands) = session.announced.replace(now.clone());
            if mode != now.0 {
                self.update(
                    session,
                    SessionUpdate::CurrentModeUpdate(CurrentModeUpdate::new(
                        now.0.unwrap_or(NO_MODE.to_owned()),
                    )),
                );
            }
            if commands != now.1 {
                self.update(
                    session,
                    SessionUpdate::AvailableCommandsUpdate(AvailableCommandsUpdate::new(now.1)),
                );
            }
        }
    }

    /// The id of the option that the user picks.
    fn choose(
        &self,
        title: String,
        body: String,
        options: Vec<PermissionOption>,
    ) -> Task<Option<String>> {
        let (Some(session), Some(connection)) = (self.current(), self.connection.get().cloned())
        else {
            return Box::pin(async { None });
        };
        // A question from a subagent, a script or a command has no card of its own yet.
        let shown = Call::current()
            .filter(|call| call.agent.parent.is_none())
            .and_then(|call| session.calls.id(&call.id));
        let id = shown.clone().unwrap_or_else(|| session.calls.fresh_id());
        let fields = ToolCallUpdateFields::new()
            .title(shown.is_none().then_some(title))
            .content(vec![body.into()]);
        let request = RequestPermissionRequest::new(
            session.id.clone(),
            ToolCallUpdate::new(id.clone(), fields),
            options,
        );
        Box::pin(async move {
            let outcome =
                connection.send_request(request).block_task().await.ok().map(|it| it.outcome);
            let status = if shown.is_some() {
                ToolCallStatus::InProgress
            } else {
                ToolCallStatus::Completed
            };
            let update = SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(
                id,
                ToolCallUpdateFields::new().status(status),
            ));
            connection.send_notification(SessionNotification::new(session.id.clone(), update)).ok();
            match outcome? {
                RequestPermissionOutcome::Selected(it) => Some(it.option_id.to_string()),
                _ => None,
            }
        })
    }
}

impl Frontend for Editor {
    fn event(&self, sender: &Sender, event: Event) {
        let Some(session) = self.session_of(&sender.id) else { return };
        let agent = &session.agent();
        let chunk = |delta: String| ContentChunk::new(delta.into());
        let update = match event {
            Event::Text { delta } => Some(SessionUpdate::AgentMessageChunk(chunk(delta))),
            Event::Reasoning { delta } => Some(SessionUpdate::AgentThoughtChunk(chunk(delta))),
            Event::ToolCall { id, name, args, parent: None, .. } => {
                Some(session.calls.begin(agent, &id, &name, args))
            }
            Event::ToolProgress { id, text } => session.calls.progress(&id, &text),
            Event::ToolResult(result) => session.calls.end(agent, &result),
            Event::Retry { error, .. } => {
                return self.remark(&session, &format!("{error}; starting this reply again"));
            }
            _ => None,
        };
        if let Some(update) = update {
            self.update(&session, update);
        }
    }

    fn notice(&self, level: Level, text: &str) {
        Console::default().notice(level, text);
        match self.current() {
            Some(session) => self.remark(&session, text),
            None if level != Level::Info && self.unshown.borrow().len() < 20 => {
                self.unshown.borrow_mut().push(text.to_owned())
            }
            None => {}
        }
    }

    fn print(&self, spans: Vec<Span>, format: Format) {
        let text = text::clean(&Span::plain(&spans));
        match (self.current(), format) {
            (None, _) => crate::ui::err(&text),
            (Some(session), Format::Markdown) => self.say(&session, text + "\n\n"),
            (Some(session), Format::Diff) => self.say(&session, fenced("diff", &text) + "\n\n"),
            (Some(session), Format::Text) => self.remark(&session, &text),
        }
    }

    fn is_interactive(&self) -> bool {
        self.current().is_some()
    }

    fn approve(&self, request: Approval) -> Task<Answer> {
        use PermissionOptionKind::{AllowAlways, AllowOnce, RejectOnce};
        let approval::Wording { title, reason, detail, .. } = approval::word(&request);
        let heading =
            [Some(title.clone()), reason].into_iter().flatten().collect::<Vec<_>>().join("\n");
        let body = format!(
            "{}\n\n{}",
            fenced("", &heading),
            fenced(if request.shows_diff() { "diff" } else { "" }, &detail)
        );
        let choices = [
            ("once", "Yes, once", AllowOnce),
            ("session", "Yes, in this session", AllowAlways),
            ("always", "Yes, always", AllowAlways),
            ("no", "No", RejectOnce),
        ];
        let offered = choices
            .into_iter()
            .filter(|it| it.2 != AllowAlways || request.authority == Authority::Anyone);
        let mut options: Vec<_> =
            offered.map(|(id, name, kind)| PermissionOption::new(id, name, kind)).collect();
        if let Some(prefix) = &request.prefix {
            for (id, lasts) in [("ps", "in this session"), ("pa", "always")] {
                let name = format!("Yes, any `{prefix}`, {lasts}");
                options.push(PermissionOption::new(id, name, AllowAlways));
            }
        }
        let chosen = self.choose(title, body, options);
        Box::pin(async move {
            let answer = chosen.await.and_then(|id| approval::answer(&request, &id));
            answer.filter(|it| !matches!(it, Answer::No(_))).unwrap_or(Answer::No(None))
        })
    }

    /// The protocol has buttons, but no field for free text.
    fn ask(&self, question: String, choices: Vec<String>) -> Task<Option<String>> {
        if choices.is_empty() {
            return Box::pin(async { None });
        }
        let option = |(index, name): (usize, &String)| {
            PermissionOption::new(index.to_string(), name, PermissionOptionKind::AllowOnce)
        };
        let decline = PermissionOption::new("no", "No answer", PermissionOptionKind::RejectOnce);
        let options = choices.iter().enumerate().map(option).chain([decline]).collect();
        let chosen =
            self.choose("A question".to_owned(), fenced("", &text::clean(&question)), options);
        Box::pin(async move { choices.get(chosen.await?.parse::<usize>().ok()?).cloned() })
    }

    fn focus(&self, id: Rc<str>) {
        let Some(session) = self.current().filter(|_| self.session_of(&id).is_none()) else {
            return;
        };
        let Some(agent) = session.app.agents.get(&id) else { return };
        let old = session.agent.replace(agent);
        if let Err(error) = session.declare_servers() {
            self.remark(&session, &error.to_string());
        }
        drop(detached(async move { old.close().await }));
    }
}
