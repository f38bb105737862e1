//! Which key a request carries, and which variables commands must not see.

use super::{Agent, Runtime};
use crate::model::{Cause, Endpoint, Failure};

impl Runtime {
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

impl Agent {
    /// A fallback provider's variable may be in use for other work, so it is withheld only once that provider is selected.
    pub(super) fn conceal_key(&self) {
        let Ok(id) = self.model() else { return };
        let name = id.split('/').next().unwrap_or_default();
        if let Some(provider) = self.runtime.providers.get(name, Some(&self.id))
            && let Some(variable) = &provider.spec.key_env
        {
            self.runtime.sandbox.env.conceal(variable);
        }
    }
}
