//! `dict`.

mod methods;
mod object;
mod proxy;
mod table;
mod views;
mod watch;

pub use methods::*;
pub use object::*;
pub use proxy::*;
pub use views::*;
pub use watch::*;
