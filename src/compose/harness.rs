//! The host's side of a Lua test: a user who answers from a script, and what lua/testing.luau needs.

use std::{
    cell::{OnceCell, RefCell},
    collections::VecDeque,
    path::PathBuf,
    rc::Rc,
};

use bytes::Bytes;

use super::{
    Composer,
    composition::Layer,
    layers::COMMAND_LINE,
    patch::{Patch, check_name},
    test_screen::TestScreen,
};
use crate::{
    agent::{
        Agent, Answer, Approval, Caller, Delivery, Event, Format, Frontend, Input, Opening, Pick,
        Screen, Sender, Span, Start, approver, call_tool, turn,
    },
    app::{CommandLine, Key},
    files::{self, DirEntryRef},
    host::{Many, Methods, methods},
    kernel::{Error, Fields, Level, Result, Task, Value, bail, error, object},
    script::Root,
    tui::{self, Size, Tui},
};

pub const METHODS: Methods<Harness> = methods!(
    now: write, read, answer, setenv, prompt, agent, shown, progress, approvals, cues;
    later: open, call, command, complete, subcommand, patch, mount, press, r#type, paste, screen
);

#[derive(Default)]
pub struct Scripted {
    shown: RefCell<Vec<String>>,
    /// The session that a plugin has turned to, until the harness follows.
    focus: RefCell<Option<Rc<str>>>,
    agent: RefCell<Option<Rc<Agent>>>,
    progress: RefCell<Vec<String>>,
    approvals: RefCell<Vec<Value>>,
    answers: RefCell<VecDeque<String>>,
    /// Opened by the test's first key, or first look at it.
    screen: OnceCell<TestScreen>,
}

impl Scripted {
    /// Lets go of the agents, which hold the runtime, which holds this.
    pub fn release(&self) {
        self.agent.take();
        self.approvals.take();
        if let Some(tui) = self.tui() {
            tui.stop();
        }
    }

    fn tui(&self) -> Option<&Tui> {
        self.screen.get().map(|screen| &*screen.tui)
    }

    /// The screen, if a question is to be answered with keys since no answer is queued.
    fn asking_tui(&self) -> Option<&Tui> {
        self.tui().filter(|_| self.answers.borrow().is_empty())
    }
}

impl Frontend for Scripted {
    fn event(&self, sender: &Sender, event: Event) {
        if let Some(tui) = self.tui() {
            tui.event(sender, event.clone());
        }
        if let Event::ToolProgress { text, .. } = event {
            self.progress.borrow_mut().push(text);
        }
    }

    fn notice(&self, level: Level, text: &str) {
        if let Some(tui) = self.tui() {
            tui.notice(level, text);
        }
        self.shown.borrow_mut().push(text.to_owned());
    }

    fn print(&self, spans: Vec<Span>, format: Format) {
        if let Some(tui) = self.tui() {
            tui.print(spans.clone(), format);
        }
        self.shown.borrow_mut().push(spans.into_iter().map(|span| span.text).collect());
    }

    fn is_interactive(&self) -> bool {
        true
    }

    fn approve(&self, approval: Approval) -> Task<Answer> {
        let worded = object! {
            "title": approval.title.as_str(),
            "detail": approval.detail.as_str(),
            "prefix": approval.prefix.clone(),
        };
        self.approvals.borrow_mut().push(approver::payload(&approval).merged(&worded));
        if let Some(tui) = self.asking_tui() {
            return tui.approve(approval);
        }
        let answer = match self.answers.borrow_mut().pop_front().as_deref() {
            Some("once") => Answer::Once,
            Some("session") => Answer::Session,
            Some("always") => Answer::Always,
            Some("prefix-session") => Answer::PrefixForSession,
            Some("prefix-always") => Answer::PrefixAlways,
            None | Some("no") => Answer::No(None),
            Some(word) => Answer::No(Some(word.to_owned())),
        };
        Box::pin(async { answer })
    }

    fn ask(&self, question: String, choices: Vec<String>) -> Task<Option<String>> {
        if let Some(tui) = self.asking_tui() {
            return tui.ask(question, choices);
        }
        self.shown.borrow_mut().push([vec![question], choices].concat().join("\n"));
        let answer = self.answers.borrow_mut().pop_front();
        Box::pin(async { answer })
    }

    fn pick(&self, pick: Rc<Pick>) -> Option<Task<Option<Vec<usize>>>> {
        self.asking_tui()?.pick(pick)
    }

    fn has_pickers(&self) -> bool {
        self.tui().is_some()
    }

    fn screen(&self) -> Option<&dyn Screen> {
        self.tui()?.screen()
    }

    fn focus(&self, session: Rc<str>) {
        if let Some(tui) = self.tui() {
            tui.focus(session.clone());
        }
        self.focus.replace(Some(session));
    }
}

pub struct Harness {
    pub composer: Rc<Composer>,
    pub user: Rc<Scripted>,
    pub scratch: PathBuf,
}

impl Harness {
    fn agent(&self) -> Result<Rc<Agent>> {
        if let Some(session) = self.user.focus.take() {
            self.user.agent.replace(self.composer.app.agents.get(&session));
        }
        self.user.agent.borrow().clone().ok_or_else(|| error!(Gone, "the test has no session"))
    }

    /// The screen, once it has caught up.
    async fn screen(&self) -> Result<&TestScreen> {
        let agent = self.agent()?;
        let screen = self.user.screen.get_or_init(|| {
            let screen = TestScreen::open();
            screen.tui.begin(&self.composer.app, agent, None);
            screen
        });
        screen.tui.settle().await;
        Ok(screen)
    }

    async fn input(&self, inputs: impl IntoIterator<Item = tui::Input>) -> Result<()> {
        let screen = self.screen().await?;
        inputs.into_iter().for_each(|input| screen.tui.input(input));
        screen.tui.settle().await;
        Ok(())
    }

    fn path(&self, path: &str) -> Result<PathBuf> {
        let path = files::resolve(&self.composer.app.runtime.sandbox.places.workspace.join(path))?;
        if !path.starts_with(&self.scratch) {
            bail!(Denied, "{} is outside the test's scratch folder", path.display());
        }
        Ok(path)
    }
}

fn write(harness: &Rc<Harness>, (path, content): (String, Bytes)) -> Result<()> {
    DirEntryRef::make(&harness.path(&path)?, 0o777)?.replace(&content, 0o666, false)
}

fn read(harness: &Rc<Harness>, (path,): (String,)) -> Result<Vec<u8>> {
    let path = harness.path(&path)?;
    let mut content = Vec::new();
    std::io::Read::read_to_end(&mut files::open_plain(&path)?, &mut content)
        .map_err(|cause| Error::io(&path, cause))?;
    Ok(content)
}

fn answer(harness: &Rc<Harness>, answers: Vec<String>) -> Result<()> {
    harness.user.answers.borrow_mut().extend(answers);
    Ok(())
}

fn setenv(harness: &Rc<Harness>, (name, value): (String, Option<String>)) -> Result<()> {
    harness.composer.app.runtime.sandbox.env.set(&name, value.as_deref());
    Ok(())
}

fn prompt(harness: &Rc<Harness>, (text,): (String,)) -> Result<()> {
    turn::send(&harness.agent()?, Input::typed(text, Delivery::Steer))
}

fn agent(harness: &Rc<Harness>, (): ()) -> Result<Value> {
    Ok(harness.agent()?.value())
}

fn shown(harness: &Rc<Harness>, (): ()) -> Result<Value> {
    Ok(Value::of(&*harness.user.shown.borrow()))
}

fn progress(harness: &Rc<Harness>, (): ()) -> Result<Value> {
    Ok(Value::of(&*harness.user.progress.borrow()))
}

fn approvals(harness: &Rc<Harness>, (): ()) -> Result<Value> {
    Ok(harness.user.approvals.borrow().iter().cloned().collect())
}

/// Opens the test's session, or closes and resumes it.
async fn open(harness: Rc<Harness>, (): ()) -> Result<()> {
    let start = match harness.agent() {
        Ok(old) => {
            old.close().await;
            Start::Resume(old.id.to_string())
        }
        Err(_) => Start::New,
    };
    let agent = harness.composer.app.agents.open(Opening { start, ..Opening::default() }).await?;
    if let Some(tui) = harness.user.tui() {
        tui.begin(&harness.composer.app, agent.clone(), None);
    }
    harness.user.agent.replace(Some(agent));
    Ok(())
}

async fn call(harness: Rc<Harness>, (name, args): (String, Option<Fields>)) -> Result<Many> {
    let agent = harness.agent()?;
    let args = Value::from(args.unwrap_or_default()).to_json()?;
    agent.runtime.refresh().await;
    let result =
        agent.origin().run(call_tool(&agent, Caller::User, &name, args)).await?.succeeded()?;
    Ok(Many(vec![result.text.into(), result.data.into()]))
}

async fn command(harness: Rc<Harness>, (line,): (String,)) -> Result<String> {
    let line = CommandLine::parse(&line)
        .ok_or_else(|| error!(Invalid, "a command starts with a slash"))?;
    let agent = harness.agent()?;
    let before = harness.user.shown.borrow().len();
    harness.composer.app.commands.run(&agent, line).await?;
    if harness.agent()?.id != agent.id {
        agent.close().await;
    }
    Ok(harness.user.shown.borrow()[before..].join("\n"))
}

async fn complete(harness: Rc<Harness>, (line,): (String,)) -> Result<Value> {
    Ok(Value::of(&harness.composer.app.commands.complete(&harness.agent()?, &line).await))
}

async fn subcommand(
    harness: Rc<Harness>,
    (name, words): (String, Option<Vec<String>>),
) -> Result<Many> {
    let before = harness.user.shown.borrow().len();
    let status = harness
        .composer
        .app
        .subcommands
        .run(&harness.agent()?, &name, words.unwrap_or_default())
        .await?;
    Ok(Many(vec![
        harness.user.shown.borrow()[before..].join("\n").into(),
        u32::from(status).into(),
    ]))
}

async fn patch(harness: Rc<Harness>, (text,): (String,)) -> Result<()> {
    let places = &harness.composer.app.runtime.sandbox.places;
    let patch =
        Patch::parse(&text, "the patch")?.anchored(|path| places.expand(&places.workspace, path));
    let root = Root::Folder(places.workspace.clone());
    harness
        .composer
        .add_layer(Layer {
            name: COMMAND_LINE.into(),
            root,
            patch: Ok(patch),
            fence: Some(harness.scratch.clone()),
        })
        .await
}

async fn mount(harness: Rc<Harness>, (name, source): (String, Bytes)) -> Result<Option<Value>> {
    let app = &harness.composer.app;
    check_name(&name)?;
    write(
        &harness,
        (
            format!("{}/plugins/{name}.luau", app.runtime.sandbox.places.wrench_home.display()),
            source,
        ),
    )?;
    harness.composer.reload().await?;
    Ok(app.runtime.kernel.row(&name).map(|row| app.describe_row(&row)))
}

async fn press(harness: Rc<Harness>, keys: Vec<Key>) -> Result<()> {
    for key in keys {
        harness.input([tui::Input::Key(key)]).await?;
    }
    Ok(())
}

async fn r#type(harness: Rc<Harness>, (text,): (String,)) -> Result<()> {
    let keys = text.chars().map(|letter| match letter {
        '\n' => Key::parse("enter"),
        _ => Key::parse(&letter.to_string()),
    });
    harness.input(keys.map(|key| key.map(tui::Input::Key)).collect::<Result<Vec<_>>>()?).await
}

async fn paste(harness: Rc<Harness>, (text,): (String,)) -> Result<()> {
    harness.input([tui::Input::Paste(text)]).await
}

async fn screen(
    harness: Rc<Harness>,
    (columns, rows): (Option<usize>, Option<usize>),
) -> Result<String> {
    let memory = &harness.screen().await?.memory;
    let old = memory.size.get();
    let size = Size { columns: columns.unwrap_or(old.columns), rows: rows.unwrap_or(old.rows) };
    if !(8..=1000).contains(&size.columns) || !(1..=1000).contains(&size.rows) {
        bail!(Invalid, "a screen has 8 to 1,000 columns, and at most 1,000 rows");
    }
    if memory.size.replace(size) != size {
        harness.input([tui::Input::Resize]).await?;
    }
    Ok(memory.text())
}

fn cues(harness: &Rc<Harness>, (): ()) -> Result<Value> {
    let cues = harness.user.screen.get().map(|screen| screen.memory.cues());
    Ok(cues.unwrap_or_else(|| Value::Array(Rc::default())))
}
