//! `_sqlite3`, the native half of `sqlite3`.
//!
//! [`library`] makes SQLite safe to use from any thread and from its own callbacks. The rest is safe Rust.

mod adaptation;
mod blob;
mod callbacks;
mod connection;
mod constants;
mod cursor;
mod errors;
mod factory;
mod library;
mod mathematics;
mod row;
mod session;
mod statement;
mod values;

use adaptation::{PrepareProtocol, Registry};
use blob::Blob;
use connection::Connection;
use cursor::Cursor;
use errors::*;
use krait_runtime::prelude::*;
use row::Row;
use std::ffi::CString;

pub static MODULES: &[&ModuleDef] = &[&_sqlite3::MODULE];

/// An argument that is a string without null characters.
struct Name(CString);

impl FromArg<'_> for Name {
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, ArgError> {
        let text = <&str>::from_arg(vm, value)?;
        Ok(Self(CString::new(text).map_err(|_| error!(vm, ValueError, "embedded null character"))?))
    }
}

/// The native half of sqlite3.
#[builtin(
    module = "_sqlite3",
    classes(
        Blob,
        Connection,
        Cursor,
        PrepareProtocol,
        Row,
        SqliteWarning,
        SqliteError,
        InterfaceError,
        DatabaseError,
        DataError,
        OperationalError,
        IntegrityError,
        InternalError,
        ProgrammingError,
        NotSupportedError
    )
)]
pub mod _sqlite3 {
    const PARSE_DECLTYPES: i32 = adaptation::BY_DECLARED_TYPE;
    const PARSE_COLNAMES: i32 = adaptation::BY_COLUMN_NAME;
    const LEGACY_TRANSACTION_CONTROL: i32 = session::LEGACY_CONTROL;
    /// Threads may share the module, connections and cursors.
    const threadsafety: i32 = 3;

    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        constants::all().for_each(|(name, value)| module.add(vm, name, value));
        module.add(vm, "sqlite_version", library::version());
        let registry = vm.state::<Registry>();
        module.add(vm, "adapters", registry.adapters(vm));
        module.add(vm, "converters", registry.converters(vm));
        Ok(())
    }

    /// Open a database, and return a Connection, or what factory makes of the same arguments.
    #[text_signature(
        "(database, timeout=5.0, detect_types=0, isolation_level='', check_same_thread=True, factory=None, cached_statements=128, uri=False, *, autocommit=-1)"
    )]
    fn connect(vm: &Vm, args: Args) -> PyResult {
        connection::warn_of_positional_options(vm, "sqlite3.connect", args)?;
        let named = args.keywords().find(|(name, _)| name.text() == "factory").map(|(_, factory)| factory);
        match args.positional().get(5).or(named) {
            Some(factory) => vm.call_args(factory, args),
            None => vm.call_args(&Connection::class().as_value(), args),
        }
    }

    /// Return whether some SQL ends with a complete statement.
    #[signature(statement)]
    fn complete_statement(statement: Name) -> bool {
        library::is_complete(&statement.0)
    }

    /// Choose whether the exceptions in callbacks go to sys.unraisablehook.
    fn enable_callback_tracebacks(vm: &Vm, enable: i32) {
        vm.state::<callbacks::Tracebacks>().0.set(enable != 0);
    }

    /// Have a function turn parameters of exactly this type into values that SQLite stores.
    fn register_adapter(vm: &Vm, r#type: &Value, adapter: Value) -> PyResult<()> {
        vm.state::<Registry>().add_adapter(vm, r#type, adapter)
    }

    /// Have a function turn the bytes in columns of this type into objects.
    fn register_converter(vm: &Vm, typename: &Str, converter: Value) -> PyResult<()> {
        vm.state::<Registry>().converters(vm).set(vm, adaptation::converter_key(vm, &typename.as_value())?, converter)
    }

    /// Adapt an object to a protocol, by default PrepareProtocol. Return alt if that cannot be done.
    fn adapt(vm: &Vm, obj: &Value, proto: Option<&Value>, alt: Option<Value>) -> PyResult {
        let adapted = vm.state::<Registry>().adapt(vm, obj, proto.unwrap_or(&PrepareProtocol::class().as_value()))?;
        adapted.or(alt).ok_or_else(|| error!(vm, ProgrammingError, "can't adapt"))
    }
}
