//! Work that would hold up the one thread on which all plugins run.

use tokio_util::sync::CancellationToken;

use super::{Result, error};

/// Runs blocking work on tokio's pool. The token fires if the caller stops waiting.
pub async fn off_thread<T: Send + 'static>(
    work: impl FnOnce(&CancellationToken) -> Result<T> + Send + 'static,
) -> Result<T> {
    let cancel = CancellationToken::new();
    let _guard = cancel.clone().drop_guard();
    tokio::task::spawn_blocking(move || work(&cancel))
        .await
        .map_err(|cause| error!(Failed, "{cause}"))?
}
