//! A function's `paramflags`, which give parameters names and defaults, and make some of them outputs.

use crate::ctype::{Element, Kind};
use krait_runtime::object::{Trace, Visitor};
use krait_runtime::prelude::*;

const INPUT: u32 = 1;
const OUTPUT: u32 = 2;
/// An input that the caller never gives, and that is zero unless it has a default.
const IMPLIED: u32 = 4 | INPUT;

struct Direction {
    flags: u32,
    name: Option<Ref<Str>>,
    default: Option<Value>,
}

pub struct Directions(Vec<Direction>);

impl Trace for Directions {
    fn trace(&self, visitor: &mut Visitor) {
        self.0.iter().for_each(|direction| direction.default.trace(visitor));
    }
}

impl Direction {
    fn parse(declared: &Value) -> Option<Self> {
        let (flags, rest) = declared.downcast::<Tuple>().filter(|parts| parts.len() <= 3)?.split_first()?;
        let name = rest.first().filter(|name| !name.is_none()).map(|name| name.clone().into_ref()).transpose().ok()?;
        Some(Self { flags: flags.as_i64()? as u32 & 7, name, default: rest.get(1).cloned() })
    }

    /// The memory for C to fill.
    fn new_output(vm: &Vm, class: &Value) -> PyResult {
        match Element::of(class).as_ref().map(|element| &element.ctype.kind) {
            Some(Kind::Pointer { target: Some(target) }) => vm.call(target.as_value(), &[]),
            Some(Kind::Array { .. }) => vm.call(class, &[]),
            _ => raise!(
                vm,
                TypeError,
                "{} 'out' parameter must be passed as default value",
                vm.convert::<&Type>(class)?.name()
            ),
        }
    }
}

impl Directions {
    pub fn new(vm: &Vm, declared: &Value, classes: &Tuple) -> PyResult<Self> {
        let declared =
            declared.downcast::<Tuple>().ok_or_else(|| error!(vm, TypeError, "paramflags must be a tuple or None"))?;
        let Some(directions) = declared.iter().map(Direction::parse).collect::<Option<_>>().map(Self) else {
            raise!(vm, TypeError, "paramflags must be a sequence of (int [,string [,value]]) tuples");
        };
        directions.check(vm, classes).map(|()| directions)
    }

    pub fn check(&self, vm: &Vm, classes: &Tuple) -> PyResult<()> {
        if self.0.len() != classes.len() {
            raise!(vm, ValueError, "paramflags must have the same length as argtypes");
        }
        for (position, (direction, class)) in (1..).zip(self.0.iter().zip(classes.iter())) {
            let is_pointer =
                |it: Element| it.ctype.item_class().is_some() || it.ctype.scalar().is_some_and(|it| it.is_pointer());
            match direction.flags {
                OUTPUT if !Element::of(class).is_some_and(is_pointer) => {
                    let name = class.downcast::<Type>().map_or(class.type_name(), |class| class.name());
                    raise!(vm, TypeError, "'out' parameter {position} must be a pointer type, not {name}")
                }
                0..=3 | IMPLIED => {}
                flags => raise!(vm, TypeError, "paramflag value {flags} not supported"),
            }
        }
        Ok(())
    }

    /// A value for every parameter.
    pub fn complete(&self, vm: &Vm, classes: &Tuple, args: Args) -> PyResult<Vec<Value>> {
        let (mut positional, mut used, mut values) = (args.positional().iter(), 0, Vec::new());
        for (Direction { flags, name, default }, class) in self.0.iter().zip(classes.iter()) {
            let keyword = || args.keywords().find(|(given, _)| name.as_ref().is_some_and(|name| name.equals(given)));
            let given = if matches!(*flags, OUTPUT | IMPLIED) {
                None
            } else {
                positional.next().or_else(|| Some(keyword()?.1))
            };
            used += usize::from(given.is_some());
            values.push(match (given.or(default.as_ref()), *flags, name) {
                (Some(value), ..) => value.clone(),
                (_, IMPLIED, _) => Value::small_int(0),
                (_, OUTPUT, _) => Direction::new_output(vm, class)?,
                (.., Some(name)) => raise!(vm, TypeError, "required argument '{name}' missing"),
                _ => raise!(vm, TypeError, "not enough arguments"),
            });
        }
        if used != args.values().len() {
            raise!(vm, TypeError, "call takes exactly {used} arguments ({} given)", args.values().len());
        }
        Ok(values)
    }

    /// What the call returns in place of the function's own result, if it has outputs.
    pub fn outputs(&self, vm: &Vm, values: &[Value]) -> PyResult<Option<Value>> {
        let outputs = self.0.iter().zip(values).filter(|(direction, _)| direction.flags & OUTPUT != 0);
        let read = |(direction, value): (&Direction, &Value)| match direction.flags {
            OUTPUT => vm.call_method(value, name!(vm, "__ctypes_from_outparam__"), &[]),
            _ => Ok(value.clone()),
        };
        let mut outputs = outputs.map(read).collect::<PyResult<Vec<_>>>()?;
        Ok(if outputs.len() > 1 { Some(vm.new_tuple(outputs).into()) } else { outputs.pop() })
    }
}
