//! A scratch home and workspace, and the binary run inside them.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Command, Stdio},
    sync::Arc,
};

use super::{Model, Value};

pub const KEY: &str = "sk-test-0123456789";
/// What any user can run.
pub const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
const NOBODY: u32 = 65534;

/// A share in a world's folder. Whatever owns a running Wrench holds one, so the folder outlives it.
pub(super) type Scratch = Arc<tempfile::TempDir>;

pub struct World {
    pub root: PathBuf,
    pub work: PathBuf,
    pub home: PathBuf,
    pub variables: Vec<(String, String)>,
    /// As in Docker, Wrench is refused `unshare`.
    pub lacks_namespaces: bool,
    unprivileged: bool,
    pub(super) scratch: Scratch,
}

pub struct Run {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Run {
    pub fn of(output: std::process::Output) -> Self {
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        let run = Self {
            code: output.status.code().unwrap_or(-1),
            out: text(output.stdout),
            err: text(output.stderr),
        };
        super::lacks(&run.err, "panicked");
        run
    }

    /// Its stdout, once it is known to have succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{}\n{}", self.out, self.err);
        self.out
    }

    /// Its stderr, once it is known to have ended with that status and said that.
    #[track_caller]
    pub fn fails(self, code: i32, part: &str) -> String {
        assert_eq!(self.code, code, "{}\n{}", self.out, self.err);
        super::has(&self.err, part);
        self.err
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }
}

impl World {
    pub fn new() -> Self {
        let scratch = Arc::new(tempfile::tempdir().unwrap());
        let root = scratch.path().canonicalize().unwrap();
        let (work, home) = (root.join("work"), root.join("home/.wrench"));
        [&work, &root.join("home"), &root.join("outside")]
            .into_iter()
            .for_each(|path| fs::create_dir(path).unwrap());
        Self {
            root,
            work,
            home,
            variables: Vec::new(),
            lacks_namespaces: false,
            unprivileged: false,
            scratch,
        }
    }

    pub fn with(model: &Model) -> Self {
        let mut world = Self::new();
        world.connect(model);
        world
    }

    /// For an ordinary user, even if root runs the tests.
    pub fn unprivileged() -> Self {
        Self { unprivileged: rustix::process::geteuid().is_root(), ..Self::new() }
    }

    /// One for the user who runs the tests and, if that is root, one for an ordinary user.
    pub fn for_each_user() -> Vec<Self> {
        let other = rustix::process::geteuid().is_root().then(Self::unprivileged);
        [Self::new()].into_iter().chain(other).collect()
    }

    pub fn connect(&mut self, model: &Model) {
        self.set("WRENCH_BASE_URL", &model.url)
            .set("WRENCH_MODEL", "test-model")
            .set("WRENCH_API_KEY", KEY);
    }

    pub fn set(&mut self, name: &str, value: &str) -> &mut Self {
        self.variables.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Relative paths start at the workspace.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.work.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.work.join(path)).unwrap_or_default()
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.work.join(path).exists()
    }

    pub fn plugin(&self, name: &str, source: impl AsRef<[u8]>) -> PathBuf {
        self.write(self.home.join(format!("plugins/{name}.luau")), source)
    }

    pub fn config(&self, toml: &str) {
        self.write(self.home.join("config.toml"), toml);
    }

    fn prepare(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.work)
            .env_clear()
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
            .env("HOME", self.root.join("home"))
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("WRENCH_LSP_PRESETS", "false")
            .env("LANG", "C.UTF-8");
        command.envs(["AUTHOR", "COMMITTER"].into_iter().flat_map(|who| {
            [
                (format!("GIT_{who}_NAME"), "test"),
                (format!("GIT_{who}_EMAIL"), "test@example.invalid"),
            ]
        }));
        // With the date and the tree in it, the first message could not be compared.
        command.env("WRENCH_PLACE", "off");
        // In the background, git would hold locks and outlive its command.
        command.env("GIT_CONFIG_PARAMETERS", "'maintenance.auto=false' 'gc.auto=0'");
        if self.unprivileged {
            assert!(
                Command::new("chown")
                    .args(["-hR", "65534:65534"])
                    .arg(&self.root)
                    .status()
                    .unwrap()
                    .success()
            );
            command.uid(NOBODY).gid(NOBODY).env("PATH", SYSTEM_PATH);
        }
        command.envs(self.variables.clone());
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        // An ordinary user may not be able to reach the build folder, but can run what is already open.
        static BINARY: std::sync::LazyLock<fs::File> =
            std::sync::LazyLock::new(|| fs::File::open(env!("CARGO_BIN_EXE_wrench")).unwrap());
        let opened = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&*BINARY));
        let mut command = self.prepare(Path::new(if self.unprivileged {
            opened.as_str()
        } else {
            env!("CARGO_BIN_EXE_wrench")
        }));
        command.args(arguments);
        if self.lacks_namespaces {
            refuse_namespaces(&mut command);
        }
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(self.command(arguments).output().unwrap())
    }

    pub fn spawn(&self, arguments: &[&str]) -> Child {
        self.command(arguments).spawn().unwrap()
    }

    pub fn tool(&self, name: &str, args: Value, flags: &[&str]) -> Run {
        self.run(&[&["tool", "call", name, &args.to_string()], flags].concat())
    }

    pub fn bash(&self, line: &str, flags: &[&str]) -> Run {
        self.tool("bash", serde_json::json!({ "command": line }), flags)
    }

    /// Runs a line outside Wrench, to set the scene.
    #[track_caller]
    pub fn sh(&self, line: &str) -> String {
        Run::of(self.prepare(Path::new("/bin/sh")).args(["-ec", line]).output().unwrap()).ok()
    }

    pub fn row(&self, id: &str) -> Value {
        let rows = self.run(&["plugin", "list", "--json"]).json();
        rows.as_array().unwrap().iter().find(|row| row["id"] == id).cloned().unwrap_or_default()
    }

    /// The newest log that is not a subagent's.
    pub fn log(&self) -> PathBuf {
        let id = &self.run(&["session", "list", "--json"]).json()[0]["id"];
        self.home.join(format!("sessions/{}.jsonl", id.as_str().unwrap()))
    }

    pub fn records(&self) -> Vec<Value> {
        self.read(self.log()).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// A Wrench that keeps running, and takes lines on stdin.
    pub fn shell(&self, flags: &[&str]) -> Shell {
        let echo = self.write(self.root.join("echo.luau"), ECHO);
        let errors = self.root.join("stderr");
        let mut command = self.command(&[flags, &["--plugin", echo.to_str().unwrap()]].concat());
        let mut child = command
            .stdin(Stdio::piped())
            .stderr(fs::File::create(&errors).unwrap())
            .spawn()
            .unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let mut shell = Shell { child, output, errors, seen: 0, _scratch: self.scratch.clone() };
        shell.say("");
        shell
    }
}

fn refuse_namespaces(command: &mut Command) {
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

    let calls = [(libc::SYS_unshare, Vec::new())].into();
    let refusal = SeccompAction::Errno(libc::EPERM as u32);
    let machine = std::env::consts::ARCH.try_into().unwrap();
    let filter = SeccompFilter::new(calls, SeccompAction::Allow, refusal, machine).unwrap();
    let program: BpfProgram = filter.try_into().unwrap();
    let apply =
        move || seccompiler::apply_filter(&program).map_err(|_| std::io::Error::last_os_error());
    // SAFETY: only system calls are made between fork and exec.
    unsafe { command.pre_exec(apply) };
}

const ECHO: &str = r#"return { inject = { "commands", "plugins" }, apply = function(ctx)
    ctx.commands.register({ name = "end", run = function() return "<end>" end })
    ctx.commands.register({ name = "rows", run = function() return require("@wrench/json").encode(ctx.plugins.list()) end })
end }"#;

pub struct Shell {
    pub child: Child,
    output: BufReader<ChildStdout>,
    errors: PathBuf,
    seen: usize,
    _scratch: Scratch,
}

impl Shell {
    /// All that it printed in answer, on stdout and then stderr.
    pub fn say(&mut self, line: &str) -> String {
        writeln!(self.child.stdin.as_mut().unwrap(), "{line}\n/end").unwrap();
        let printed: Vec<String> = (&mut self.output)
            .lines()
            .map(Result::unwrap)
            .take_while(|line| line != "<end>")
            .collect();
        let errors = fs::read(&self.errors).unwrap();
        let fresh =
            String::from_utf8_lossy(&errors[std::mem::replace(&mut self.seen, errors.len())..]);
        super::lacks(&fresh, "panicked");
        format!("{}\n{fresh}", printed.join("\n"))
    }

    pub fn rows(&mut self) -> Vec<Value> {
        serde_json::from_str(self.say("/rows").lines().next().unwrap()).unwrap()
    }

    pub fn row(&mut self, id: &str) -> Value {
        self.rows().into_iter().find(|row| row["id"] == id).unwrap_or_default()
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        self.child.stdin.take();
        self.child.wait().unwrap();
    }
}
