//! The answers over the Model Context Protocol, on standard input and output.
//!
//! A *session* follows one input for as long as its client stays. No tool takes a path or changes anything. A tool's
//! answer is text, of which a *reply* has one page.

mod lists;
mod reply;
mod session;
mod tools;

use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

pub use session::McpSession;

/// Returns when the client has closed standard input.
pub fn serve(session: McpSession) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()?;
    let served = runtime.block_on(async {
        match tools::Tools::new(session)
            .serve(rmcp::transport::stdio())
            .await
        {
            Ok(service) => {
                service.waiting().await?;
                Ok(())
            }
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error.into()),
        }
    });
    // A read of standard input cannot be cancelled, and so it is not waited for.
    runtime.shutdown_background();
    served
}
