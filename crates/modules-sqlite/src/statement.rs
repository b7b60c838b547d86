//! A compiled statement with what is known about it, and one run of it.

use crate::adaptation::{self, BY_COLUMN_NAME, Registry};
use crate::errors::ProgrammingError;
use crate::library::{Database, Prepared, Turn};
use crate::values;
use krait_runtime::prelude::*;
use std::cell::Cell;
use std::ffi::CString;
use std::rc::Rc;

/// Skips spaces and comments.
fn skip_blanks(mut sql: &[u8]) -> &[u8] {
    loop {
        let (rest, end): (_, &[u8]) = match sql.trim_ascii_start() {
            [b'-', b'-', rest @ ..] => (rest, b"\n"),
            [b'/', b'*', rest @ ..] => (rest, b"*/"),
            rest => return rest,
        };
        sql = rest.windows(end.len()).position(|window| window == end).map_or(&[], |at| &rest[at + end.len()..]);
    }
}

/// A compiled SQL statement.
#[builtin(name = "sqlite3.Statement", bare)]
pub struct Statement {
    /// Absent while a [`Run`] has it.
    prepared: Cell<Option<Prepared>>,
    /// Whether it is an INSERT, UPDATE, DELETE or REPLACE.
    pub changes_rows: bool,
    pub is_read_only: bool,
    parameters: Box<[Parameter]>,
    /// `Cursor.description`, and the revision of the statement that it is for.
    description: Field<Option<(i32, Option<Ref<Tuple>>)>>,
}

enum Parameter {
    Plain,
    /// Its sign, such as `:` or the `?` of `?2`, and the rest.
    Named(char, Ref<Str>),
}

impl Statement {
    pub fn compile(vm: &Vm, database: &Rc<Database>, sql: &Str) -> PyResult<Ref<Self>> {
        let Ok(sql) = CString::new(sql.utf8(vm)?) else {
            raise!(vm, ProgrammingError, "the query contains a null character")
        };
        let turn = database.enter(vm)?;
        let (prepared, rest) = turn.prepare(&sql)?;
        if !skip_blanks(rest.to_bytes()).is_empty() {
            raise!(vm, ProgrammingError, "You can only execute one statement at a time.");
        }
        let start = skip_blanks(sql.as_bytes());
        let starts_with =
            |word: &str| start.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()));
        let parameters = turn.parameter_names(&prepared).map(|name| match name {
            Some([sign, name @ ..]) => values::text(vm, name).map(|name| Parameter::Named(char::from(*sign), name)),
            _ => Ok(Parameter::Plain),
        });
        let statement = Self {
            changes_rows: ["insert", "update", "delete", "replace"].into_iter().any(starts_with),
            is_read_only: turn.is_read_only(&prepared),
            parameters: parameters.collect::<PyResult<_>>()?,
            description: None.into(),
            prepared: Some(prepared).into(),
        };
        Ok(Ref::new(vm, statement))
    }
}

/// The use of a statement. It is reset and given back when this is dropped.
pub struct Run {
    pub statement: Ref<Statement>,
    pub database: Rc<Database>,
    /// Present until the drop.
    prepared: Option<Prepared>,
}

impl Run {
    /// `None` if the statement is in use.
    pub fn begin(statement: Ref<Statement>) -> Option<Self> {
        let prepared = statement.prepared.take()?;
        Some(Self { statement, database: prepared.database().clone(), prepared: Some(prepared) })
    }

    pub fn prepared(&mut self) -> &mut Prepared {
        self.prepared.as_mut().expect("only the drop takes it")
    }

    /// Takes a turn at the database.
    #[inline]
    pub fn enter<'a>(&'a mut self, vm: &'a Vm) -> PyResult<(Turn<'a>, &'a mut Prepared)> {
        Ok((self.database.enter(vm)?, self.prepared.as_mut().expect("only the drop takes it")))
    }

    /// Adapters run between turns, so they may wait for a thread that uses the database.
    #[inline]
    fn bind_one(&mut self, vm: &Vm, registry: &Registry, index: usize, parameter: Value) -> PyResult<()> {
        let parameter = registry.adapt_parameter(vm, parameter)?;
        let bound = values::with_datum(vm, &parameter, |datum| {
            self.enter(vm).and_then(|(turn, prepared)| turn.bind(prepared, index, datum))
        });
        bound?.unwrap_or_else(|| {
            let (number, class) = (index + 1, parameter.type_name());
            raise!(vm, ProgrammingError, "Error binding parameter {number}: type '{class}' is not supported")
        })
    }

    /// Binds a sequence or a dict. `None` is an empty sequence.
    pub fn bind(&mut self, vm: &Vm, registry: &Registry, given: Option<&Value>) -> PyResult<()> {
        let statement = self.statement.clone();
        let wanted = statement.parameters.iter().enumerate();
        if let Some(given) = given.filter(|given| given.is_a::<Dict>()) {
            for (index, parameter) in wanted {
                let Parameter::Named(_, name) = parameter else {
                    let number = index + 1;
                    raise!(
                        vm,
                        ProgrammingError,
                        "Binding {number} has no name, but you supplied a dictionary (which has only names)."
                    )
                };
                let Some(value) =
                    vm.getitem(given, name.as_value()).map(Some).or_else(Error::catch::<LookupError, _>)?
                else {
                    raise!(vm, ProgrammingError, "You did not supply a value for binding parameter :{name}.")
                };
                self.bind_one(vm, registry, index, value)?;
            }
            return Ok(());
        }
        let tuple = given.and_then(Value::exact::<Tuple>);
        let count = match (tuple, given) {
            (Some(tuple), _) => tuple.len(),
            (_, Some(given)) if vm.is_sequence(given) => vm.len(given)?,
            (_, Some(_)) => raise!(vm, ProgrammingError, "parameters are of unsupported type"),
            (_, None) => 0,
        };
        if count != wanted.len() {
            let uses = format!("The current statement uses {}, and there are {count} supplied.", wanted.len());
            raise!(vm, ProgrammingError, "Incorrect number of bindings supplied. {uses}");
        }
        for ((index, parameter), given) in wanted.zip(given.into_iter().cycle()) {
            if let Parameter::Named(sign, name) = parameter
                && *sign != '?'
            {
                let advice = "but you supplied a sequence which requires nameless (qmark) placeholders.";
                raise!(vm, ProgrammingError, "Binding {} ('{sign}{name}') is a named parameter, {advice}", index + 1);
            }
            let value =
                tuple.map_or_else(|| vm.getitem(given, &index.into_value(vm)), |tuple| Ok(tuple[index].clone()))?;
            self.bind_one(vm, registry, index, value)?;
        }
        Ok(())
    }

    /// `None` if the statement has no columns.
    pub fn description(&mut self, vm: &Vm, turn: &Turn, detection: i32) -> PyResult<Option<Ref<Tuple>>> {
        let revision = turn.revision(self.prepared());
        if let Some((_, known)) = self.statement.description.get().filter(|&(of, _)| of == revision) {
            return Ok(known);
        }
        let columns = (0..turn.column_count(self.prepared())).map(|index| {
            let name = turn.column_name(self.prepared(), index)?;
            let name =
                values::text(vm, if detection & BY_COLUMN_NAME == 0 { name } else { adaptation::unbracketed(name) })?;
            let mut column = [const { Value::none() }; 7];
            column[0] = name.into();
            Ok(vm.new_tuple(column).into())
        });
        let columns = columns.collect::<PyResult<Vec<Value>>>()?;
        let description = (!columns.is_empty()).then(|| vm.new_tuple(columns));
        self.statement.description.set(Some((revision, description.clone())));
        Ok(description)
    }

    /// Like a drop, but reports a failure to commit.
    pub fn end(mut self, vm: &Vm) -> PyResult<()> {
        let (turn, prepared) = self.enter(vm)?;
        turn.reset(prepared)
    }
}

impl Drop for Run {
    /// During another thread's turn the statement cannot be reset, so it is discarded.
    fn drop(&mut self) {
        let vm = Vm::current();
        if let Some((mut prepared, turn)) = self.prepared.take().zip(self.database.try_enter(vm)) {
            let outcome = turn.reset(&mut prepared);
            self.statement.prepared.set(Some(prepared));
            drop(turn);
            outcome.unwrap_or_else(|error| {
                vm.write_unraisable(error, Some("Exception ignored while resetting an SQLite statement"), None)
            });
        }
    }
}
