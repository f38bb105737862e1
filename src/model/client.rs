//! Sends requests, retries what may pass, and leaves out what a server refuses.

use std::{
    cell::{OnceCell, RefCell},
    collections::HashSet,
    rc::Rc,
    time::Duration,
};

use reqwest::{RequestBuilder, Response};
use tokio::time::timeout;
use url::Url;

use super::{
    Cause, Delta, Draft, Endpoint, Failure, Protocol, Request, chat,
    draft::Decoder,
    encoder::Encoder,
    failure,
    guesses::{Guesses, Refused},
    messages, remedy, responses,
    stream::{MAX_ERROR, read_start, read_stream, silent},
};
use crate::{
    kernel::{Json, text},
    net::{Clients, describe},
    session::{Assistant, ToolCall},
};

const LONGEST_WAIT: Duration = Duration::from_secs(300);
const DEFAULT_RETRIES: u32 = 5;
const DEFAULT_IDLE_TIMEOUT_MS: u64 = 300_000;

pub struct Completion {
    pub reply: Assistant,
    /// What had to be left out to get it.
    pub refused: Vec<Refused>,
}

/// Sees every try, including those that follow a failure or a shed.
pub trait Monitor {
    /// False keeps the request from being sent.
    fn admits(&self, request: &Request) -> bool;

    fn ended(&self, outcome: &Result<Assistant, Failure>);
}

#[derive(Default)]
pub struct Client {
    pub http: Clients,
    pub monitor: OnceCell<Rc<dyn Monitor>>,
    /// Servers that have answered. One that never has is more likely misnamed than restarting.
    reached: RefCell<HashSet<Url>>,
}

impl Client {
    pub async fn complete(
        &self,
        endpoint: &Endpoint,
        request: &Request,
        show: &dyn Fn(Delta<'_>),
    ) -> Result<Completion, Failure> {
        let mut changed = None;
        let mut guesses = Guesses::default();
        loop {
            let sent = changed.as_ref().unwrap_or(request);
            let mut failure = match self.with_retries(endpoint, sent, show).await {
                Ok(reply) => return Ok(Completion { reply, refused: guesses.refused() }),
                Err(failure) => failure,
            };
            let Some(next) = guesses.next(request, &failure, endpoint.protocol) else {
                if remedy::suggests_overflow(&failure, request) {
                    failure.cause = Cause::Overflow;
                    failure.is_guess = true;
                }
                return Err(failure);
            };
            if failure.status.is_none() {
                // It came inside a stream, so some of a reply may have been shown.
                show(Delta::Retry { failure: &failure, attempt: 1, delay: Duration::ZERO });
            }
            changed = Some(next);
        }
    }

    async fn with_retries(
        &self,
        endpoint: &Endpoint,
        request: &Request,
        show: &dyn Fn(Delta<'_>),
    ) -> Result<Assistant, Failure> {
        let mut attempt = 0;
        loop {
            if self.monitor.get().is_some_and(|monitor| !monitor.admits(request)) {
                return Err(Failure::new(Cause::Fatal, "the request is over this run's limits"));
            }
            let draft = Draft::new(request.model.settings.think_tags, show);
            let outcome = match endpoint.protocol {
                Protocol::Chat => self.attempt::<chat::Stream>(endpoint, request, draft).await,
                Protocol::Messages => {
                    self.attempt::<messages::Stream>(endpoint, request, draft).await
                }
                Protocol::Responses => {
                    self.attempt::<responses::Stream>(endpoint, request, draft).await
                }
            };
            if let Some(monitor) = self.monitor.get() {
                monitor.ended(&outcome);
            }
            attempt += 1;
            let mut failure = match outcome {
                Err(failure) if failure.cause == Cause::Transient => failure,
                other => return other,
            };
            let delay = failure.delay(attempt);
            if delay > LONGEST_WAIT {
                failure.message += &format!(" (it asks to wait {} s)", delay.as_secs());
            }
            if delay > LONGEST_WAIT
                || attempt > request.model.settings.retries.unwrap_or(DEFAULT_RETRIES)
            {
                failure.message += "; try again later, or with another model";
                return Err(failure);
            }
            show(Delta::Retry { failure: &failure, attempt, delay });
            tokio::time::sleep(delay).await;
        }
    }

    pub async fn models(&self, endpoint: &Endpoint) -> Result<Vec<String>, Failure> {
        let time_limit = Duration::from_secs(10);
        let response =
            self.send(endpoint, "models", time_limit, |client, url| client.get(url)).await?;
        let listing: Json =
            serde_json::from_str(&read_start(response, 16 << 20).await).map_err(|cause| {
                Failure::new(Cause::Fatal, format!("the list of models is not JSON: {cause}"))
            })?;
        let models = listing["data"].as_array().into_iter().flatten();
        Ok(models.filter_map(|model| Some(model["id"].as_str()?.to_owned())).collect())
    }

    async fn attempt<D: Decoder>(
        &self,
        endpoint: &Endpoint,
        request: &Request,
        mut draft: Draft<'_>,
    ) -> Result<Assistant, Failure> {
        let idle = request.model.settings.idle_timeout.unwrap_or(DEFAULT_IDLE_TIMEOUT_MS);
        let idle = Duration::from_millis(idle);
        let protocol = endpoint.protocol;
        let encoder = Encoder::new(request, protocol);
        let mut endpoint = std::borrow::Cow::Borrowed(endpoint);
        if protocol == Protocol::Messages && encoder.has_inline_tools() {
            endpoint.to_mut().add_to_header("anthropic-beta", messages::INLINE_TOOLS_BETA);
        }
        let post = |client: reqwest::Client, url| {
            let body = protocol.body(&encoder);
            let typed = client.post(url).header("content-type", "application/json");
            typed.header("content-length", body.len()).body(body.into_stream())
        };
        let response = self.send(&endpoint, protocol.path(), idle, post).await?;
        let mut decoder = D::default();
        read_stream(response, idle, &mut decoder, &mut draft).await?;
        decoder.finish(&mut draft);
        let parses = |call: &ToolCall| call.arguments.trim().is_empty() || call.args().is_ok();
        let is_whole = draft.finished || draft.closed && draft.reply.calls.iter().all(parses);
        if !is_whole {
            return Err(Failure::transient("the reply was cut off"));
        }
        draft.complete()
    }

    async fn send(
        &self,
        endpoint: &Endpoint,
        path: &str,
        time_limit: Duration,
        build: impl Fn(reqwest::Client, Url) -> RequestBuilder,
    ) -> Result<Response, Failure> {
        let base = &endpoint.base_url;
        let mut url = base.clone();
        url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
        let was_reached = self.reached.borrow().contains(base);
        let unreachable = |error: reqwest::Error| {
            let lasting = error.is_builder() || error.is_connect() && !was_reached;
            let place = format!("{}{}", base.origin().ascii_serialization(), base.path());
            let advice =
                if lasting { "; check the address, and that the server is running" } else { "" };
            let message = format!("cannot reach {place}: {}{advice}", describe(&error));
            Failure::new(if lasting { Cause::Fatal } else { Cause::Transient }, message)
        };
        let client = self.http.get(base).map_err(unreachable)?;
        let send = async || {
            let builder = with_headers(build(client.clone(), url.clone()), endpoint);
            timeout(time_limit, builder.send()).await.map_err(|_| silent(time_limit))
        };
        let mut sent = send().await?;
        // A server may close an idle connection just as it is used again, which is no news.
        if was_reached && sent.as_ref().is_err_and(|error| !error.is_connect()) {
            sent = send().await?;
        }
        let response = sent.map_err(unreachable)?;
        self.http.note_server(&response);
        if !was_reached {
            self.reached.borrow_mut().insert(base.clone());
        }
        if response.status().is_success() {
            Ok(response)
        } else {
            Err(refusal(response, endpoint).await)
        }
    }
}

fn with_headers(mut builder: RequestBuilder, endpoint: &Endpoint) -> RequestBuilder {
    builder = match (endpoint.protocol, &endpoint.key) {
        (Protocol::Messages, Some(key)) => builder.header("x-api-key", key),
        (_, Some(key)) => builder.bearer_auth(key),
        (_, None) => builder,
    };
    if endpoint.protocol == Protocol::Messages
        && !endpoint.headers.contains_key("anthropic-version")
    {
        builder = builder.header("anthropic-version", "2023-06-01");
    }
    endpoint.headers.iter().fold(builder, |builder, (name, value)| builder.header(name, value))
}

async fn refusal(response: Response, endpoint: &Endpoint) -> Failure {
    let header = |name: &str| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
    let wait = header("retry-after").as_deref().and_then(failure::retry_after);
    let id = header("x-request-id").or(header("request-id"));
    let status = response.status().as_u16();
    let mut failure = Failure::classify(Some(status), &read_start(response, MAX_ERROR).await);
    failure.retry_after = wait.or(failure.retry_after);
    failure.message.extend(id.map(|id| format!(" (request {})", text::head(&id, 100))));
    match (status, &endpoint.key_env, &endpoint.key) {
        (401, Some(name), Some(_)) => {
            failure.message += &format!("; check the key in {name}, or run `wrench login`")
        }
        (401, Some(name), None) => failure.message += &format!("; set {name}"),
        (404, ..) if failure.cause == Cause::Fatal => {
            failure.message += "; check the model's name and the base URL";
        }
        _ => {}
    }
    failure
}
