//! The state of a connection while it is open: its database, its cached statements and its control of transactions.

use crate::library::{BlobHandle, Database};
use crate::mathematics;
use crate::statement::{Run, Statement};
use krait_runtime::prelude::*;
use libsqlite3_sys as ffi;
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

pub const LEGACY_CONTROL: i32 = -1;

/// `Connection.autocommit`.
#[derive(Clone, Copy, PartialEq)]
pub enum Control {
    /// A transaction begins before a statement that changes rows, unless there is no isolation level.
    Legacy,
    /// Transactions are left to the SQL.
    Automatic,
    /// There is always a transaction.
    Manual,
}

impl FromArg<'_> for Control {
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, ArgError> {
        match value.as_bool() {
            Some(is_automatic) => Ok(if is_automatic { Self::Automatic } else { Self::Manual }),
            None if value.as_int().and_then(|number| number.small()) == Some(LEGACY_CONTROL.into()) => Ok(Self::Legacy),
            None => {
                Err(error!(vm, ValueError, "autocommit must be True, False, or sqlite3.LEGACY_TRANSACTION_CONTROL"))?
            }
        }
    }
}

/// `Connection.isolation_level`: the word after BEGIN.
#[derive(Clone, Copy)]
pub struct Isolation(pub Option<&'static str>);

impl FromArg<'_> for Isolation {
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, ArgError> {
        let level = match value.downcast::<Str>() {
            Some(level) => level.utf8(vm)?,
            None if value.is_none() => return Ok(Self(None)),
            None => Err(error!(vm, TypeError, "isolation_level must be str or None"))?,
        };
        match ["", "DEFERRED", "IMMEDIATE", "EXCLUSIVE"].into_iter().find(|known| known.eq_ignore_ascii_case(level)) {
            None => Err(error!(
                vm,
                ValueError, "isolation_level string must be '', 'DEFERRED', 'IMMEDIATE', or 'EXCLUSIVE'"
            ))?,
            known => Ok(Self(known)),
        }
    }
}

pub struct Session {
    pub database: Rc<Database>,
    /// By SQL, with the least recently used first.
    statements: Ref<Dict>,
    most_statements: usize,
    blobs: RefCell<Vec<Weak<BlobHandle>>>,
    pub control: Cell<Control>,
}

impl Session {
    pub fn new(vm: &Vm, database: Rc<Database>, most_statements: usize, control: Control) -> PyResult<Self> {
        let turn = database.enter(vm)?;
        // The bundled build differs from the usual one in these two ways.
        turn.switch(ffi::SQLITE_DBCONFIG_ENABLE_FKEY, Some(false))?;
        mathematics::FUNCTIONS.iter().try_for_each(|function| turn.define_numeric(function))?;
        drop(turn);
        let session = Self {
            database,
            statements: Dict::new(vm),
            most_statements,
            blobs: RefCell::default(),
            control: control.into(),
        };
        session.set_control(vm, control).map(|()| session)
    }

    /// Starts a cached statement, or compiles one if there is none that is idle.
    pub fn run(&self, vm: &Vm, sql: &Str) -> PyResult<Run> {
        if let Some(position) = self.statements.find_str(sql)
            && let Some(run) = self.statements.value_at(position).and_then(|cached| Run::begin(cached.into_ref().ok()?))
        {
            return self.statements.move_to_end(vm, position, true).map(|()| run);
        }
        let statement = Statement::compile(vm, &self.database, sql)?;
        let run = Run::begin(statement.clone()).expect("a new statement is idle");
        let key =
            if sql.as_value().is_exactly::<Str>() { sql.to_value() } else { Str::from_text(vm, sql.text())?.into() };
        self.statements.set(vm, key, statement.into())?;
        if self.statements.len() > self.most_statements {
            self.statements.remove_at(vm, self.statements.first_position());
        }
        Ok(run)
    }

    fn command(&self, vm: &Vm, sql: &Str) -> PyResult<()> {
        let mut run = self.run(vm, sql)?;
        let (turn, prepared) = run.enter(vm)?;
        turn.step(prepared).map(drop)
    }

    /// Runs `sql` if being in a transaction is as `when_in_one` says.
    fn command_if(&self, vm: &Vm, when_in_one: bool, sql: &Str) -> PyResult<()> {
        let turn = self.database.enter(vm)?;
        if turn.is_in_transaction() == when_in_one { self.command(vm, sql) } else { Ok(()) }
    }

    /// For a statement that changes rows.
    pub fn begin_implicitly(&self, vm: &Vm, Isolation(level): Isolation) -> PyResult<()> {
        let sql = match level.filter(|_| self.control.get() == Control::Legacy) {
            None => return Ok(()),
            Some("") => name!(vm, "BEGIN "),
            Some("DEFERRED") => name!(vm, "BEGIN DEFERRED"),
            Some("IMMEDIATE") => name!(vm, "BEGIN IMMEDIATE"),
            Some(_) => name!(vm, "BEGIN EXCLUSIVE"),
        };
        self.command_if(vm, false, sql)
    }

    pub fn end_transaction(&self, vm: &Vm, commits: bool) -> PyResult<()> {
        let sql = if commits { name!(vm, "COMMIT") } else { name!(vm, "ROLLBACK") };
        match self.control.get() {
            Control::Legacy => self.command_if(vm, true, sql),
            Control::Automatic => Ok(()),
            Control::Manual => self.command(vm, sql).and_then(|()| self.command(vm, name!(vm, "BEGIN"))),
        }
    }

    pub fn set_control(&self, vm: &Vm, control: Control) -> PyResult<()> {
        self.control.set(control);
        match control {
            Control::Legacy => Ok(()),
            Control::Automatic => self.command_if(vm, true, name!(vm, "COMMIT")),
            Control::Manual => self.command_if(vm, false, name!(vm, "BEGIN")),
        }
    }

    /// Has a blob closed with the session.
    pub fn adopt(&self, blob: BlobHandle) -> Rc<BlobHandle> {
        let (blob, mut blobs) = (Rc::new(blob), self.blobs.borrow_mut());
        if blobs.len() == blobs.capacity() {
            blobs.retain(|blob| blob.strong_count() > 0);
        }
        blobs.push(Rc::downgrade(&blob));
        blob
    }

    /// The database itself closes once no cursor has a statement of its.
    pub fn close(&self, vm: &Vm) -> PyResult<()> {
        let mut outcome = Ok(());
        for blob in self.blobs.take().iter().filter_map(Weak::upgrade) {
            outcome = outcome.and(blob.close(vm));
        }
        if self.control.get() == Control::Manual {
            if vm.threads().is_finalizing() {
                self.database.enter(vm)?.set_tracer(None);
            }
            outcome = outcome.and(self.command_if(vm, true, name!(vm, "ROLLBACK")));
        }
        self.statements.clear();
        outcome
    }
}
