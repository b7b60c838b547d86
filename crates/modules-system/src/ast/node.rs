//! `ast.AST`, whose methods go by the `_fields` of its subclasses.

use super::classes::Classes;
use krait_runtime::prelude::*;
use krait_runtime::types::{GenericAlias, Union};

const REPR_DEPTH: usize = 3;
const DEPRECATION: &str = "will become an error in Python 3.15.";

/// A node of a syntax tree.
#[builtin(name = "ast.AST", subclassable, with(DICT))]
#[derive(Default)]
pub struct Node {
    #[dict]
    dict: Field<Option<Ref<Dict>>>,
}

fn class_names(vm: &Vm, node: &Value, attribute: &Str) -> PyResult<Vec<Value>> {
    vm.collect(&vm.getattr(&node.class().as_value(), attribute)?)
}

fn position_in(vm: &Vm, names: &[Value], name: &Value) -> PyResult<Option<usize>> {
    if let Some(position) = names.iter().position(|other| other.is(name)) {
        return Ok(Some(position));
    }
    let found = names
        .iter()
        .enumerate()
        .find_map(|(position, other)| vm.equal(other, name).map(|is_equal| is_equal.then_some(position)).transpose());
    found.transpose()
}

/// Gives a field that the constructor was not given the value that its type implies.
fn set_default(vm: &Vm, node: &Value, types: &Value, name: &Value) -> PyResult<()> {
    let class = node.type_name();
    let problem = match vm.getitem_opt(types, name)? {
        None => format!("Field {} is missing from {class}._field_types", vm.repr(name)?),
        Some(kind) if kind.is_a::<Union>() => return Ok(()),
        Some(kind) if kind.is_a::<GenericAlias>() => {
            return vm.setattr(node, vm.convert(name)?, List::new(vm).as_value());
        }
        Some(kind) if kind.is(&Classes::of(vm)?.named(vm, "expr_context")) => {
            let load = super::fields::Field::to_object(&krait_syntax::ast::ExprContext::Load, vm, Classes::of(vm)?)?;
            return vm.setattr(node, vm.convert(name)?, &load);
        }
        Some(_) => format!("{class}.__init__ missing 1 required positional argument: {}", vm.repr(name)?),
    };
    vm.warn(DeprecationWarning::class(), &format!("{problem}. This {DEPRECATION}"), 1)
}

fn write_value(vm: &Vm, text: &mut TextBuf, value: &Value, depth: usize) -> PyResult<()> {
    if value.is_a::<Node>() { write_node(vm, text, value, depth - 1) } else { vm.push_repr(text, value) }
}

/// Of a long list, only the ends are shown.
fn write_field(vm: &Vm, text: &mut TextBuf, value: &Value, depth: usize) -> PyResult<()> {
    let items = if value.is_a::<List>() || value.is_a::<Tuple>() { vm.collect(value)? } else { Vec::new() };
    let Some((first, rest)) = items.split_first() else { return write_value(vm, text, value, depth) };
    text.push_char(if value.is_a::<List>() { '[' } else { '(' });
    write_value(vm, text, first, depth)?;
    if let Some(last) = rest.last() {
        text.push_str(if rest.len() > 1 { ", ..., " } else { ", " });
        write_value(vm, text, last, depth)?;
    }
    text.push_char(if value.is_a::<List>() { ']' } else { ')' });
    Ok(())
}

fn write_node(vm: &Vm, text: &mut TextBuf, node: &Value, depth: usize) -> PyResult<()> {
    text.push_str(node.type_name());
    text.push_char('(');
    match vm.enter_repr(node).filter(|_| depth > 0) {
        None => text.push_str("..."),
        Some(_guard) => {
            for (position, name) in class_names(vm, node, name!(vm, "_fields"))?.iter().enumerate() {
                let name = vm.attribute_name(name)?;
                text.push_str(&format!("{}{name}=", if position == 0 { "" } else { ", " }));
                write_field(vm, text, &vm.getattr(node, &name)?, depth)?;
            }
        }
    }
    text.push_char(')');
    Ok(())
}

impl Node {
    pub fn create(vm: &Vm, class: &Type, attributes: Ref<Dict>) -> PyResult {
        Ref::with_class(vm, class, Self { dict: Some(attributes).into() }).map(Value::from)
    }
}

#[builtin]
impl Node {
    fn __new__(_args: Args) -> Self {
        Self::default()
    }

    fn __init__(this: &Value, vm: &Vm, args: Args) -> PyResult<()> {
        let (fields, given) = (class_names(vm, this, name!(vm, "_fields"))?, args.positional());
        if given.len() > fields.len() {
            let (class, plural) = (this.class().short_name(), if fields.len() == 1 { "" } else { "s" });
            let bound = if fields.is_empty() { "" } else { "at most " };
            raise!(vm, TypeError, "{class} constructor takes {bound}{} positional argument{plural}", fields.len());
        }
        fields.iter().zip(given).try_for_each(|(name, value)| vm.setattr(this, vm.convert(name)?, value))?;
        let mut is_set: Vec<_> = (0..fields.len()).map(|position| position < given.len()).collect();
        for (name, value) in args.keywords() {
            let (class, key) = (this.type_name(), name.as_value());
            match position_in(vm, &fields, &key)? {
                Some(position) if is_set[position] => {
                    raise!(vm, TypeError, "{class} got multiple values for argument {}", vm.repr(&key)?)
                }
                Some(position) => is_set[position] = true,
                None if position_in(vm, &class_names(vm, this, name!(vm, "_attributes"))?, &key)?.is_some() => {}
                None => {
                    let problem = format!("{class}.__init__ got an unexpected keyword argument {}", vm.repr(&key)?);
                    let advice =
                        "Support for arbitrary keyword arguments is deprecated and will be removed in Python 3.15.";
                    vm.warn(DeprecationWarning::class(), &format!("{problem}. {advice}"), 1)?;
                }
            }
            vm.setattr(this, name, value)?;
        }
        let Some(types) = vm.getattr_opt(&this.class().as_value(), name!(vm, "_field_types"))? else { return Ok(()) };
        fields
            .iter()
            .zip(is_set)
            .filter(|&(_, is_set)| !is_set)
            .try_for_each(|(name, _)| set_default(vm, this, &types, name))
    }

    fn __repr__(this: &Value, vm: &Vm) -> PyResult<Ref<Str>> {
        let mut text = TextBuf::new();
        write_node(vm, &mut text, this, REPR_DEPTH).and_then(|()| Str::from_buf(vm, text))
    }

    fn __reduce__(this: &Value, vm: &Vm) -> PyResult {
        let attributes = vm.getattr(this, name!(vm, "__dict__"))?;
        // The constructor would warn about fields that it is not given, so it gets placeholders for those that are set.
        let mut placeholders = Vec::new();
        for name in class_names(vm, this, name!(vm, "_fields"))? {
            if !vm.contains(&attributes, &name)? {
                break;
            }
            placeholders.push(Value::none());
        }
        Ok((this.class(), vm.new_tuple(placeholders), attributes).into_value(vm))
    }

    /// Return a copy with the given fields changed.
    fn __replace__(this: &Obj<Self>, vm: &Vm, fields: Keywords) -> PyResult {
        let (node, class, contents) = (this.as_value(), this.class().name(), Dict::new(vm));
        let (names, attributes) =
            (class_names(vm, &node, name!(vm, "_fields"))?, class_names(vm, &node, name!(vm, "_attributes"))?);
        let (known, changes) = ([&names[..], &attributes].concat(), fields.to_dict(vm)?);
        for name in changes.keys() {
            if position_in(vm, &known, &name)?.is_none() {
                raise!(vm, TypeError, "{class}.__replace__ got an unexpected keyword argument {}.", vm.repr(&name)?);
            }
        }
        let (own, types) = (this.dict.get(), vm.getattr_opt(&this.class().as_value(), name!(vm, "_field_types"))?);
        let mut missing = Vec::new();
        for (position, name) in known.into_iter().enumerate() {
            let kind = types.as_ref().map_or(Ok(None), |types| vm.getitem_opt(types, &name))?;
            match changes.get(vm, &name)?.or(own.as_ref().map_or(Ok(None), |own| own.get(vm, &name))?) {
                Some(value) => contents.set(vm, name, value)?,
                None if position >= names.len() || kind.is_some_and(|kind| kind.is_a::<Union>()) => {}
                None => missing.push(vm.repr(&name)?.to_string()),
            }
        }
        if !missing.is_empty() {
            missing.sort();
            let (count, plural) = (missing.len(), if missing.len() == 1 { "" } else { "s" });
            raise!(
                vm,
                TypeError,
                "{class}.__replace__ missing {count} keyword argument{plural}: {}.",
                missing.join(", ")
            );
        }
        vm.call_with_dict(&this.class().as_value(), &[], Some(&contents))
    }

    #[constant]
    fn _fields(vm: &Vm) -> Ref<Tuple> {
        vm.new_tuple([])
    }

    #[constant]
    fn __match_args__(vm: &Vm) -> Ref<Tuple> {
        vm.new_tuple([])
    }

    #[constant]
    fn _attributes(vm: &Vm) -> Ref<Tuple> {
        vm.new_tuple([])
    }
}
