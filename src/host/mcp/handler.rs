//! What a server may send unasked. Wrench offers it no sampling, roots or elicitation.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, PoisonError},
};

use rmcp::{
    ErrorData, RoleClient, Service,
    model::{
        ClientCapabilities, ClientConfig, ClientResult, ErrorCode, Implementation, ProtocolVersion,
        ServerNotification, ServerRequest,
    },
    service::{NotificationContext, RequestContext},
};
use tokio::sync::Notify;

use crate::kernel::Json;

const MAX_UNREAD: usize = 100;
const MAX_NOTIFICATION: usize = 64 << 10;

#[derive(Clone, Default)]
pub(super) struct Handler {
    unread: Arc<Mutex<VecDeque<Json>>>,
    news: Arc<Notify>,
}

impl Handler {
    /// A flood is dropped, but never the news that a list has changed.
    pub fn keep(&self, notification: &ServerNotification) {
        let mut unread = self.unread.lock().unwrap_or_else(PoisonError::into_inner);
        let json = serde_json::to_value(notification).unwrap_or_default();
        let kept = match notification {
            ServerNotification::ToolListChangedNotification(_)
            | ServerNotification::PromptListChangedNotification(_)
            | ServerNotification::ResourceListChangedNotification(_) => {
                Some(serde_json::json!({ "method": json["method"] }))
                    .filter(|it| !unread.contains(it))
            }
            _ => Some(json)
                .filter(|it| unread.len() < MAX_UNREAD && it.to_string().len() <= MAX_NOTIFICATION),
        };
        unread.extend(kept);
        self.news.notify_one();
    }

    pub async fn next(&self) -> Json {
        loop {
            if let Some(first) =
                self.unread.lock().unwrap_or_else(PoisonError::into_inner).pop_front()
            {
                return first;
            }
            self.news.notified().await;
        }
    }
}

impl Service<RoleClient> for Handler {
    async fn handle_request(
        &self,
        request: ServerRequest,
        _: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        match request {
            ServerRequest::PingRequest(_) => Ok(ClientResult::empty(())),
            _ => {
                Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "Wrench does not offer this", None))
            }
        }
    }

    async fn handle_notification(
        &self,
        notification: ServerNotification,
        _: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        self.keep(&notification);
        Ok(())
    }

    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::new(
            ClientCapabilities::default(),
            Implementation::new("wrench", env!("CARGO_PKG_VERSION")),
        );
        info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        info
    }
}
