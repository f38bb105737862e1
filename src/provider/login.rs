//! Asks the person for a provider's key, checks it against the server, and stores it.

use serde::Serialize;

use super::{Gateway, Models, Provider};
use crate::{
    kernel::{Result, bail},
    model::{Endpoint, Failure, Request},
    sandbox::{Environment, is_key},
    session::{Item, Message, Parameters, Preamble, User},
};

const CHECK_TOKENS: u64 = 64;
const CHECK_TIMEOUT_MS: u64 = 20_000;
const MAX_KEY: usize = 16 << 10;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LoginStatus {
    Stored,
    Cancelled,
    Refused,
    Unreachable,
    /// The server answered, but not in a way that tells a good key from a bad one.
    Unchecked,
}

#[derive(Serialize)]
pub struct Login {
    status: LoginStatus,
    /// What the server said against the check.
    detail: Option<String>,
    path: String,
    /// The variable holds another key, which is used in place of the stored one.
    shadowed: bool,
}

struct Verdict {
    status: LoginStatus,
    detail: Option<String>,
}

impl Verdict {
    const GOOD: Self = Self { status: LoginStatus::Stored, detail: None };

    fn new(status: LoginStatus, detail: impl Into<String>) -> Self {
        Self { status, detail: Some(detail.into()) }
    }
}

pub struct LoginAttempt<'a> {
    pub models: &'a Models,
    pub gateway: &'a Gateway,
    pub env: &'a Environment,
    /// The session that asks, and the model that it has selected.
    pub agent: Option<&'a str>,
    pub selected_model: Option<String>,
}

impl LoginAttempt<'_> {
    pub async fn run(
        &self,
        provider: &Provider,
        ask_secret: impl AsyncFnOnce(String) -> Result<Option<String>>,
    ) -> Result<Login> {
        let name = &provider.spec.name;
        let env = self.env;
        provider.require_setup()?;
        if provider.key_command.is_some() {
            bail!(
                Invalid,
                "provider `{name}` gets its key from `key_command`; remove that to store one"
            );
        }
        let (Some(variable), Some(url)) = (&provider.spec.key_env, &provider.url) else {
            bail!(Invalid, "provider `{name}` takes no key; choose it with --model {name}/NAME");
        };
        let mut endpoint = self.gateway.endpoint(provider, url.clone())?;
        // A file that cannot be updated is better found before the key is pasted.
        env.credentials.read()?;

        let question = format!(
            "Paste the key for {name}. It is sent only to {}",
            url.origin().ascii_serialization()
        );
        let answer = ask_secret(question).await?.unwrap_or_default();
        let key = answer.trim();
        let verdict = if key.is_empty() {
            Verdict { status: LoginStatus::Cancelled, detail: None }
        } else if !is_key(key) || key.contains(' ') || key.len() > MAX_KEY {
            Verdict::new(LoginStatus::Refused, "a key is one word of ASCII, of at most 16 KB")
        } else {
            // Servers quote the keys that they refuse.
            env.remember(key);
            endpoint.key = Some(key.to_owned());
            endpoint.key_env = None;
            self.check_key(provider, &endpoint).await?
        };
        if verdict.status == LoginStatus::Stored {
            env.credentials.store(variable, key)?;
            env.conceal(variable);
        }
        Ok(Login {
            status: verdict.status,
            detail: verdict.detail.map(|detail| env.redact(&detail).into_owned()),
            path: env.credentials.path.display().to_string(),
            shadowed: env.get(variable).is_some_and(|other| other.trim() != key),
        })
    }

    /// A short reply is the one thing that every server gives only for a good key.
    async fn check_key(&self, provider: &Provider, endpoint: &Endpoint) -> Result<Verdict> {
        let model = match self.model_for_check(provider) {
            Some(model) => model,
            None => match self.gateway.client.models(endpoint).await {
                Err(failure) => return Ok(judge(&failure)),
                Ok(_) if self.lists_only_with_key(endpoint).await => return Ok(Verdict::GOOD),
                Ok(models) => match models.into_iter().next() {
                    Some(model) => model,
                    None => {
                        return Ok(Verdict::new(LoginStatus::Unchecked, "it has no model to try"));
                    }
                },
            },
        };
        let request = self.check_request(&format!("{}/{model}", provider.spec.name))?;
        let Err(failure) = self.gateway.client.complete(endpoint, &request, &|_| {}).await else {
            return Ok(Verdict::GOOD);
        };
        // The key may be good, and the model retired or closed to this account.
        if matches!(failure.status, Some(400 | 403 | 404 | 422))
            && !blames_key(&failure)
            && self.gateway.client.models(endpoint).await.is_ok()
            && self.lists_only_with_key(endpoint).await
        {
            return Ok(Verdict::new(LoginStatus::Stored, failure.message));
        }
        Ok(judge(&failure))
    }

    async fn lists_only_with_key(&self, endpoint: &Endpoint) -> bool {
        let listing = self.gateway.client.models(&Endpoint { key: None, ..endpoint.clone() }).await;
        listing.is_err_and(|failure| matches!(failure.status, Some(401 | 403)))
    }

    /// The selected model, if it is this provider's, or else the provider's default.
    fn model_for_check(&self, provider: &Provider) -> Option<String> {
        let prefix = format!("{}/", provider.spec.name);
        let own = self.selected_model.as_ref().and_then(|id| id.strip_prefix(&prefix));
        own.map(str::to_owned).or_else(|| provider.spec.default_model.clone())
    }

    fn check_request(&self, id: &str) -> Result<Request> {
        let (_, mut model) = self.models.model(id, self.agent)?;
        model.settings.retries = Some(0);
        model.settings.idle_timeout = Some(CHECK_TIMEOUT_MS);
        let message = Message::User(User { text: "Say OK.".to_owned(), ..User::default() });
        Ok(Request {
            parameters: Parameters {
                model: id.to_owned(),
                max_tokens: Some(CHECK_TOKENS),
                ..Parameters::default()
            },
            session: "wrench".to_owned(),
            preamble: Preamble::default(),
            sheds: Vec::new(),
            size: message.tokens(),
            history: vec![Item::new(0, 0, message)],
            model,
        })
    }
}

/// Gemini and xAI answer a wrong key with 400.
fn blames_key(failure: &Failure) -> bool {
    failure.message.to_lowercase().replace(['_', '-'], " ").contains("api key")
}

fn judge(failure: &Failure) -> Verdict {
    let status = match failure.status {
        Some(401 | 403) => LoginStatus::Refused,
        Some(400) if blames_key(failure) => LoginStatus::Refused,
        // The server knows whose key it is, since it knows that the account is out of money or over its limit.
        Some(402 | 429) => LoginStatus::Stored,
        None | Some(408 | 500..) => LoginStatus::Unreachable,
        Some(_) => LoginStatus::Unchecked,
    };
    Verdict::new(status, failure.message.as_str())
}
