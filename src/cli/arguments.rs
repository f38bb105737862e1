//! The command line.

use std::{ffi::OsString, path::PathBuf, rc::Rc};

use clap::{Args, CommandFactory, Parser, Subcommand, ValueHint, builder::PossibleValuesParser};

use crate::{
    agent::{Agent, Opening, Start},
    compose::{self, Composer},
    kernel::{Result, text::nearest},
    sandbox::PermissionMode,
    session::Choices,
};

const EFFORTS: [&str; 7] = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];
const EPILOGUE: &str = "\
Environment:
  WRENCH_HOME            Configuration, plugins and sessions [default: ~/.wrench]
  WRENCH_MODEL           The model, as PROVIDER/NAME
  WRENCH_BASE_URL        Any compatible server, ending in /v1; WRENCH_MODEL is then its model's name
  WRENCH_API_KEY         That server's key
  WRENCH_PROTOCOL        That server's protocol: chat (the default), messages or responses
  WRENCH_CONTEXT_WINDOW  That model's size in tokens

Exit status: 0 done, 1 the turn, tool or check failed, 2 wrong usage or configuration, 130 interrupted.";

/// A coding agent for the terminal that makes its own tools.
#[derive(Parser)]
#[command(name = "wrench", version, after_help = EPILOGUE)]
pub struct Arguments {
    /// The first prompt for the REPL, or a subcommand of the profile
    #[arg(value_name = "PROMPT")]
    pub words: Vec<String>,

    /// Run one turn and print the answer; `-p -` reads the prompt from stdin
    #[arg(short, long, value_name = "PROMPT", allow_hyphen_values = true)]
    pub print: Option<String>,

    /// With -p: print one JSON event per line
    #[arg(long)]
    pub json: bool,

    /// Work line by line, with nothing redrawn: for screen readers and simple terminals
    #[arg(long)]
    pub plain: bool,

    /// Go on with this workspace's last session
    #[arg(short, long = "continue", conflicts_with = "resume")]
    pub carry_on: bool,

    /// Go on with that session
    #[arg(long, value_name = "ID", value_hint = ValueHint::Other)]
    pub resume: Option<String>,

    /// Work in a git worktree, new or of that name, that starts from the current files
    #[arg(long, value_name = "NAME", value_hint = ValueHint::Other)]
    pub worktree: Option<Option<String>>,

    /// With -p: stop after that many requests
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub max_steps: Option<u64>,

    /// With --profile web: the port on 127.0.0.1 [default: any free one]
    #[arg(long)]
    pub port: Option<u16>,

    /// Print the rows that would be mounted, each key with the layer that set it
    #[arg(long)]
    pub dump_config: bool,

    #[arg(skip)]
    pub wants_help: bool,

    #[command(flatten)]
    pub global: Global,

    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Args)]
pub struct Global {
    /// The model
    #[arg(long, global = true, value_name = "PROVIDER/NAME", value_hint = ValueHint::Other)]
    pub model: Option<String>,

    /// How hard the model reasons
    #[arg(long, global = true, value_name = "LEVEL", value_parser = EFFORTS)]
    pub effort: Option<String>,

    /// The mode to start in, such as plan or create
    #[arg(long, global = true, value_name = "NAME", value_hint = ValueHint::Other)]
    pub mode: Option<String>,

    /// What files and commands may do unasked [default: workspace]
    #[arg(long, global = true)]
    pub permissions: Option<PermissionMode>,

    /// Answer yes when asked, except about trust, protected places and wider rights
    #[arg(long, global = true)]
    pub yes: bool,

    /// repl, headless, sdk, acp, web, tour, or another profile [default: repl; headless with -p]
    #[arg(long, global = true, value_name = "NAME")]
    pub profile: Option<String>,

    /// One more plugin file or bundle folder
    #[arg(long, global = true, value_name = "PATH")]
    pub plugin: Vec<PathBuf>,

    /// One more patch
    #[arg(long, global = true, value_name = "FILE")]
    pub patch: Vec<PathBuf>,

    /// Trust this workspace's .wrench/ and .mcp.json for this run
    #[arg(long, global = true)]
    pub trust: bool,

    /// Mount shipped bundles only
    #[arg(long, global = true)]
    pub safe: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// List tools, or call one without a model
    #[command(subcommand)]
    Tool(ToolCommand),
    /// Inspect, make, test and install plugins
    #[command(subcommand)]
    Plugin(PluginCommand),
    /// List, read and replay sessions
    #[command(subcommand)]
    Session(SessionCommand),
    /// List the subcommands that the profile's plugins add
    Commands,
    /// Check the model, the sandbox and the plugins
    Doctor {
        /// Hold a short real conversation with the model instead; it states the most that it can cost, and asks
        #[arg(long)]
        live: bool,
    },
    /// Print a completion script
    Completions {
        /// The shell that will load it
        shell: clap_complete::Shell,
    },
}

#[derive(Subcommand)]
pub enum ToolCommand {
    /// List the tools
    List {
        /// As a JSON array, with schemas
        #[arg(long)]
        json: bool,
    },
    /// Call a tool through the gate
    Call {
        /// The tool
        name: String,
        /// Its arguments; `-` reads them from stdin
        #[arg(value_name = "JSON")]
        arguments: Option<String>,
    },
}

#[derive(Subcommand)]
pub enum PluginCommand {
    /// List the plugins and their states
    List {
        /// As a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Make a folder with a working plugin, its test, and the API's types for an editor
    New {
        /// The folder to make, which names the plugin
        name: PathBuf,
    },
    /// Load a plugin or bundle without applying it, and show its rights
    Check {
        /// A plugin's file or folder, or a bundle's folder
        #[arg(default_value = ".")]
        path: PathBuf,
    },
    /// Run the *.test.luau files of a plugin, bundle or folder
    Test {
        /// Test files, plugins, or folders to search
        #[arg(default_value = ".")]
        paths: Vec<PathBuf>,
        /// Only the tests whose names hold this
        #[arg(long, value_name = "TEXT")]
        filter: Option<String>,
        /// Run them again at each save
        #[arg(long)]
        watch: bool,
    },
    /// Install a bundle, for all profiles or for --profile
    Add {
        /// A shipped bundle's name, a folder, a git URL[#REF] or github:OWNER/REPO[#REF]
        source: String,
    },
    /// Fetch an installed bundle again, or all of them
    Update {
        /// The bundle
        name: Option<String>,
    },
    /// Uninstall a bundle
    Remove {
        /// The bundle
        name: String,
    },
}

#[derive(Subcommand)]
pub enum SessionCommand {
    /// List this workspace's sessions, newest first
    List {
        /// As a JSON array
        #[arg(long)]
        json: bool,
        /// Those of every workspace
        #[arg(long)]
        all: bool,
        /// Only those in which this was said
        #[arg(long, value_name = "TEXT")]
        search: Option<String>,
    },
    /// Print a session
    Show {
        /// Its id, or the start or end of it [default: the last one]
        id: Option<String>,
        /// Its records, one to a line
        #[arg(long)]
        json: bool,
    },
    /// Write a session as Markdown
    Export {
        /// Its id, or the start or end of it [default: the last one]
        id: Option<String>,
        /// A new file to write, in place of stdout
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Free disk: drop undo's oldest snapshots, and those of deleted workspaces
    Prune {
        /// How much to leave
        #[arg(long, value_name = "MB", default_value_t = 500)]
        keep: u64,
        /// Drop all that no running turn needs, even what only /redo could bring back
        #[arg(long, conflicts_with = "keep")]
        all: bool,
    },
    /// Play a session's replies against today's plugins, and show what differs
    Replay {
        /// Its id, or the start or end of it [default: the last one]
        id: Option<String>,
    },
}

impl Arguments {
    /// The first of the flags that go only with a prompt.
    pub fn prompt_flag(&self) -> Option<&'static str> {
        let flags = [
            ("--json", self.json),
            ("--continue", self.carry_on),
            ("--resume", self.resume.is_some()),
            ("--max-steps", self.max_steps.is_some()),
            ("--worktree", self.worktree.is_some()),
            ("--port", self.port.is_some()),
            ("--dump-config", self.dump_config),
        ];
        flags.into_iter().find_map(|(flag, is_given)| is_given.then_some(flag))
    }
}

/// For completions, which offer the shipped profiles although any name is taken.
pub fn completable() -> clap::Command {
    Arguments::command().mut_arg("profile", |it| {
        it.value_parser(PossibleValuesParser::new(
            compose::shipped_profiles().into_iter().map(|name| &*name.leak()),
        ))
    })
}

/// The subcommand that these words all but spell, as `sesion list` does.
pub fn meant(words: &[String]) -> Option<String> {
    let (command, (first, rest)) = (Arguments::command(), words.split_first()?);
    let name = nearest(first, command.get_subcommands().map(|it| it.get_name()))?;
    let subcommand = command.find_subcommand(name)?;
    let fits = match rest.first() {
        Some(second) => subcommand.find_subcommand(second).is_some(),
        None => strsim::damerau_levenshtein(first, name) == 1,
    };
    fits.then(|| [&[name.to_owned()], rest].concat().join(" "))
}

/// Reads the arguments. After the first word, flags that are not Wrench's are kept for a profile's subcommand.
pub fn read() -> Arguments {
    let all: Vec<OsString> = std::env::args_os().collect();
    if matches!(&all[..], [_, word] if word == "--help" || word == "-h" || word == "help") {
        return Arguments { wants_help: true, ..Arguments::parse_from(&all[..1]) };
    }
    let error = match Arguments::try_parse_from(&all) {
        Ok(arguments) => return arguments,
        Err(error) => error,
    };
    let command = Arguments::command();
    let mut own = Vec::new();
    let mut words = Vec::new();
    let mut rest = all.into_iter();
    own.extend(rest.next());
    while let Some(word) = rest.next() {
        let text = word.to_string_lossy().into_owned();
        let flag = text.strip_prefix("--").and_then(|name| {
            command.get_arguments().find(|it| it.get_long() == name.split('=').next())
        });
        match flag.filter(|flag| flag.is_global_set()) {
            Some(flag) => own.extend(
                [word].into_iter().chain(
                    (flag.get_action().takes_values() && !text.contains('='))
                        .then(|| rest.next())
                        .flatten(),
                ),
            ),
            None if words.is_empty()
                && (text.starts_with('-') || command.find_subcommand(&text).is_some()) =>
            {
                error.exit()
            }
            None => words.push(word),
        }
    }
    Arguments::parse_from(own.into_iter().chain(["--".into()]).chain(words))
}

impl Global {
    pub fn opening(&self, start: Start, max_steps: Option<u64>) -> Opening {
        let choices = Choices {
            model: self.model.clone(),
            effort: self.effort.clone(),
            mode: self.mode.clone(),
        };
        Opening { start, choices, max_steps, ..Opening::default() }
    }

    pub async fn open(
        &self,
        composer: &Composer,
        start: Start,
        max_steps: Option<u64>,
    ) -> Result<Rc<Agent>> {
        composer.app.agents.open(self.opening(start, max_steps)).await
    }
}
