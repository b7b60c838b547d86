//! `Connection`.

mod extension;

use crate::Name;
use crate::blob::Blob;
use crate::cursor::Cursor;
use crate::errors::*;
use crate::factory::Factory;
use crate::library::{Database, Turn};
use crate::session::{Control, Isolation, LEGACY_CONTROL, Session};
use crate::statement::Statement;
use krait_runtime::native::Signature;
use krait_runtime::object::{Trace, Visitor};
use krait_runtime::os::OsPath;
use krait_runtime::prelude::*;
use krait_runtime::threads::current_ident;
use std::cell::Cell;
use std::ffi::CStr;
use std::rc::Rc;
use std::time::Duration;

const OPTIONS: Signature = Signature {
    positional: 8,
    required: 1,
    ..Signature::optional(
        "Connection",
        &[
            "database",
            "timeout",
            "detect_types",
            "isolation_level",
            "check_same_thread",
            "factory",
            "cached_statements",
            "uri",
            "autocommit",
        ],
    )
};

pub fn warn_of_positional_options(vm: &Vm, function: &str, args: Args) -> PyResult<()> {
    if !(2..=OPTIONS.positional).contains(&args.positional().len()) {
        return Ok(());
    }
    let message = format!(
        "Passing more than 1 positional argument to {function}() is deprecated. Parameters 'timeout', 'detect_types', \
        'isolation_level', 'check_same_thread', 'factory', 'cached_statements' and 'uri' will become keyword-only \
        parameters in Python 3.15."
    );
    vm.warn(DeprecationWarning::class(), &message, 1)
}

/// Empty unless the connection is open. Only the connection reports its database's callbacks to the collector.
#[derive(Default)]
struct OpenSession(Field<Option<Rc<Session>>>);

impl Trace for OpenSession {
    fn trace(&self, visitor: &mut Visitor) {
        self.0.get().inspect(|session| session.database.callbacks.trace(visitor));
    }

    fn clear_references(&self) {
        self.0.get().inspect(|session| session.database.callbacks.clear_references());
    }
}

/// A connection to an SQLite database.
#[builtin(name = "sqlite3.Connection", subclassable, with(EXTENSION, EXCEPTIONS))]
pub struct Connection {
    session: OpenSession,
    is_initialised: Cell<bool>,
    /// The only thread that may use it, if that is checked.
    thread: Cell<Option<u64>>,
    pub isolation: Cell<Isolation>,
    /// How converters are found: `detect_types`.
    pub detection: Cell<i32>,
    /// What new cursors make their rows with: None, or a function of the cursor and a tuple.
    #[get_set]
    row_factory: Factory,
    /// What turns the bytes of a TEXT value into an object.
    #[get_set]
    pub text_factory: Factory,
}

fn schema_or_main(name: &Option<Name>) -> &CStr {
    name.as_ref().map_or(c"main", |name| &name.0)
}

impl Connection {
    #[inline]
    pub fn check_thread(&self, vm: &Vm) -> PyResult<()> {
        match self.thread.get() {
            Some(owner) if owner != current_ident() => raise!(
                vm,
                ProgrammingError,
                "SQLite objects created in a thread can only be used in that same thread. The object was created in \
                thread id {owner} and this is thread id {}.",
                current_ident()
            ),
            _ => Ok(()),
        }
    }

    #[cold]
    fn unusable(&self, vm: &Vm) -> Error {
        match self.is_initialised.get() {
            true => error!(vm, ProgrammingError, "Cannot operate on a closed database."),
            false => error!(vm, ProgrammingError, "Base Connection.__init__ not called."),
        }
    }

    #[inline]
    fn session_on_any_thread(&self, vm: &Vm) -> PyResult<Rc<Session>> {
        self.session.0.get().ok_or_else(|| self.unusable(vm))
    }

    #[inline]
    pub fn session(&self, vm: &Vm) -> PyResult<Rc<Session>> {
        self.check_thread(vm).and_then(|()| self.session_on_any_thread(vm))
    }

    fn during_turn<R>(&self, vm: &Vm, action: impl FnOnce(&Turn) -> PyResult<R>) -> PyResult<R> {
        action(&self.session(vm)?.database.enter(vm)?)
    }

    fn end_session(&self, vm: &Vm) -> PyResult<()> {
        self.session.0.take().map_or(Ok(()), |session| session.close(vm))
    }

    fn plain_cursor(this: &Obj<Self>, vm: &Vm) -> PyResult<Ref<Cursor>> {
        this.session(vm).map(|_| Ref::new(vm, Cursor::of(this.to_ref(), this.row_factory.get())))
    }
}

macro_rules! exception_attributes {
    ($($name:ident: $class:ident)*) => {
        #[builtin(EXCEPTIONS)]
        impl Connection {
            $(#[getter] fn $name(&self) -> &'static Type { $class::class() })*
        }
    };
}

exception_attributes! {
    Warning: SqliteWarning Error: SqliteError InterfaceError: InterfaceError DatabaseError: DatabaseError
    DataError: DataError OperationalError: OperationalError IntegrityError: IntegrityError
    InternalError: InternalError ProgrammingError: ProgrammingError NotSupportedError: NotSupportedError
}

#[builtin]
impl Connection {
    fn __new__(_args: Args) -> Self {
        Self {
            session: OpenSession::default(),
            is_initialised: Cell::new(false),
            thread: Cell::new(None),
            isolation: Isolation(None).into(),
            detection: Cell::new(0),
            row_factory: Factory::new(Value::none()),
            text_factory: Factory::new(Value::none()),
        }
    }

    fn __init__(this: &Obj<Self>, vm: &Vm, args: Args) -> PyResult<()> {
        fn option<'a, T: FromArg<'a>>(vm: &Vm, given: &[Option<&'a Value>], index: usize, default: T) -> PyResult<T> {
            given[index].map_or(Ok(default), |value| OPTIONS.convert(vm, index, value))
        }
        warn_of_positional_options(vm, "_sqlite3.Connection", args)?;
        let given = OPTIONS.bind::<9>(vm, args)?;
        let (database, timeout, detection) =
            (option(vm, &given, 0, Value::none_ref())?, option(vm, &given, 1, 5.0)?, option(vm, &given, 2, 0)?);
        let (isolation, checks_thread) = (option(vm, &given, 3, Isolation(Some("")))?, option(vm, &given, 4, true)?);
        let (most_statements, is_uri) = (option(vm, &given, 6, 128i32)?.max(0) as usize, option(vm, &given, 7, false)?);
        let control = option(vm, &given, 8, Control::Legacy)?;
        vm.audit("sqlite3.connect", || (database,))?;
        let path = OsPath::new(vm, database)?;
        this.is_initialised.set(false);
        this.end_session(vm)?;
        let session = Session::new(vm, Database::open(vm, &path.text, is_uri, timeout)?, most_statements, control)?;
        this.thread.set(checks_thread.then(current_ident));
        this.isolation.set(isolation);
        this.detection.set(detection);
        this.row_factory.set(Value::none());
        this.text_factory.set(Str::class().to_value());
        vm.audit("sqlite3.connect/handle", || (this,))?;
        this.session.0.set(Some(session.into()));
        this.is_initialised.set(true);
        Ok(())
    }

    fn __del__(this: &Obj<Self>, vm: &Vm) -> PyResult<()> {
        if this.session.0.is_none() {
            return Ok(());
        }
        let this_value = this.as_value();
        let warned = vm
            .repr(&this_value)
            .and_then(|shown| vm.warn_unclosed(&this_value, &format!("unclosed database in {shown}")));
        warned.and(this.end_session(vm))
    }

    /// Compile a statement.
    fn __call__(&self, vm: &Vm, args: Args) -> PyResult<Ref<Statement>> {
        const SIGNATURE: Signature =
            Signature { positional_only: 1, required: 1, ..Signature::optional("Connection", &["sql"]) };
        let (session, [sql]) = (self.session(vm)?, SIGNATURE.bind(vm, args)?);
        Statement::compile(vm, &session.database, SIGNATURE.convert(vm, 0, sql.unwrap_or(Value::none_ref()))?)
    }

    #[getter]
    fn __text_signature__(&self) -> &'static str {
        "(sql, /)"
    }

    fn __enter__(this: Ref<Self>, vm: &Vm) -> PyResult<Ref<Connection>> {
        this.session_on_any_thread(vm).map(|_| this)
    }

    /// Commit, or roll back after an exception or if the commit fails.
    fn __exit__(&self, vm: &Vm, r#type: &Value, value: &Value, traceback: &Value) -> PyResult<bool> {
        if ![r#type, value, traceback].into_iter().all(Value::is_none) {
            return self.rollback(vm).map(|()| false);
        }
        self.commit(vm).map(|()| false).map_err(|error| match self.rollback(vm) {
            Ok(()) => error,
            Err(later) => later.during(error),
        })
    }

    /// Close the connection, without committing.
    fn close(&self, vm: &Vm) -> PyResult<()> {
        self.check_thread(vm)?;
        if self.is_initialised.get() { self.end_session(vm) } else { Err(self.unusable(vm)) }
    }

    /// Commit the open transaction, if there is one.
    fn commit(&self, vm: &Vm) -> PyResult<()> {
        self.session(vm)?.end_transaction(vm, true)
    }

    /// Undo the open transaction, if there is one.
    fn rollback(&self, vm: &Vm) -> PyResult<()> {
        self.session(vm)?.end_transaction(vm, false)
    }

    /// Return a new Cursor, or one that factory makes from the connection.
    #[signature(factory)]
    fn cursor(this: &Obj<Self>, vm: &Vm, factory: Option<&Value>) -> PyResult<Ref<Cursor>> {
        let Some(factory) = factory else { return Self::plain_cursor(this, vm) };
        this.session(vm)?;
        let cursor = vm.call(factory, &[this.to_value()])?.into_ref::<Cursor>();
        let cursor =
            cursor.map_err(|other| error!(vm, TypeError, "factory must return a cursor, not {}", other.type_name()))?;
        this.row_factory.get().unless_none().into_iter().for_each(|factory| cursor.row_factory.set(factory));
        Ok(cursor)
    }

    /// Call execute() on a new cursor, and return that.
    fn execute(this: &Obj<Self>, vm: &Vm, sql: &Str, parameters: Option<&Value>) -> PyResult<Ref<Cursor>> {
        Cursor::execute(Self::plain_cursor(this, vm)?, vm, sql, parameters)
    }

    /// Call executemany() on a new cursor, and return that.
    fn executemany(this: &Obj<Self>, vm: &Vm, sql: &Str, parameters: &Value) -> PyResult<Ref<Cursor>> {
        Cursor::executemany(Self::plain_cursor(this, vm)?, vm, sql, parameters)
    }

    /// Call executescript() on a new cursor, and return that.
    fn executescript(this: &Obj<Self>, vm: &Vm, sql_script: Name) -> PyResult<Ref<Cursor>> {
        Cursor::executescript(Self::plain_cursor(this, vm)?, vm, sql_script)
    }

    /// Open a stored value, to be read and written like a file.
    #[signature(table, column, rowid, /, *, readonly = False, name = "main")]
    fn blobopen(
        this: Ref<Self>,
        vm: &Vm,
        table: Name,
        column: Name,
        rowid: i64,
        readonly: bool,
        name: Option<Name>,
    ) -> PyResult<Blob> {
        let session = this.session(vm)?;
        let handle =
            session.database.enter(vm)?.open_blob([schema_or_main(&name), &table.0, &column.0], rowid, !readonly)?;
        Ok(Blob::new(this, session.adopt(handle)))
    }

    /// Make the running queries fail. Any thread may call it.
    fn interrupt(&self, vm: &Vm) -> PyResult<()> {
        self.session_on_any_thread(vm).map(|session| session.database.interrupt())
    }

    /// Return an iterator over SQL that would recreate the database, or the objects whose names are LIKE filter.
    #[signature(*, filter = None)]
    fn iterdump(this: &Obj<Self>, vm: &Vm, filter: Value) -> PyResult {
        this.session_on_any_thread(vm)?;
        let keywords = Dict::new(vm);
        keywords.define(vm, "filter", filter);
        vm.call_with_dict(&vm.import_from("sqlite3.dump", "_iterdump")?, &[this.to_value()], Some(&keywords))
    }

    /// Copy the database into another, some pages at a time. progress gets (status, remaining, total) after each step.
    #[signature(target, *, pages = -1, progress = None, name = "main", sleep = 0.25)]
    fn backup(
        &self,
        vm: &Vm,
        target: &Connection,
        pages: i32,
        progress: Option<&Value>,
        name: Option<Name>,
        sleep: f64,
    ) -> PyResult<()> {
        let (source, destination) = (self.session(vm)?, target.session_on_any_thread(vm)?);
        if std::ptr::eq(self, target) {
            raise!(vm, ValueError, "target cannot be the same connection instance");
        } else if progress.is_some_and(|progress| !vm.is_callable(progress)) {
            raise!(vm, TypeError, "progress argument must be a callable");
        }
        let report = |figures: [i32; 3]| {
            progress.map_or(Ok(()), |progress| vm.call(progress, &figures.map(Value::small_int)).map(drop))
        };
        let (pages, pause) =
            (if pages == 0 { -1 } else { pages }, Duration::try_from_secs_f64(sleep).unwrap_or_default());
        destination.database.enter(vm)?.restore((&source.database, schema_or_main(&name)), pages, pause, report)
    }

    /// Return the bytes that a file of the database would have.
    #[signature(*, name = "main")]
    fn serialize(&self, vm: &Vm, name: Option<Name>) -> PyResult<Ref<Bytes>> {
        self.during_turn(vm, |turn| turn.serialize(schema_or_main(&name)))
    }

    /// Replace the database with one in memory that starts as these bytes.
    #[signature(data, /, *, name = "main")]
    fn deserialize(&self, vm: &Vm, data: &Value, name: Option<Name>) -> PyResult<()> {
        let data = Buffer::of_text_or_bytes(vm, data)?;
        self.during_turn(vm, |turn| turn.deserialize(schema_or_main(&name), &data))
    }

    /// Return one of the SQLITE_LIMIT_* limits.
    fn getlimit(&self, vm: &Vm, category: i32) -> PyResult<i32> {
        self.setlimit(vm, category, -1)
    }

    /// Set one of the SQLITE_LIMIT_* limits, unless the number is negative. Return the old one.
    fn setlimit(&self, vm: &Vm, category: i32, limit: i32) -> PyResult<i32> {
        self.during_turn(vm, |turn| {
            turn.limit(category, limit).ok_or_else(|| error!(vm, ProgrammingError, "'category' is out of bounds"))
        })
    }

    /// Return whether one of the SQLITE_DBCONFIG_* options is on.
    fn getconfig(&self, vm: &Vm, op: i32) -> PyResult<bool> {
        self.during_turn(vm, |turn| turn.switch(op, None))
    }

    /// Turn one of the SQLITE_DBCONFIG_* options on or off.
    #[signature(op, enable = True, /)]
    fn setconfig(&self, vm: &Vm, op: i32, enable: bool) -> PyResult<()> {
        if self.during_turn(vm, |turn| turn.switch(op, Some(enable)))? != enable {
            raise!(vm, OperationalError, "Unable to set config");
        }
        Ok(())
    }

    /// How many rows have been changed since the connection was opened.
    #[getter]
    fn total_changes(&self, vm: &Vm) -> PyResult<i64> {
        Ok(self.session_on_any_thread(vm)?.database.enter(vm)?.total_changes())
    }

    /// Whether a transaction is open.
    #[getter]
    fn in_transaction(&self, vm: &Vm) -> PyResult<bool> {
        Ok(self.session_on_any_thread(vm)?.database.enter(vm)?.is_in_transaction())
    }

    /// The kind of transaction that begins before a change under legacy control, or None for none.
    #[getter]
    fn isolation_level(&self, vm: &Vm) -> PyResult<Option<&'static str>> {
        self.session_on_any_thread(vm).map(|_| self.isolation.get().0)
    }

    #[setter]
    fn set_isolation_level(&self, vm: &Vm, level: Option<&Value>) -> PyResult<()> {
        let level = level.ok_or_else(|| error!(vm, AttributeError, "cannot delete attribute"))?;
        self.isolation.set(vm.convert(level)?);
        if level.is_none() { self.commit(vm) } else { Ok(()) }
    }

    /// True leaves transactions to the SQL, False keeps one open, and LEGACY_TRANSACTION_CONTROL follows isolation_level.
    #[getter]
    fn autocommit(&self, vm: &Vm) -> PyResult {
        Ok(match self.session(vm)?.control.get() {
            Control::Legacy => Value::small_int(LEGACY_CONTROL),
            control => Value::bool(control == Control::Automatic),
        })
    }

    #[setter]
    fn set_autocommit(&self, vm: &Vm, control: Option<&Value>) -> PyResult<()> {
        let control =
            vm.convert(control.ok_or_else(|| error!(vm, AttributeError, "cannot delete autocommit attribute"))?)?;
        self.session(vm)?.set_control(vm, control)
    }
}
