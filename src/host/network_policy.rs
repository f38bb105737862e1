//! Which hosts one confined command may reach, and what it was refused.

use std::{
    cell::{OnceCell, RefCell},
    collections::HashMap,
    net::SocketAddr,
    pin::pin,
    rc::Rc,
    time::Duration,
};

use futures_util::{FutureExt, future::LocalBoxFuture};
use url::Url;

use super::Ctx;
use crate::{
    agent::{Approval, ApprovalKind, Authority, approver},
    kernel::{Error, Level, Origin, Result, bail, error, text},
    net::{Policy, ReservedPorts, Target, is_loopback, user_proxy_ports},
    process::{Child, Paused},
    sandbox::{Environment, Hosts, is_private},
};

const MAX_HOSTS: usize = 1000;
const MAX_REPORTS: usize = 20;
/// A rule answers sooner than this, and then the command is not disturbed.
const PAUSE_AFTER: Duration = Duration::from_millis(500);

#[derive(PartialEq, Eq, Hash)]
struct Question {
    host: String,
    /// `hosts` admits it, so that only a rule can object.
    is_listed: bool,
}

type Answer = Rc<tokio::sync::OnceCell<Result<()>>>;

pub(super) struct NetworkPolicy {
    ctx: Ctx,
    /// Of the code that started the command.
    origin: Origin,
    line: String,
    pub child: OnceCell<Rc<Child>>,
    /// Each holds for as long as the command runs.
    answers: RefCell<HashMap<Question, Answer>>,
    pub reports: Rc<Reports>,
}

/// What the sandbox has stopped since this was last read.
#[derive(Default)]
pub(super) struct Reports(RefCell<Vec<String>>);

impl Reports {
    pub fn take(&self) -> Vec<String> {
        self.0.take()
    }
}

impl NetworkPolicy {
    pub fn new(ctx: &Ctx, line: &str) -> Self {
        Self {
            ctx: ctx.clone(),
            origin: Origin::current(),
            line: line.to_owned(),
            child: OnceCell::new(),
            answers: RefCell::default(),
            reports: Rc::default(),
        }
    }

    fn hosts(&self) -> Result<Hosts> {
        Hosts::new(&self.ctx.sandbox().settings().hosts)
    }

    /// The services on the user's loopback that `hosts` names.
    pub fn services(&self) -> Result<Vec<Target>> {
        self.hosts()?.local_services().map(|(host, port)| Target::new(host, port)).collect()
    }

    async fn check(&self, target: &Target) -> Result<Vec<SocketAddr>> {
        self.ctx.actor().require_change("use the network")?;
        let hosts = self.hosts()?;
        let url = target.url()?;
        let may_be_private = hosts.names(&url);
        if target.is_private() && !may_be_private {
            return Err(private_address(target));
        }
        // The user is asked before the name is looked up, since a lookup already carries data out.
        let is_listed = hosts.allows(&url);
        let answer = self.answer_to(Question { host: target.name(), is_listed })?;
        answer.get_or_init(|| self.paused_during(self.ask(target, is_listed))).await.clone()?;
        let addresses = target.resolve().await;
        if !may_be_private && addresses.iter().any(|address| is_private(address.ip())) {
            return Err(private_address(target));
        }
        Ok(addresses)
    }

    fn answer_to(&self, question: Question) -> Result<Answer> {
        let mut answers = self.answers.borrow_mut();
        if answers.len() >= MAX_HOSTS && !answers.contains_key(&question) {
            bail!(Limit, "one command may reach at most {MAX_HOSTS} hosts");
        }
        Ok(answers.entry(question).or_default().clone())
    }

    async fn ask(&self, target: &Target, is_listed: bool) -> Result<()> {
        let host = target.name();
        let approval = Approval {
            kind: ApprovalKind::Connect,
            subject: host.clone(),
            title: format!("let a command connect to {host}"),
            detail: self.line.clone(),
            reason: None,
            plugin: self.ctx.scope.owner.clone(),
            authority: Authority::Anyone,
            prefix: None,
        };
        if is_listed {
            return approver::approve_unless_objected(self.ctx.runtime(), approval).await;
        }
        self.ctx.approve(approval).await.map(drop).map_err(|mut error| {
            if !self.ctx.runtime().frontend.is_interactive() {
                error.message += &format!(". {}", how_to_admit(&host));
            }
            error
        })
    }

    /// A command that ran on would use up its retries while the user thinks.
    async fn paused_during<T>(&self, question: impl Future<Output = T>) -> T {
        let mut question = pin!(question);
        if let Ok(answer) = tokio::time::timeout(PAUSE_AFTER, &mut question).await {
            return answer;
        }
        let _paused = self.child.get().and_then(|child| Paused::new(child));
        question.await
    }
}

fn how_to_admit(host: &str) -> String {
    format!("The user admits a host with `hosts = [\"{host}\"]` under [sandbox] in config.toml")
}

fn private_address(target: &Target) -> Error {
    error!(Denied, "it is a private address. {}", how_to_admit(&target.to_string()))
}

impl Policy for NetworkPolicy {
    fn admit<'a>(&'a self, target: &'a Target) -> LocalBoxFuture<'a, Result<Vec<SocketAddr>>> {
        self.origin.clone().run(self.check(target)).boxed_local()
    }

    fn has_network(&self) -> bool {
        self.origin.clone().enter(|| self.ctx.actor().may_change())
    }

    fn reserved_ports(&self) -> ReservedPorts {
        let mut ports = ReservedPorts::new();
        let mut reserve = |url: Option<Url>, owner: String| {
            let is_local = |url: &Url| is_loopback(url) || url.host_str() == Some("0.0.0.0");
            let port = url.filter(is_local).and_then(|url| url.port_or_known_default());
            ports.extend(port.map(|port| (port, owner)));
        };
        let agent = self.origin.clone().enter(|| self.ctx.agent_id());
        for (provider, _) in self.ctx.runtime().models.list(agent.as_deref()) {
            reserve(provider.url, format!("the provider `{}`", provider.spec.name));
        }
        for server in self.ctx.app.mcp_servers.list() {
            let owner = format!("the MCP server `{}`", server.name);
            reserve(server.spec.address().ok().flatten(), owner);
        }
        let settings = self.ctx.runtime().sandbox.settings();
        for named in [&settings.hosts, &settings.private_hosts] {
            for (_, port) in Hosts::new(named).iter().flat_map(Hosts::local_services) {
                ports.insert(port, "a service that [sandbox] names".to_owned());
            }
        }
        for port in user_proxy_ports(self.environment()) {
            ports.insert(port, "the user's proxy".to_owned());
        }
        ports
    }

    fn environment(&self) -> &Environment {
        &self.ctx.runtime().sandbox.env
    }

    fn report(&self, line: String) {
        let line = text::excerpt(&line, 2000);
        let mut reports = self.reports.0.borrow_mut();
        if reports.len() < MAX_REPORTS && !reports.contains(&line) {
            reports.push(line);
        }
    }

    fn notify(&self, level: Level, line: String) {
        self.origin.clone().enter(|| self.ctx.notice(level, &line));
    }
}
