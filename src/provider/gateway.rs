//! Gets a reply from a provider: from its server, with its key, or from the plugin that plays one.

use std::rc::Rc;

use super::{Provider, plugin};
use crate::{
    kernel::{Callback, Result, Value, bail, error},
    model::{Cause, Client, Completion, Delta, Endpoint, Failure, Protocol, Request},
    sandbox::{Sandbox, is_key},
    session::{Message, Usage},
};

pub enum Route {
    Server(Box<Endpoint>),
    Plugin(Callback),
}

impl Route {
    /// Anthropic signs thinking together with all that came before it.
    pub fn signs_prefix(&self) -> bool {
        matches!(self, Self::Server(endpoint) if endpoint.protocol == Protocol::Messages)
    }
}

pub struct Gateway {
    pub client: Client,
    sandbox: Rc<Sandbox>,
}

impl Gateway {
    pub fn new(sandbox: &Rc<Sandbox>) -> Self {
        Self { client: Client::default(), sandbox: sandbox.clone() }
    }

    pub fn route(&self, provider: &Provider) -> Result<Route> {
        provider.require_setup()?;
        let spec = &provider.spec;
        let Some(base_url) = provider.url.clone() else {
            let stream = spec.stream.clone();
            return stream
                .map(Route::Plugin)
                .ok_or_else(|| error!(Invalid, "the provider has no `stream`"));
        };
        let mut endpoint = self.endpoint(provider, base_url)?;
        if let (Some(variable), None) = (&spec.key_env, &provider.key_command) {
            endpoint.key = self.sandbox.env.key(variable)?;
            match &endpoint.key {
                None if !spec.key_optional => bail!(
                    Invalid,
                    "provider `{0}` needs a key; set {variable}, or run `wrench login {0}` in a terminal",
                    spec.name
                ),
                Some(key) if !is_key(key) => {
                    bail!(Invalid, "{variable} holds characters that no key has; paste it again")
                }
                _ => {}
            }
        }
        Ok(Route::Server(Box::new(endpoint)))
    }

    /// The provider's server, with no key yet.
    pub(super) fn endpoint(&self, provider: &Provider, base_url: url::Url) -> Result<Endpoint> {
        self.sandbox.own_rights()?.require_host(&base_url)?;
        Ok(Endpoint {
            protocol: provider.spec.protocol,
            base_url,
            key: None,
            key_env: provider.spec.key_env.clone(),
            key_command: provider.key_command.clone(),
            headers: provider.spec.headers.clone(),
        })
    }

    /// Gets one reply, with its usage estimated and priced where the provider gave neither.
    /// A plugin that plays the provider is handed `agent`.
    pub async fn complete(
        &self,
        route: &Route,
        request: &Request,
        agent: Value,
        show: Rc<dyn Fn(Delta<'_>)>,
    ) -> Result<Completion, Failure> {
        let mut completion = match route {
            Route::Server(endpoint) => {
                let send = async |endpoint: &Endpoint| {
                    self.client.complete(endpoint, request, &*show).await
                };
                self.with_key(endpoint, send).await?
            }
            Route::Plugin(stream) => {
                let reply = plugin::complete(stream, request, agent, show).await?;
                Completion { reply, refused: Vec::new() }
            }
        };
        let reply = &mut completion.reply;
        reply.model.clone_from(&request.model.id);
        if reply.usage.input == 0 && reply.usage.output == 0 {
            reply.usage = Usage {
                input: request.size,
                output: Message::Assistant(reply.clone()).tokens(),
                ..reply.usage
            };
        }
        reply.usage.cost =
            reply.usage.cost.or(request.model.settings.price.map(|price| price.of(&reply.usage)));
        Ok(completion)
    }

    /// Sends a request with the endpoint's key. If that comes from a command and is refused, it is made afresh, once.
    pub async fn with_key<T>(
        &self,
        endpoint: &Endpoint,
        send: impl AsyncFn(&Endpoint) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        if let Some(variable) = &endpoint.key_env {
            self.sandbox.env.conceal(variable);
        }
        let Some(command) = &endpoint.key_command else { return send(endpoint).await };
        let mut refused = None;
        loop {
            let key = command.key(&self.sandbox, refused.clone()).await;
            let key = key.map_err(|error| Failure::new(Cause::Fatal, error.message))?;
            match send(&Endpoint { key: Some(key.clone()), key_env: None, ..endpoint.clone() })
                .await
            {
                Err(failure) if failure.status == Some(401) && refused.is_none() => {
                    refused = Some(key)
                }
                Err(mut failure) if failure.status == Some(401) => {
                    failure.message += "; check what `key_command` prints";
                    return Err(failure);
                }
                outcome => return outcome,
            }
        }
    }
}
