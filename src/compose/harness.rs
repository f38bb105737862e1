//! The host's side of a Lua test: what lua/testing.luau needs.

use std::{path::PathBuf, rc::Rc};

use bytes::Bytes;

use super::{
    Composer,
    composition::Layer,
    layers::COMMAND_LINE,
    patch::{Patch, check_name},
    scripted::Scripted,
    test_screen::TestScreen,
};
use crate::{
    agent::{Agent, Caller, Delivery, Input, Opening, Start, call_tool, turn},
    app::{CommandLine, Key},
    files::{self, DirEntryRef},
    host::{Many, Methods, methods},
    kernel::{Error, Fields, Result, Value, bail, error},
    script::Root,
    tui::{self, Size},
};

pub const METHODS: Methods<Harness> = methods!(
    now: write, read, answer, setenv, prompt, agent, shown, progress, approvals, cues;
    later: open, call, command, complete, subcommand, patch, mount, press, r#type, paste, screen
);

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
